# A user's script, written against the first release. Every later release must run it as it is.
# Add to it when a release adds something. It expects an empty local root, a model at $env.MODEL_URL
# that echoes, the recorded CortexFS tree at $env.RECORDED, and the first format of the failure log.

use std/assert

const ARGUMENTS = {
    add: [name acp url model/m key-env system context timeout force/f]
    analyze: [id agent/a session/s dry-run timeout/t]
    calls: [agent session/s all/a shared archived]
    cancel: [agent run session/s]
    chat: [agent session/s new/n scope cwd timeout/t approve approve-all]
    children: [agent session/s all/a long/l recursive/r follow/f shared archived]
    classify: [mode]
    doctor: []
    events: [agent session/s all/a last/n grep/g follow/f strict shared archived type/t]
    failures: [clear]
    fix: [id]
    history: [agent session/s all/a last/n grep/g follow/f strict shared archived role/r long/l]
    latest: [agent session/s shared archived]
    list: []
    messages: [agent session/s all/a last/n grep/g follow/f strict shared archived role/r long/l]
    mode: [mode]
    pack: [agent session/s items/i shared archived]
    resume: [agent session/s timeout/t after raw/r]
    rm: [agent purge session/s]
    runs: [agent session/s all/a shared archived]
    send: [agent prompt session/s new/n scope cwd timeout/t approve approve-all as events/e raw/r detach/d]
    sessions: [agent shared archived]
    spawn: [agent prompt jobs/j parent session/s cwd max-rows as approve approve-all]
    status: [agent session/s]
    stop: [agent]
    tools: [agent long/l]
    wait: [agent session/s timeout/t]
}

def has [columns: list<string>]: any -> nothing {
    let found = $in | columns
    assert equal ($columns | where $it not-in $found) []
}

def takes [arguments: record]: nothing -> nothing {
    for command in ($arguments | transpose name arguments) {
        let signature = scope commands | where name == $"agent ($command.name)" | first | get signatures | values | first
        let known = $signature | each {|it| [$it.parameter_name $"($it.parameter_name)/($it.short_flag)"] } | flatten
        assert equal ($command.arguments | where $it not-in $known) []
    }
}

takes $ARGUMENTS

$env.config.plugins.agent = {default_agent: helper, analysis_agent: helper, analysis_mode: manual, analyze_key: alt-e, capture: off}
agent add helper --url $env.MODEL_URL --model tiny --system "Be brief." --context 4000 --timeout 1min --force
assert equal (agent doctor | where check == settings and status != ok) []
agent doctor | has [check status detail]

assert equal ("more" | agent send helper hi --session one --scope private --cwd / --timeout 1min --approve [read]) "re: hi\n\nmore"
assert equal (agent latest) "re: hi\n\nmore"
agent send helper hi --new --events --approve-all | has [seq type run status text time data]
assert equal (agent send helper hi --raw | lines | last | from json).status ok
assert equal (agent send helper "count" --as 'record<n: int>') {n: 1}
[a b] | agent chat --session one | has [prompt reply]
let run = agent send helper later --detach
assert equal (agent resume --after $run | last).status ok
agent cancel helper $run | has [run status]

agent list | has [name status model parent]
agent status | has [name status model session state socket ctx_root runtime parent cwd root owner uid gid groups pid label iso life path env mount policy meta]
agent sessions | has [agent session current state scope model cwd size created updated]
agent messages --last 1 --role user --grep . --strict --long | has [seq role text tool run time content]
agent sessions | agent history | has [agent session seq role text]
agent events --all --type done --follow | first | has [agent session seq type run status text time data]
agent pack --items | has [kind source tokens]
assert str contains (agent pack) later
agent runs | has [run status prompt started duration input_tokens output_tokens tool_calls]

let children = [[file]; [a] [b]] | agent spawn helper count --as 'record<n: int>' --jobs 2 --parent helper --session one --max-rows 5
$children | agent wait --timeout 1min | has [name status input result error agent session task parent_agent parent_session]
assert equal ($children | agent wait | each {|child| [$child.input.file $child.result.n] }) [[a 1] [b 1]]
assert equal ($children | agent cancel).status [done done]
agent children --long --recursive | has [name status agent session task result parent_agent parent_session started duration tokens handoff refs artifacts depth]

with-env {CTX_ROOT: $env.RECORDED, CTX_HOME: $"($env.RECORDED)/home/1000", CORTEX_SESSION: default} {
    agent tools coder --long | has [name tier description status shadowed path schema]
    agent calls coder | has [run id tool arguments status result]
}

let failure = {command: "ls 2>&1", exit_code: 127, output: "sh: 1: frob: not found"}
let classified = $failure | agent classify --mode auto
$classified | has [command exit_code output class disposition reason excerpt fix]
assert equal [$classified.class $classified.disposition] [command_not_found analyze]
assert str contains ($failure | agent analyze --dry-run) frob
assert str contains ($failure | agent analyze --agent helper --session why) frob
agent failures | has [id time command exit_code class disposition duration cwd excerpt source fix analysis reason]
assert equal (agent fix (agent failures | where fix != null | first).id) (agent failures | where fix != null | first).fix
agent failures --clear
assert equal (agent mode) manual
agent mode off

