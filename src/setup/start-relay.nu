# Replaces an interactive shell with the pty relay, which starts the shell again and sees what commands print.
if $nu.is-interactive and $env.NU_AGENT_RELAY_SHELL? != $'($nu.pid)' {
    const plugin = 'PLUGIN'
    # A link to the plugin. Terminals name a window after its program, which should still be `nu`.
    const relay = 'RELAY'
    let is_wanted = (try { $env.config.plugins.agent?.capture? }) in [null '' relay]
    if $is_wanted and (is-terminal --stdout) and (is-terminal --stderr) and ($relay | path exists) {
        # Only `source` sets CURRENT_FILE.
        let when = if ($env.CURRENT_FILE? | default '') ends-with 'relay.nu' { 'early' } else { 'late' }
        # This fails in a shell that cannot have a relay.
        let launch = try { run-external $plugin relay '--prepare' $when | complete }
        if $launch.exit_code? == 0 {
            with-env ($launch.stdout | from json --strict) { exec $relay relay }
        } else if $launch.exit_code? == 3 {
            $env.NU_AGENT_RELAY_SHELL = $'($nu.pid)'
        }
    }
}
