# What the wrappers need of the plugin.

def plugin-is-loaded []: any -> bool {
    (which "agent doctor").type?.0? == plugin
}

# Passes its input on. Without the plugin, `agent` would run whichever program on PATH has that name.
export def require-plugin []: any -> any {
    if (plugin-is-loaded) { do {} } else { not-loaded }
}

def not-loaded []: any -> any {
    error make --unspanned {
        msg: "The agent plugin is not loaded"
        help: "Run `nu_plugin_agent setup` and start a new shell. After a Nushell upgrade, rebuild the plugin first."
    }
}

# Rows that come as MessagePack through a FIFO, which is far quicker than the plugin wire. Others pass through.
export def unpack []: any -> any {
    metadata access {|meta| if $meta.content_type? == "application/x-agent-rows" { read-rows $meta.agent_view? } else { do {} } }
}

def read-rows [view: any]: any -> any {
    each --flatten {|fifo| read-batches $fifo }
    | metadata set {|| if $view == null { {} } else { {agent_view: $view} } }
}

# A batch names the columns in which its numbers stand for datetimes and durations.
def read-batches [fifo: string]: any -> any {
    open --raw $fifo | from msgpack --objects | each --flatten {|batch|
        $batch.rows | from msgpack --objects
        | if $batch.dates == [] { do {} } else { into datetime --timezone local ...$batch.dates }
        | if $batch.durations == [] { do {} } else { into duration ...$batch.durations }
    }
}

# What a wrapper tells the plugin. `metadata` is that of each argument, and `env` has the variables that most calls read.
export def facts [is_redirected: bool, metadata: record, --packed]: any -> record {
    {
        displayed: (not $is_redirected), unpacks_at: (if $packed { date now }), metadata: $metadata
        env: {
            PWD: $env.PWD, CTX_ROOT: $env.CTX_ROOT?, CTX_HOME: $env.CTX_HOME?, CORTEX_SESSION: $env.CORTEX_SESSION?
            CORTEX_SOCKET_TIMEOUT: $env.CORTEX_SOCKET_TIMEOUT?, CORTEX_RAW_EVENTS: $env.CORTEX_RAW_EVENTS?
            NU_PLUGIN_AGENT_LOG: $env.NU_PLUGIN_AGENT_LOG?
        }
    }
}

export def agent-names []: nothing -> list<string> {
    if (plugin-is-loaded) { try { agent-internal complete | get value } catch { [] } } else { [] }
}

# The sessions of the agent on the line, or of all agents. Nushell 0.116 knows the parameter by its name.
export def session-names [buffer: string]: nothing -> record {
    let sessions = if (plugin-is-loaded) { try { agent-internal complete $buffer } catch { [] } } else { [] }
    {options: {sort: false}, completions: $sessions}
}
