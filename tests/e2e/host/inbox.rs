//! Requests that wait in the background.

use serde_json::json;

use super::rig::{Rig, assert_mentions};
use crate::support::wait_until;

impl Rig {
    fn wait_for_inbox(&self, count: usize) {
        wait_until("the requests wait", || self.json("agent inbox | length") == count);
    }
}

#[test]
fn twenty_children_wait_without_a_slot_and_finish_once_answered() {
    let rig = Rig::scripted();
    rig.nu("1..20 | each { $'? touch made($in)' } | agent spawn helper --worktree --jobs 2").success();
    rig.wait_for_inbox(20);
    assert_eq!(rig.json("agent wait --timeout 50ms | get status | uniq"), json!(["active"]));
    rig.nu("agent inbox | where command != 'touch made7' | agent answer yes; agent inbox | agent answer y").success();
    let ended = "agent children | agent wait | tee { get status | uniq | save -f ../states } | agent changes | length";
    assert_eq!((rig.json(ended), rig.read("states").trim()), (json!(19), "done"));
    assert!(!rig.local_root().join(".host/inbox").exists());
}

#[test]
fn a_request_that_is_gone_or_unnamed_is_not_answered() {
    let rig = Rig::scripted();
    rig.nu("agent send helper '? touch made' --detach").success();
    rig.wait_for_inbox(1);
    assert_mentions(&rig.error("agent answer yes"), &["No request was piped in"]);
    assert_mentions(&rig.error("agent answer"), &["no terminal"]);
    assert_mentions(
        &rig.error("let rows = agent inbox; $rows | agent answer no; $rows | agent answer yes"),
        &["no longer waits"],
    );
    assert_eq!(rig.json("agent runs | agent wait | get denied"), json!([1]));
    assert!(!rig.path("work/made").exists());
}

#[test]
fn a_wait_with_no_terminal_follows_the_rule_and_else_says_no() {
    let rig = Rig::scripted();
    let code = "$env.config.plugins.agent = {approve_if: {|call| if $call.command == 'touch a' { true } }}
        ['? touch a' '? touch b'] | agent spawn helper --jobs 1 --worktree | agent wait | get status";
    assert_eq!(rig.json(code), json!(["done", "error"]));
    rig.nu("let run = agent send helper '? touch c' --detach; job spawn { $run | agent wait }; while (agent inbox | is-empty) { sleep 10ms }; sleep 300ms").success();
    assert_eq!(rig.json("agent inbox | get command"), json!(["touch c"]));
}

#[test]
fn a_waiting_run_blocks_no_undo_and_fails_clearly_with_its_host() {
    let rig = Rig::scripted();
    rig.nu("agent send helper '$ touch first'; agent send helper '? touch second' --detach").success();
    rig.wait_for_inbox(1);
    assert_eq!(rig.json("agent undo | get path"), json!(["first"]));
    rig.kill_host();
    assert_eq!(rig.json("agent inbox"), json!([]));
    assert_mentions(
        rig.json("agent runs | last | agent wait | get 0.error").as_str().unwrap(),
        &["waited for an answer"],
    );
}

#[test]
fn the_prompt_tells_once_and_one_key_allows_a_whole_spawn() {
    let rig = Rig::scripted();

    let terminal = rig.shell();
    terminal.run("agent send helper '? touch a' --detach; while (agent inbox | is-empty) { sleep 10ms }");
    assert_eq!(terminal.run("1").matches("1 request waits for you: agent inbox").count(), 1);
    terminal.enter("clear; agent answer");
    terminal.wait("the question", |screen| screen.ends_with("[y/N]"));
    terminal.press("\x03");
    terminal.wait_for_prompt();
    assert_eq!(rig.json("let rows = agent inbox; $rows | agent answer no; $rows | length"), 1);
    terminal.enter(
        "clear; ['? echo same' '? echo same'] | agent spawn helper --jobs 1 | agent watch | get status | to nuon",
    );
    terminal.wait("the question", |screen| screen.ends_with("[y/N]"));
    terminal.press("a");
    assert_mentions(&terminal.wait_for("[done, done]"), &["helper 2 ▸ execute echo same ✓"]);
}

#[test]
fn spawns_of_one_coding_agent_share_their_jobs() {
    let rig = Rig::scripted();
    let code =
        "1..2 | each { [a b] | agent spawn helper '~ ../go' --jobs 2 --worktree } | flatten | save ../children.nuon";
    rig.nu(&code.replace("../go", &rig.path("go").display().to_string())).success();
    wait_until("one is at work", || rig.path("go.reached").exists());
    assert_eq!(rig.json("agent wait --timeout 500ms | where status == active | length"), 2);
    rig.write("go", "");
    assert_eq!(rig.json("open ../children.nuon | agent wait | get status | uniq"), json!(["done"]));
}

#[test]
fn what_a_setup_or_a_check_makes_is_not_the_childs() {
    let rig = Rig::scripted();
    rig.write("work/.gitignore", "deps\n");
    let code = r#"let children = agent spawn [helper helper] '$ touch first' --worktree --setup { mkdir deps gen; touch deps/a gen/b }
            | agent wait --until { touch report; sh -c 'test -e second || { echo "$ touch second"; exit 1; }' }
        {passed: $children.passed, applied: ($children | first | agent apply).path, kept: ($children.cwd | path exists)}"#;
    assert_eq!(rig.json(code), json!({"passed": [true, true], "applied": ["first", "second"], "kept": [false, true]}));
    assert!(!rig.path("work/gen").exists());
    let failing = "agent spawn helper x --worktree | agent wait --until { false } --tries 2 | [$in.0.passed ($in | agent runs | length)]";
    assert_eq!(rig.json(failing), json!([false, 2]));
    assert_mentions(
        &rig.error("agent spawn helper x --worktree --setup { sh -c 'echo no lock file; exit 1' }"),
        &["no lock file"],
    );
    assert_eq!(rig.json("agent children | length"), 3);
    let bare = "let here = $env.PWD; agent spawn helper x --worktree --setup { touch ready } | agent wait --until { 'ready' | path exists } | [$in.0.passed ($env.PWD == $here)] | to nuon";
    assert_eq!(rig.nu_without_module(bare).success().trim(), "[true, true]");
}
