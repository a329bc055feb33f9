# As much of the hook as the first prompt needs. Every new shell parses this, so the rest waits for the first command.

const BODY = path self hook-body.nu

# `first` has hooks to run before that command, and before the body.
export def --env install [first: list<record> = []]: nothing -> nothing {
    # Nushell parses a hook that is a string when it runs it. The body then takes the place of both of these.
    let body = $BODY | to nuon
    let load = {name: nu_plugin_agent, code: ('do --env { source (if (' + $body + ' | path exists) { ' + $body + ' }) }')}
    # An error would set the exit code that the first prompt shows, even if it were caught.
    let has_settings = {|| match $env.config.plugins.agent? { {analyze_key: _} | {ask_key: _} => true, _ => false } }
    let taken = $env.config.keybindings | where modifier == alt | get keycode
    let keys = [[name keycode cmd]; [agent_analyze char_a 'agent analyze'] [agent_ask char_e 'agent ask --line']]
        | where keycode not-in $taken
        | each {|key| {name: $key.name, modifier: alt, keycode: $key.keycode, mode: [emacs vi_insert vi_normal helix_insert helix_normal helix_select], event: {send: executehostcommand, cmd: $key.cmd}} }
    # Nushell checks the whole config at each assignment, so there is just one.
    $env.config = $env.config | merge deep --strategy append {
        hooks: {pre_execution: [...$first $load], pre_prompt: [{...$load, condition: $has_settings}]}
        keybindings: $keys
    }
}
