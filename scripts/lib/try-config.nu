# The settings of the shell that `scripts/try` opens.

$env.config.show_banner = false
# Nushell has found its own folder by now, so other programs can have the user's back.
$env.XDG_CONFIG_HOME = $env.TRY_OWN_CONFIG? | default $env.XDG_CONFIG_HOME