agent rm helper --session one
agent stop | has [cancelled]
agent rm helper --purge
assert equal (agent sessions) []

# The second release. It also expects git, and at $env.SCRIPT_AGENT an ACP agent that runs the `$ ` lines of a prompt.

const LATER_ARGUMENTS = {
    add: [preset/p options per-project]
    apply: []
    ask: [words agent/a dry-run timeout/t]
    changes: [agent run/r all/a long/l]
    chat: [model/m options files/f failure redact]
    diff: [agent run/r all/a]
    options: [agent]
    retry: [approve approve-all]
    send: [model/m options files/f failure redact until/u tries]
    show: [agent session/s last/n long/l shared archived]
    spawn: [model/m options worktree/w]
    undo: [agent run/r]
    wait: [run]
    watch: [agent run session/s timeout/t approve approve-all]
}

takes $LATER_ARGUMENTS

$env.config.plugins.agent = {
    default_agent: coder, ask_key: f2, show_fixes: false, capture: auto
    approve_if: {|call| $call | has [agent tool command paths cwd]; $call.command == 'echo yes' }
}
for preset in [claude codex gemini qwen opencode ollama openai anthropic openrouter] { agent add $preset; agent rm $preset }
agent add helper --preset ollama --url $env.MODEL_URL --model tiny --options {temperature: 0}
agent add coder --acp [python3 $env.SCRIPT_AGENT] --per-project
assert equal (agent doctor | where check == settings and status != ok) []
assert str contains (agent ask --dry-run the biggest files) biggest
$failure | agent classify | has [rule]

agent send "? echo yes\n? echo no\n$ echo one > made.txt" --until { 'made.txt' | path exists } --tries 2
assert equal (agent runs | last).denied 1
agent runs | has [cached_tokens model cost denied]
agent calls | has [exit_code]
agent sessions | has [title parent source branch]
agent changes --long | has [agent session run path status added removed diff]
assert str contains (agent diff) '+one'
assert str contains (agent send helper read --files [made.txt] --redact --model tiny) one
assert str contains (agent show coder --last 1 --long) made.txt
agent undo | has [agent session run path status reason]

let run = agent send helper later --detach
assert equal (agent watch helper $run) "re: later"
$run | agent wait | has [run status result error]

let children = ['$ echo two > tried.txt' '$ exit 99'] | agent spawn coder --worktree | agent wait
$children | has [input cwd]
assert equal ($children | agent retry | agent wait).status [error]
assert equal ($children | first | agent apply).status [applied]
# Only the module has it.
assert (scope commands | where name == 'agent bash' | all {|it| 'line' in ($it.signatures | values | first).parameter_name })
assert (scope commands | where name == 'agent bash' | all {|it| 'undo' in ($it.signatures | values | first).parameter_name })
agent stop

# The third release.
const ROW_FLAGS = [agent/a columns/c model/m options redact jobs/j no-cache dry-run token-budget max-rows]
const THIRD_ARGUMENTS = {
    add: [header-env]
    answer: [answer]
    chat: [trust fork handoff lend tables]
    inbox: []
    insert: [column prompt as keep-going stream ...$ROW_FLAGS]
    reduce: [prompt as ...$ROW_FLAGS]
    where: [prompt stream ...$ROW_FLAGS]
    redo: [agent run/r]
    retry: [trust]
    send: [max-time stream trust fork handoff steer lend tables]
    spawn: [max-time trust fork setup tables]
    undo: [force/f]
    usage: [agent by/b since]
    wait: [until/u tries]
    watch: [stream]
}
takes $THIRD_ARGUMENTS

agent changes | has [by undone]
assert equal (agent undo --force).status [removed]
assert equal (agent redo).status [restored]
assert equal (agent send helper again --fork) 're: again'
assert str contains (agent send helper --handoff coder) made.txt
let checked = agent spawn [coder] '? touch done' --worktree --setup { touch ready }
while (agent inbox | is-empty) { sleep 20ms }
agent inbox | has [id agent session run kind tool command paths question choices since]
agent inbox | agent answer yes
assert equal ($checked | agent wait --until { 'done' | path exists } --tries 1).passed [true]
agent sessions | has [native_id]
[a] | agent insert said hello --agent helper --keep-going | has [item said said_error]
[a] | agent where 'is it true' --agent helper --dry-run | has [rows requests cached tokens cost prompt]
assert str contains ([a b] | agent reduce together --agent helper) together
agent runs | has [cost_source]
with-env {config: ($env.config | upsert plugins.agent.prices {tiny: {input: 1, output: 2, cache_read: 0.1, cache_write: 1}})} {
    agent usage helper --by [day month model project session agent] --since 1day
    | has [day month model project session agent input_tokens cached_tokens output_tokens cost]
}
agent sessions helper | first | agent rm
agent stop
