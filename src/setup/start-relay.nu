# Has an interactive shell's output captured: by tmux, or by the pty relay, which starts the shell again.
if $nu.is-interactive and $env.NU_AGENT_RELAY_SHELL? != $'($nu.pid)' {
    const plugin = 'PLUGIN'
    # A link to the plugin. Terminals name a window after its program, which should still be `nu`.
    const relay = 'RELAY'
    let capture = try { $env.config.plugins.agent?.capture? } | default --empty auto
    if $capture in [auto relay tmux] and (is-terminal --stdout) and (is-terminal --stderr) and ($relay | path exists) {
        # Only `source` sets CURRENT_FILE.
        let when = if ($env.CURRENT_FILE? | default '') ends-with 'relay.nu' { 'early' } else { 'late' }
        # This fails in a shell that cannot have a relay.
        let launch = try {
            # Nushell's first file holds the variables that it was started with, and last of all its directory.
            let directory = view span 0 (view files).0.end | lines | last
            run-external $plugin relay '--prepare' $when $capture $directory | complete
        }
        if $launch.exit_code? == 0 {
            with-env ($launch.stdout | from json --strict) { exec $relay relay }
        } else if $launch.exit_code? == 3 {
            load-env {NU_AGENT_RELAY: $launch.stdout, NU_AGENT_RELAY_SHELL: $'($nu.pid)'}
        }
    }
}
