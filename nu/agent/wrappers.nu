# Thin wrappers around plugin commands. They add what only a `def` can: knowing whether the result
# is displayed, and unpacking big tables from MessagePack.
#
# Generated from the commands' signatures. To refresh it: UPDATE_WRAPPERS=1 scripts/test wrappers
#
# `--env` keeps what a command sets. A body is one flat pipeline: a statement before it would swallow the
# piped input, and each level of brackets is lexed again whenever a shell starts.

use plugin.nu [agent-names facts require-plugin session-names unpack]

# Show the messages of a session, or of the sessions piped in.
#
# `text` is never null and holds no control sequences. `--long` adds `content`, exactly as it was stored.
@example "Show the end of the current session" r#'agent messages coder --last 5'#
@example "Filter the answers" r#'agent messages coder | where role == assistant and text =~ 'panic' | last 3'#
@example "Search every session of every agent" r#'agent messages --all --grep '(?i)hello''#
@example "Show what the child tasks said" r#'agent children coder | agent messages'#
@category agent
export def --env "agent messages" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --all (-a) # Read every session: of the agent if one is named, else of all agents.
    --last (-n): int # Only the last N that match, from each session.
    --grep (-g): string # Only those whose text matches this regex.
    --follow (-f) # Keep giving rows as they are stored, until Ctrl-C.
    --strict # Fail on a damaged line, instead of warning.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
    --role (-r): string@[user assistant tool system] # Only messages with this role.
    --long (-l) # Add the `content` column.
]: [any -> table] {
    require-plugin | agent-internal messages $agent --session=$session --all=$all --last=$last --grep=$grep --follow=$follow --strict=$strict --shared=$shared --archived=$archived --role=$role --long=$long --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), last: (metadata $last)
        grep: (metadata $grep), shared: (metadata $shared), role: (metadata $role)
    }) | unpack
}

# Show the messages of a session: the same as `agent messages`.
@example "Show what you asked" r#'agent history coder --role user'#
@category agent
export def --env "agent history" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --all (-a) # Read every session: of the agent if one is named, else of all agents.
    --last (-n): int # Only the last N that match, from each session.
    --grep (-g): string # Only those whose text matches this regex.
    --follow (-f) # Keep giving rows as they are stored, until Ctrl-C.
    --strict # Fail on a damaged line, instead of warning.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
    --role (-r): string@[user assistant tool system] # Only messages with this role.
    --long (-l) # Add the `content` column.
]: [any -> table] {
    require-plugin | agent-internal history $agent --session=$session --all=$all --last=$last --grep=$grep --follow=$follow --strict=$strict --shared=$shared --archived=$archived --role=$role --long=$long --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), last: (metadata $last)
        grep: (metadata $grep), shared: (metadata $shared), role: (metadata $role)
    }) | unpack
}

# List the tools on CTX_PATH and on an agent's own path, in search order.
#
# A tool is `shadowed` if an earlier one has its name. Being listed does not mean that policy lets the agent run it.
@example "List the tools that take effect" r#'agent tools coder | where not shadowed'#
@example "Show their argument schemas" r#'agent tools coder --long | select name schema'#
@category agent
export def --env "agent tools" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --long (-l) # Add the `schema` column.
]: [any -> table] {
    require-plugin | agent-internal tools $agent --long=$long --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent)
    }) | unpack
}

# List the child tasks of a session, or of the sessions piped in.
#
# `agent` and `session` name the child's own session. The local host adds `started`, `duration`, `tokens`, `input` and `cwd`.
@example "List what has not succeeded" r#'agent children coder | where status != done'#
@example "Show the whole family" r#'agent children coder --recursive | select depth name status'#
@example "Watch until one has failed" r#'agent children coder --follow | where status == error | first'#
@category agent
export def --env "agent children" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --all (-a) # Read every session: of the agent if one is named, else of all agents.
    --long (-l) # Add `handoff`, `refs` and `artifacts`.
    --recursive (-r) # Add the children's own children, and `depth`.
    --follow (-f) # Keep giving a row at each change of status, until Ctrl-C.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
]: [any -> table] {
    require-plugin | agent-internal children $agent --session=$session --all=$all --long=$long --recursive=$recursive --follow=$follow --shared=$shared --archived=$archived --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    }) | unpack
}

# List the runs of a session: what was asked, how it ended and what it cost.
#
# A value is null where the runtime recorded nothing: CortexFS stores no times or tokens, and an unfinished run has no status.
# `cost` is in US dollars, and `cost_source` says whether it was reported or is estimated from list prices.
@example "List the runs" r#'agent runs coder'#
@example "Find those that did not succeed" r#'agent runs --all | where status != ok'#
@category agent
export def --env "agent runs" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --all (-a) # Read every session: of the agent if one is named, else of all agents.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
]: [any -> table] {
    require-plugin | agent-internal runs $agent --session=$session --all=$all --shared=$shared --archived=$archived --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    }) | unpack
}

