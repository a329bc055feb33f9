# Work with AI agents: live replies, quick tables, and an explanation when a command fails.

export use wrappers.nu *
export use bash.nu *
use check.nu
use display.nu
use hook.nu
use lend.nu

export-env {
    $env.NU_AGENT_CHECK = check runner
    $env.NU_AGENT_LEND = lend runner
    if $nu.is-interactive or (is-terminal --stdout) {
        $env.config.hooks.display_output = display with-ours $env.config.hooks.display_output?
    }
    if $nu.is-interactive {
        let name = {|hook| try { $hook.name? } }
        # That of `setup`'s start-up file has done its work, and the hook came with it.
        let others = $env.config.hooks.pre_execution | where (do $name $it) != nu_plugin_agent_module
        if $others == $env.config.hooks.pre_execution { hook install } else { $env.config.hooks.pre_execution = $others }
    }
}
