# Thin wrappers around plugin commands. They add what only a `def` can: knowing whether the result
# is displayed, and unpacking big tables from MessagePack.
#
# Generated from the commands' signatures. To refresh it: UPDATE_WRAPPERS=1 scripts/test wrappers
#
# A `def` of a command's name would call itself, so an alias made first reaches the plugin. `--env` keeps
# what a command sets. A body is one flat pipeline: a statement before it would swallow the piped input,
# and each level of brackets is lexed again whenever a shell starts.

use plugin.nu [agent-names facts require-plugin session-names unpack]

alias plugin-sessions = agent sessions

# List sessions, newest first.
#
# `size` is that of the messages. Pipe the rows into `agent messages`, `events`, `children`, `runs` or `calls`.
@example "List one agent's sessions" r#'agent sessions coder'#
@example "Show the last day's tool results" r#'agent sessions | where updated > (date now) - 1day | agent messages | where role == tool'#
@category agent
export def --env "agent sessions" [
    agent?: string@agent-names # The agent. Default: all agents.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
]: [any -> table] {
    require-plugin | plugin-sessions $agent --shared=$shared --archived=$archived --from-module (facts (is-redirected) {
        agent: (metadata $agent), shared: (metadata $shared)
    })
}

alias plugin-messages = agent messages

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
    require-plugin | plugin-messages $agent --session=$session --all=$all --last=$last --grep=$grep --follow=$follow --strict=$strict --shared=$shared --archived=$archived --role=$role --long=$long --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), last: (metadata $last)
        grep: (metadata $grep), shared: (metadata $shared), role: (metadata $role)
    }) | unpack
}

alias plugin-history = agent history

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
    require-plugin | plugin-history $agent --session=$session --all=$all --last=$last --grep=$grep --follow=$follow --strict=$strict --shared=$shared --archived=$archived --role=$role --long=$long --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), last: (metadata $last)
        grep: (metadata $grep), shared: (metadata $shared), role: (metadata $role)
    }) | unpack
}

alias plugin-events = agent events

# Show the stored events of a session, or of the sessions piped in.
#
# `data` is the whole frame, exactly as it was stored.
@example "Show how each run ended" r#'agent events coder --type done | select run status'#
@example "Find the errors in every session" r#'agent events --all --type error'#
@example "Watch until a run has ended" r#'agent events coder --follow --type done | first'#
@category agent
export def --env "agent events" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --all (-a) # Read every session: of the agent if one is named, else of all agents.
    --last (-n): int # Only the last N that match, from each session.
    --grep (-g): string # Only those whose text matches this regex.
    --follow (-f) # Keep giving rows as they are stored, until Ctrl-C.
    --strict # Fail on a damaged line, instead of warning.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
    --type (-t): string@[start message tool_call usage error done] # Only events of this type.
]: [any -> table] {
    require-plugin | plugin-events $agent --session=$session --all=$all --last=$last --grep=$grep --follow=$follow --strict=$strict --shared=$shared --archived=$archived --type=$type --from-module (facts (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), last: (metadata $last)
        grep: (metadata $grep), shared: (metadata $shared), type: (metadata $type)
    })
}

alias plugin-latest = agent latest

# Show a session's last answer, as Markdown.
@example "Read the last answer again" r#'agent latest coder'#
@example "Save it" r#'agent latest coder | save --force answer.md'#
@category agent
export def --env "agent latest" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
]: [any -> any] {
    require-plugin | plugin-latest $agent --session=$session --shared=$shared --archived=$archived --from-module (facts (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    })
}

alias plugin-pack = agent pack

# Show a session's context pack, as Markdown.
#
# It is the first of pack.md, pack.json and summary.md that is not empty.
@example "Read the pack" r#'agent pack coder'#
@example "See what takes the room" r#'agent pack coder --items | sort-by --reverse tokens'#
@category agent
export def --env "agent pack" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --items (-i) # List the pack's items instead.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
]: [any -> any] {
    require-plugin | plugin-pack $agent --session=$session --items=$items --shared=$shared --archived=$archived --from-module (facts (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    })
}

