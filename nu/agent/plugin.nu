# What the wrappers need of the plugin.

# Without the plugin, `agent` would run whichever program on PATH has that name.
export def plugin-is-loaded []: any -> bool {
    (which "agent doctor").type?.0? == plugin
}

export def not-loaded []: any -> any {
    error make --unspanned {
        msg: "The agent plugin is not loaded"
        help: "Run `nu_plugin_agent setup` and start a new shell. After a Nushell upgrade, rebuild the plugin first."
    }
}

# Rows that were sent as MessagePack, which is far quicker than the plugin wire. Others pass through.
export def unpack []: any -> any {
    metadata access {|meta| if $meta.content_type? == "application/x-msgpack" { from msgpack --objects } else { do {} } }
}

# The variables that most calls read. Sending them along saves the plugin a round trip for each.
export def usual-variables []: any -> record {
    {
        CTX_ROOT: $env.CTX_ROOT?, CTX_HOME: $env.CTX_HOME?, CORTEX_SESSION: $env.CORTEX_SESSION?
        CORTEX_SOCKET_TIMEOUT: $env.CORTEX_SOCKET_TIMEOUT?, CORTEX_RAW_EVENTS: $env.CORTEX_RAW_EVENTS?
    }
}

export def agent-names []: nothing -> list<string> {
    if (plugin-is-loaded) { try { agent list | get name } catch { [] } } else { [] }
}

# The sessions of the agent on the line, or of all agents, newest first.
export def session-names [line: string]: nothing -> record {
    let sessions = if (plugin-is-loaded) { try { agent sessions | collect } catch { [] } } else { [] }
    let words = $line | split row ' '
    let named = $sessions | where agent in $words
    let offered = if ($named | is-empty) { $sessions } else { $named }
    {options: {sort: false}, completions: ($offered | each {|row| {value: $row.session, description: $row.agent} })}
}
