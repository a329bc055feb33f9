//! What a run changed, and the way back.

use serde_json::json;

use super::rig::{Rig, assert_mentions};

const WORK: &str = "agent send helper '$ sed -i.bak s/2/two/ kept.txt; rm kept.txt.bak old.txt; mkdir new; echo hi > new/test.txt; touch ignored'";

#[test]
fn a_run_gives_rows_and_a_diff_and_undo_brings_back_uncommitted_work() {
    let rig = Rig::scripted();
    rig.write("work/old.txt", "not committed\n");
    let (status, index) = (rig.json("git status --porcelain"), std::fs::read(rig.path("work/.git/index")).unwrap());
    assert_mentions(
        &rig.shell().run(WORK),
        &["modified kept.txt +1 -1", "added new/test.txt +1 -0", "deleted old.txt +0 -1"],
    );
    let rows = json!([["kept.txt", "modified", 1, 1], ["new/test.txt", "added", 1, 0], ["old.txt", "deleted", 0, 1]]);
    assert_eq!(rig.json("agent changes | select path status added removed | each { values }"), rows);
    assert_eq!(
        rig.json("agent runs | last | agent changes --long | columns"),
        json!(["agent", "session", "run", "path", "status", "added", "removed", "diff"])
    );
    assert_eq!(std::fs::read(rig.path("work/.git/index")).unwrap(), index);
    assert_eq!(rig.json("agent undo | get status"), json!(["restored", "removed", "restored"]));
    assert_eq!((rig.json("git status --porcelain"), rig.read("work/old.txt")), (status, "not committed\n".into()));
    rig.nu("agent diff | git apply").success();
    assert_eq!(rig.read("work/new/test.txt"), "hi\n");
    assert_mentions(rig.json("agent send helper next").as_str().unwrap(), &["undid", "kept.txt"]);
}

#[test]
fn rows_choose_what_is_undone_and_an_undo_is_undone_by_another() {
    let rig = Rig::scripted();
    rig.json(WORK);
    assert_eq!(rig.json("agent changes | where path == nothing | agent undo"), json!([]));
    assert_eq!(rig.json("agent changes | where path == nothing | get 0? | agent undo"), json!([]));
    assert_eq!(rig.json("agent changes | where path =~ test | agent undo | get path"), json!(["new/test.txt"]));
    assert!(rig.read("work/kept.txt").contains("two"));
    rig.json("def back [] { agent undo }; back");
    assert_eq!(rig.read("work/old.txt"), "old\n");
    rig.json("agent undo");
    assert!(!rig.path("work/old.txt").exists());
}

#[test]
fn later_edits_are_merged_and_a_conflict_is_left_alone() {
    let rig = Rig::scripted();
    rig.json(WORK);
    rig.write("work/kept.txt", rig.read("work/kept.txt").replace('9', "nine"));
    rig.write("work/new/test.txt", "mine\n");
    assert_eq!(rig.json("agent undo | get status"), json!(["merged", "conflict", "restored"]));
    assert_eq!(
        [rig.read("work/kept.txt"), rig.read("work/new/test.txt")],
        ["1\n2\n3\n4\n5\n6\n7\n8\nnine\n", "mine\n"]
    );
}

#[test]
fn a_failed_run_counts_and_a_purge_takes_the_snapshots() {
    let rig = Rig::scripted();
    rig.error("agent send helper '$ rm old.txt; exit 99' | collect");
    assert_eq!(rig.json("agent changes | get path"), json!(["old.txt"]));
    assert_eq!(rig.json("agent rm helper --purge; agent changes --all"), json!([]));
}

#[test]
fn with_no_git_the_send_goes_on_and_says_that_it_can_not_be_undone() {
    let rig = Rig::scripted();
    let code = "agent add direct --acp [(which python3).0.path (agent status).meta.nu_plugin_agent.command.1]; $env.PATH = []; agent send direct hi";
    let outcome = rig.nu(code);
    assert_eq!(outcome.success().trim(), "re: hi");
    assert_mentions(&outcome.stderr, &["can't be undone", "git"]);
}