alias plugin-tools = agent tools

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
    require-plugin | plugin-tools $agent --long=$long --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent)
    }) | unpack
}

alias plugin-children = agent children

# List the child tasks of a session, or of the sessions piped in.
#
# `agent` and `session` name the child's own session. The local host adds `started`, `duration` and `tokens`.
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
    require-plugin | plugin-children $agent --session=$session --all=$all --long=$long --recursive=$recursive --follow=$follow --shared=$shared --archived=$archived --from-module (facts --packed (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    }) | unpack
}

alias plugin-runs = agent runs

# List the runs of a session: what was asked, how it ended and what it cost.
#
# A value is null where the runtime recorded nothing: CortexFS stores no times or tokens, and an unfinished run has no status.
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
    require-plugin | plugin-runs $agent --session=$session --all=$all --shared=$shared --archived=$archived --from-module (facts (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    })
}

alias plugin-calls = agent calls

# List the tool calls of a session, each with its result.
#
# `status` is ok, error or denied, or null for a call with no result. CortexFS stores no arguments.
@example "List the calls" r#'agent calls coder'#
@example "Count them by tool" r#'agent calls --all | get tool | uniq --count'#
@category agent
export def --env "agent calls" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --all (-a) # Read every session: of the agent if one is named, else of all agents.
    --shared: string # Read the sessions of this shared space.
    --archived # Read archived sessions.
]: [any -> table] {
    require-plugin | plugin-calls $agent --session=$session --all=$all --shared=$shared --archived=$archived --from-module (facts (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), shared: (metadata $shared)
    })
}

alias plugin-send = agent send

# Send a prompt to an agent, and stream its reply.
#
# On a terminal the reply is rendered as it arrives. Piped or assigned, it is the exact answer text.
# Piped text is added to the prompt, and other values go as NUON. Ctrl-C ends the run.
@example "Ask an agent" r#'agent send coder "fix tests"'#
@example "Add piped text to the prompt" r#'git diff | agent send coder "review this"'#
@example "Ask about a table, and store nothing" r#'ls | agent send coder "what is this project?" --scope temp'#
@example "Get the answer as data" r#'git log -20 --oneline | agent send coder "group by theme" --as 'table<theme: string, commits: int>' | sort-by commits'#
@example "See which tools it calls" r#'agent send coder "fix tests" --events | where type == tool_call'#
@category agent
export def --env "agent send" [
    agent: string@agent-names # The agent.
    prompt?: string # What to ask. Default: what is piped in.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --new (-n) # Start a fresh session.
    --scope: string@[private shared temp] # private (default), shared, or temp to store nothing.
    --cwd: string # Where the agent works. Default: its `cwd` control file, or here.
    --timeout (-t): duration # Give up after this much silence. Default: CORTEX_SOCKET_TIMEOUT, or never.
    --approve: list<string> # Allow these tools without asking.
    --approve-all # Allow every tool without asking.
    --as: string # The reply's type, such as 'table<name: string, size: filesize>'.
    --events (-e) # Give a row for each event.
    --raw (-r) # Give the JSON lines as they come. CORTEX_RAW_EVENTS=1 does so too.
    --detach (-d) # Give the run's id at once, and leave it running in the local host.
]: [any -> any] {
    require-plugin | plugin-send $agent $prompt --session=$session --new=$new --scope=$scope --cwd=$cwd --timeout=$timeout --approve=$approve --approve-all=$approve_all --as=$as --events=$events --raw=$raw --detach=$detach --from-module (facts (is-redirected) {
        agent: (metadata $agent), prompt: (metadata $prompt), session: (metadata $session)
        scope: (metadata $scope), cwd: (metadata $cwd), timeout: (metadata $timeout)
        approve: (metadata $approve), as: (metadata $as)
    })
}

