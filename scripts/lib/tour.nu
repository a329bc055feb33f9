# What `scripts/try` shows when it has no terminal.

use ../../nu/agent *

def heading [code: string]: nothing -> nothing {
    print $"\n> ($code)"
}

def main []: nothing -> nothing {
    let scratch = mktemp --directory
    if coder in (agent list).name {
        heading 'agent send coder "In one sentence: what is a shell?" --session tour'
        agent send coder "In one sentence: what is a shell?" --session tour | ansi strip | print
        print ""
        heading "agent messages coder | where role == assistant | last 1 | select seq role text"
        agent messages coder --session tour | where role == assistant | last 1 | select seq role text | print
        heading "[tar curl grep] | agent insert job \"What does this program do?\" --as 'enum<search, download, archive>'"
        [tar curl grep] | agent insert job "What does this program do?" --as 'enum<search, download, archive>' --agent coder | print
    }

    cd $scratch
    "fn main() { let count: u32 = \"three\"; }\n" | save broken.rs
    heading "rustc broken.rs | complete | agent classify"
    let failure = ^rustc broken.rs | complete | insert command "rustc broken.rs"
    $failure | agent classify | select class disposition reason | print
    heading "rustc broken.rs | complete | agent analyze"
    $failure | agent analyze | ansi strip | print
    cd -
    rm --recursive $scratch
    print "\n\nRun scripts/try in a terminal to get a shell with all this, and with the failure hook."
}