# Send a prompt to an agent, and get its reply.
#
# On a terminal the reply is rendered as it arrives. Piped or assigned, it is the whole answer, or an error.
# Piped text is added to the prompt, and other values go as NUON. A large table stays here, for the agent to query. Tab opens a line to steer the run, and Esc or Ctrl-C ends it.
@example "Ask an agent" r#'agent send coder "fix tests"'#
@example "Add piped text to the prompt" r#'git diff | agent send coder "review this"'#
@example "Ask about a table, and store nothing" r#'ls | agent send coder "what is this project?" --scope temp'#
@example "Get the answer as data" r#'git log -20 --oneline | agent send coder "group by theme" --as 'table<theme: string, commits: int>' | sort-by commits'#
@example "Go on until a check passes" r#'agent send coder "add a README" --until { ls | is-not-empty }'#
@example "See which tools it calls" r#'agent send coder "fix tests" --events | where type == tool_call'#
@category agent
export def --env "agent send" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    prompt?: string # What to ask. Default: what is piped in.
    --until (-u): closure # Send again, with its output, for as long as this check fails.
    --tries: int # The most runs for --until. Default: 3.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --new (-n) # Start a fresh session.
    --fork # Go on in a copy of the session, and leave that as it is.
    --handoff: string # Start a fresh session from this agent's conversation: its current one, or --session.
    --scope: string@[private shared temp] # private (default), shared, or temp to store no conversation.
    --cwd: string # Where the agent works. Default: its `cwd` control file, or here.
    --timeout (-t): duration # Give up after this much silence. Default: CORTEX_SOCKET_TIMEOUT, or never.
    --approve: list<string> # Allow these tools without asking.
    --approve-all # Allow every tool without asking.
    --trust # Trust the hooks, MCP servers and rules that this project has for the agent.
    --model (-m): string # The model, in place of the agent's own.
    --options: record # The agent's options, such as {effort: high}. `agent options` lists them.
    --tables: record # Tables for the agent to query with SQL, each under its name.
    --lend: list<string> # Commands for the agent to call in this shell. Each call is an approval.
    --files (-f): list<string> # Add these text files and images to the prompt.
    --failure: oneof<int, string> # Add a failed command to the prompt: its id, or `last`.
    --redact # Hide secrets in the prompt, as the failure log does.
    --as: oneof<record, string> # The reply's type, such as 'table<name: string, size: filesize>', or a JSON Schema.
    --stream # Pipe the text as it comes, though the run may yet fail.
    --max-time: duration # End the run after this long, however much it says.
    --steer # Send it into the run that is going in the session, and give that run's id.
    --events (-e) # Give a row for each event.
    --raw (-r) # Give the JSON lines as they come. CORTEX_RAW_EVENTS=1 does so too.
    --detach (-d) # Give the run's id at once, and leave it running in the local host.
]: [any -> any] {
    require-plugin | agent-internal send $agent $prompt --until=$until --tries=$tries --session=$session --new=$new --fork=$fork --handoff=$handoff --scope=$scope --cwd=$cwd --timeout=$timeout --approve=$approve --approve-all=$approve_all --trust=$trust --model=$model --options=$options --tables=$tables --lend=$lend --files=$files --failure=$failure --redact=$redact --as=$as --stream=$stream --max-time=$max_time --steer=$steer --events=$events --raw=$raw --detach=$detach --from-module (facts (is-redirected) {
        agent: (metadata $agent), prompt: (metadata $prompt), until: (metadata $until)
        tries: (metadata $tries), session: (metadata $session), handoff: (metadata $handoff)
        scope: (metadata $scope), cwd: (metadata $cwd), timeout: (metadata $timeout)
        approve: (metadata $approve), model: (metadata $model), options: (metadata $options)
        tables: (metadata $tables), lend: (metadata $lend), files: (metadata $files)
        failure: (metadata $failure), as: (metadata $as), max-time: (metadata $max_time)
    })
}

# Ask an agent why a command failed: the last one, one from the log, or a record piped in.
#
# It sends the command, its exit code, its directory and at most 8 KB of its output, with secrets hidden.
# The agent's requests to use a tool are denied, and nothing is run again.
@example "Explain the last failure" r#'agent analyze'#
@example "See what would be sent" r#'agent analyze --dry-run'#
@example "Keep it for follow-up questions" r#'agent analyze --agent coder --session debugging'#
@example "Explain a command that a script ran" r#'^ls /nowhere | complete | agent analyze --agent coder'#
@category agent
export def --env "agent analyze" [
    id?: int # A row of `agent failures`. Default: the last failure.
    --agent (-a): string@agent-names # Who to ask. Default: the `analysis_agent` or `default_agent` setting, or the only one.
    --session (-s): string@session-names # Keep the analysis in this session, for follow-ups.
    --dry-run # Give the exact prompt, and send nothing.
    --timeout (-t): duration # Give up after this much silence. Default: CORTEX_SOCKET_TIMEOUT, or never.
]: [any -> any] {
    require-plugin | agent-internal analyze $id --agent=$agent --session=$session --dry-run=$dry_run --timeout=$timeout --from-module (facts (is-redirected) {
        id: (metadata $id), agent: (metadata $agent), session: (metadata $session)
        timeout: (metadata $timeout)
    })
}
