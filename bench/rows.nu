# Times each piece of work beside its peer, and prints the medians as JSON. bench/commands.py runs it.

use ../nu/agent *
use ../nu/agent/plugin.nu session-names

const QUICK_AGENT = path self quick_agent.py

# The two take turns, so that a busy moment costs both alike.
def compare [work: string, peer: string, goal: string, ours: closure, theirs: closure, --runs: int = 21]: nothing -> record {
    do $ours
    do $theirs
    let times = 1..$runs | each {|_| {ours: (timeit $ours), theirs: (timeit $theirs)} }
    {work: $work, peer: $peer, goal: $goal, ours: ($times.ours | math median), theirs: ($times.theirs | math median)}
}

def expect [count: int]: int -> nothing {
    let found = $in
    if $found != $count { error make {msg: $"expected ($count), got ($found)"} }
}

def tables [scale: int, word: string]: nothing -> table {
    let log = $"($env.CTX_HOME)/agent/long/session/default/messages.jsonl"
    [
        (compare --runs 7 "100,000 messages, filtered" "`from json --objects`" "0.6x"
            { agent messages long | where role == user | length | expect (50_000 * $scale) }
            { open --raw $log | from json --objects | where role == user | length | expect (50_000 * $scale) })
        (compare "`--last 20` of them" "`lines \\| last 20`" "0.3x"
            { agent messages long --last 20 | length | expect 20 }
            { open --raw $log | lines | last 20 | each { from json } | length | expect 20 })
        (compare "`--all --grep`, 1,000 sessions, 100 MB" "`rg`" "2x"
            { agent messages many --all --grep $word | length | expect (5 * $scale) }
            { ^rg --no-ignore --glob messages.jsonl $word $"($env.CTX_HOME)/agent/many" | lines | length | expect (5 * $scale) })
        (compare "1,000 tools" "`ctx agent tools`" "0.4x"
            { agent tools long | length | expect (1000 * $scale) }
            { ^ctx agent tools long | lines | length | expect (1000 * $scale) })
        (compare "1,000 children" "`ctx agent children`" "0.4x"
            { agent children long | length | expect (1000 * $scale) }
            { ^ctx agent children long | lines | length | expect (1000 * $scale) })
        (compare "completing a session among 10,000" "`ls`" "100 ms"
            { session-names "agent messages crowded --session s77" | get completions | is-not-empty | into int | expect 1 }
            { ls --short-names $"($env.CTX_HOME)/agent/crowded/session" | length | expect 10_001 })
    ]
}

def replies [scale: int]: nothing -> table {
    [["a short reply" 3] ["a reply of 10,000 deltas" (10_000 * $scale)]] | each {|case|
        let deltas = $case.1 | into string
        (compare --runs 41 $case.0 "`ctx agent send`" "0.5x"
            { null | agent send replay $deltas | str length }
            { null | ^ctx agent send replay $deltas | str length })
    }
}

def histories [scale: int, word: string]: nothing -> table {
    agent add claude --acp [python3 $QUICK_AGENT] | ignore
    let ccusage = { ^ccusage claude session --json --offline | from json | get sessions | length | expect (400 * $scale) }
    let daily = { ^ccusage claude daily --json --offline | from json | get totals }
    let ours = agent usage claude --by [] | first
    let theirs = do $daily
    $ours.input_tokens + $ours.output_tokens | expect $theirs.totalTokens
    if ($ours.cost / $theirs.totalCost - 1 | math abs) > 0.005 {
        error make {msg: $"the cost is ($ours.cost), and ($theirs.totalCost) by ccusage"}
    }
    let store = $"($env.HOME)/.local/state/nu_plugin_agent/usage.db"
    [
        (compare --runs 7 "Claude Code, 195 MB: `agent usage`, every file new" "`ccusage`" "1x"
            { rm --permanent $store; agent usage claude | length } $daily)
        (compare --runs 7 "the same, with no file changed" "`ccusage`" "0.2x" { agent usage claude | length } $daily)
        (compare --runs 7 "its runs, with tokens and cost" "`ccusage`" "0.7x"
            { agent runs claude --all | where cost > 0 | length | expect (4000 * $scale) } $ccusage)
        (compare --runs 7 "its sessions with titles" "`ccusage`" "0.25x"
            { agent sessions claude | where title != null | length | expect (400 * $scale) } $ccusage)
        (compare "its messages with a rare word" "`rg`" "2x"
            { agent messages claude --all --grep $word | length | expect (5 * $scale) }
            { ^rg --no-ignore --count $word $"($env.HOME)/.claude" | lines | length | expect (5 * $scale) })
    ]
}

# The time is what a send takes with its recording, less what it takes with no git to make one.
def recording [work: string, prompt: string]: nothing -> record {
    agent add quick --force --acp [(^python3 -c "import sys; print(sys.executable)") $QUICK_AGENT] | ignore
    cd ~/large
    let send = {|path|
        # The host lets an agent settle between turns, and that wait would hide the first snapshot.
        sleep 600ms
        with-env {PATH: $path} { timeit { null | agent send quick $prompt --events | length } }
    }
    let times = 0..11 | each {|_| {with: (do $send $env.PATH), without: (do $send []), git: (timeit { ^git status | str length })} }
    let median = $times | skip | math median
    {work: $work, peer: "`git status`", goal: "3x", ours: ($median.with - $median.without), theirs: $median.git}
}

def hosted [url: string, body: path]: nothing -> table {
    agent add helper --url $url --model scripted | ignore
    let curl = { null | ^curl -sS -H "Content-Type: application/json" -H "Expect:" --data-binary $"@($body)" $"($url)/chat/completions" | str length }
    let first = { null | agent send helper "A short question?" --new | str length }
    let later = { null | agent send helper "A short question?" --session long | str length }
    do $first
    ^curl -sS $"($url)/save"
    let at_first = compare --runs 41 "a hosted send, turn 1" "`curl`" "+10 ms" $first $curl
    for _ in 1..1000 { do $later }
    ^curl -sS $"($url)/save"
    let at_later = compare --runs 41 "a hosted send, turn 1,000" "`curl`" "+10 ms" $later $curl
    [$at_first $at_later]
}

def lending []: nothing -> record {
    let sales = 1..1_000_000 | each {|id| {id: $id, region: $"r($id mod 50)", amount: ($id * 0.25)} }
    let database = $"($env.HOME)/sales.db"
    (compare --runs 3 "a lent table of 1,000,000 rows" "`into sqlite`" "1.2x"
        { $sales | agent send helper "A short question?" --new --events | length }
        { rm --permanent --force $database; $sales | into sqlite $database })
}

def main [scale: int, word: string, url: string, body: path]: nothing -> string {
    $env.config.plugin_gc.default.enabled = false
    let of_cortexfs = (tables $scale $word) ++ (replies $scale)
    hide-env CTX_HOME
    $env.CTX_ROOT = $"($env.HOME)/.local/share/nu_plugin_agent/ctx"
    let rows = $of_cortexfs ++ (hosted $url $body) ++ (histories $scale $word) ++ [(recording "recording a run, 10,000 files" Talk) (recording "the same, with an edit" Edit)]
    
    let pid = plugin list | where name == agent | get 0.pid
    let peak = open --raw $"/proc/($pid)/status" | parse --regex 'VmHWM:\s+(?<kib>\d+)' | get 0.kib | into int
    # It comes last, as the table passes through the plugin's memory.
    let rows = $rows | append (lending)
    agent stop | ignore
{rows: $rows, peak_kib: $peak} | to json
}