alias plugin-analyze = agent analyze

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
    require-plugin | plugin-analyze $id --agent=$agent --session=$session --dry-run=$dry_run --timeout=$timeout --from-module (facts (is-redirected) {
        id: (metadata $id), agent: (metadata $agent), session: (metadata $session)
        timeout: (metadata $timeout)
    })
}

alias plugin-spawn = agent spawn

# Start a child task for each input row, and give the children's rows at once.
#
# Each child gets the prompt and its row, in a session of its own. They run in the local host, and go on after
# the shell closes. They have no terminal, so an approval that was not given ahead is denied.
@example "Leave a task running" r#'agent spawn helper "draft the release notes"'#
@example "Review files, and keep those that did not pass" r#'ls | select name | agent spawn helper "Review this file" --as 'record<ok: bool, why: string>' | agent wait | where result.ok? != true'#
@category agent
export def --env "agent spawn" [
    agent: string@agent-names # The agent that does the work.
    prompt?: string # What to do with each row. Default: the row is the prompt.
    --jobs (-j): int # How many run at a time. Default: 4.
    --parent: string@agent-names # The agent whose session lists the children. Default: the same.
    --session (-s): string@session-names # That session. Default: CORTEX_SESSION, or the current one.
    --cwd: string # Where the children work. Default: here.
    --max-rows: int # Refuse more rows than this. Default: 10000.
    --as: string # The reply's type, such as 'table<name: string, size: filesize>'.
    --approve: list<string> # Allow these tools without asking.
    --approve-all # Allow every tool without asking.
]: [any -> table] {
    require-plugin | plugin-spawn $agent $prompt --jobs=$jobs --parent=$parent --session=$session --cwd=$cwd --max-rows=$max_rows --as=$as --approve=$approve --approve-all=$approve_all --from-module (facts (is-redirected) {
        agent: (metadata $agent), prompt: (metadata $prompt), jobs: (metadata $jobs)
        parent: (metadata $parent), session: (metadata $session), cwd: (metadata $cwd)
        max-rows: (metadata $max_rows), as: (metadata $as), approve: (metadata $approve)
    })
}

alias plugin-wait = agent wait

# Wait for the child rows piped in, or for a session's unfinished children, and give their results.
#
# Rows come in input order, with `input`, `result` and `error`. A child that failed is a row, not an error.
# Ctrl-C and --timeout stop the waiting, and the children go on.
@example "Ask about each item" r#'[tar rsync] | agent spawn helper "Explain in one line" | agent wait | select input result'#
@example "Wait a while for what is unfinished" r#'agent wait helper --timeout 2sec'#
@category agent
export def --env "agent wait" [
    agent?: string@agent-names # The agent. Default: the `default_agent` setting, or the only one.
    --session (-s): string@session-names # The session. Default: CORTEX_SESSION, or the current one.
    --timeout (-t): duration # Give the rows as they are after this long.
]: [any -> table] {
    require-plugin | plugin-wait $agent --session=$session --timeout=$timeout --from-module (facts (is-redirected) {
        agent: (metadata $agent), session: (metadata $session), timeout: (metadata $timeout)
    })
}

alias plugin-failures = agent failures

# List the commands that exited with a non-zero code, in every shell, oldest first.
#
# Secrets are redacted. A command that did not really fail, such as a grep with no match, is listed without its output.
@example "Show the latest failures and their causes" r#'agent failures | last 5 | select id command reason'#
@example "Find today's broken builds" r#'agent failures | where class == build_or_test_failure and time > (date now) - 1day'#
@example "Forget them all" r#'agent failures --clear'#
@category agent
export def --env "agent failures" [
    --clear # Empty the log.
]: [any -> table, any -> nothing] {
    require-plugin | plugin-failures --clear=$clear --from-module (facts (is-redirected) {
    })
}
