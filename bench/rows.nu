# Times each piece of work beside its peer, and prints the medians as JSON. bench/commands.py runs it.

use ../nu/agent *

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
        (compare --runs 7 "100,000 messages, filtered" "`from json --objects`" "0.7x"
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

def hosted [url: string, body: path]: nothing -> table {
    hide-env CTX_HOME
    $env.CTX_ROOT = $"($env.HOME)/.local/share/nu_plugin_agent/ctx"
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
    agent stop | ignore
    [$at_first $at_later]
}

def main [scale: int, word: string, url: string, body: path]: nothing -> string {
    $env.config.plugin_gc.default.enabled = false
    let rows = (tables $scale $word) ++ (replies $scale) ++ (hosted $url $body)
    let pid = plugin list | where name == agent | get 0.pid
    let peak = open --raw $"/proc/($pid)/status" | parse --regex 'VmHWM:\s+(?<kib>\d+)' | get 0.kib | into int
    {rows: $rows, peak_kib: $peak} | to json
}
