# Replaces an interactive shell with the pty relay, which starts the shell again and sees what commands print.
if $nu.is-interactive and ($env.NU_AGENT_RELAY_PTY? | default / | path expand) != ('/proc/self/fd/0' | path expand) {
    const plugin = 'PLUGIN'
    if (try { $env.config.plugins.agent?.capture? }) in [null '' relay] and ($plugin | path exists) {
        # This fails in a shell that cannot have a relay.
        let launch = try { run-external $plugin relay '--prepare' | complete }
        if $launch.exit_code? == 0 {
            with-env ($launch.stdout | from json --strict) { exec $plugin relay }
        }
    }
}
