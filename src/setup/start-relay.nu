# Replaces an interactive shell with the pty relay, which starts the shell again and sees what commands print.
do {
    const plugin = 'PLUGIN'
    if $nu.is-interactive and ($env.config.plugins?.agent?.capture? | default relay) == relay and ($plugin | path exists) {
        # This fails in a shell that has a relay already, or that cannot have one.
        let launch = try { run-external $plugin relay '--prepare' | complete }
        if $launch.exit_code? == 0 {
            with-env ($launch.stdout | from json --strict) { exec $plugin relay }
        }
    }
}
