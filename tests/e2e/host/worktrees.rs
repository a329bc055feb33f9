//! Children with checkouts of their own, and running children again.

use serde_json::json;

use super::rig::{Rig, assert_mentions, is_running};

#[test]
fn each_child_works_apart_and_apply_merges_one_of_them() {
    let rig = Rig::scripted();
    rig.write("work/draft.txt", "not committed\n");
    rig.write("work/ignored.env", "KEY=1\n");
    rig.write("work/.worktreeinclude", "ignored.env\n");
    let status = rig.json("git status --porcelain");
    let children = rig.json("[a b] | each {|name| $'$ cat draft.txt ignored.env > ($name).txt; echo $PPID' } | agent spawn helper --worktree | agent wait");
    assert_eq!(rig.json("git status --porcelain"), status);
    assert_eq!(rig.json("agent children | agent changes | get path"), json!(["a.txt", "b.txt"]));
    assert_mentions(&rig.json("agent children | first | agent diff").to_string(), &["+not committed", "+KEY=1"]);
    let agents = rig.json("agent children | agent calls | get result | into int");
    assert!(!agents.as_array().unwrap().iter().any(|pid| is_running(pid.as_i64().unwrap() as i32)));
    assert_eq!(
        rig.json("agent children | last | agent apply | select path status"),
        json!([{"path": "b.txt", "status": "applied"}])
    );
    assert_eq!(rig.read("work/b.txt"), "not committed\nKEY=1\n");
    let checkouts = [0, 1].map(|child| std::path::Path::new(children[child]["cwd"].as_str().unwrap()).exists());
    assert_eq!(checkouts, [true, false]);
    rig.json("agent undo");
    assert_eq!(rig.json("git status --porcelain"), status);
}

#[test]
fn a_checkout_that_conflicts_is_kept() {
    let rig = Rig::scripted();
    rig.json("agent spawn helper '$ echo theirs > old.txt' --worktree | agent wait");
    rig.write("work/old.txt", "mine\n");
    assert_eq!(rig.json("agent children | agent apply | get status"), json!(["conflict"]));
    assert_eq!(rig.read("work/old.txt"), "mine\n");
    assert_eq!(rig.json("open ((agent children).0.cwd | path join old.txt)"), "theirs\n");
}

#[test]
fn only_what_failed_is_run_again() {
    let rig = Rig::scripted();
    let first = rig
        .json("['$ echo >> ../once' '$ test -e ../ready || exit 99'] | agent spawn helper | agent wait | get status");
    assert_eq!(first, json!(["done", "error"]));
    rig.write("ready", "");
    assert_eq!(
        rig.json("agent children | agent retry | agent wait | select status input"),
        json!([{"status": "done", "input": "$ test -e ../ready || exit 99"}])
    );
    assert_eq!((rig.read("once"), rig.json("agent children | agent retry")), ("\n".into(), json!([])));
    assert_eq!(rig.json("agent children | get 0.input"), "$ echo >> ../once");
}

#[test]
fn children_that_are_applied_together_are_told_apart_and_undone_together() {
    let rig = Rig::scripted();
    rig.json("['+ a one' '$ echo two > b'] | agent spawn helper --worktree | agent wait");
    assert_eq!(rig.json("agent children | agent changes | get by"), json!(["edit", "command"]));
    assert_mentions(&rig.json("agent children | agent diff").to_string(), &["-1: + a one", "-2: $ echo two > b"]);
    rig.nu("agent children | agent diff | git apply --check").success();
    assert_eq!(rig.json("agent children | agent apply; agent undo | get path | sort"), json!(["a", "b"]));
}

#[test]
fn a_checkout_stays_while_it_has_the_only_copy_of_anything() {
    let rig = Rig::scripted();
    rig.write("work/ignored.env", "KEY=1\n");
    rig.write(
        "work/.worktreeinclude",
        "ignored.env\n"
            .encode_utf16()
            .fold(vec![0xff, 0xfe], |bytes, unit| [bytes, unit.to_le_bytes().into()].concat()),
    );
    rig.json("git config user.name t; git config user.email t@example.org");
    for (script, said) in [
        ("git switch -qc side; git commit -q --allow-empty -m side; git switch -q -", "kept, since it has 1 commit"),
        ("echo KEY=2 >> ignored.env", "kept, since it has changes that were not applied (ignored.env)"),
        ("mkdir ignored; echo r > ignored/report", "kept for 14 days, since it has ignored output (ignored)"),
    ] {
        let outcome = rig.nu(&format!("let child = agent spawn helper '$ {script}' --worktree | agent wait; $child | agent apply; $child.0.cwd | path exists"));
        assert_eq!(outcome.success().trim(), "true");
        assert_mentions(&outcome.stderr, &[said]);
    }
    assert_mentions(&rig.error("agent rm helper --session default"), &["has 1 commit", "nothing was removed"]);
}

#[test]
fn a_follow_up_goes_on_in_the_childs_checkout_and_conversation() {
    let rig = Rig::scripted();
    rig.json("agent send helper first; agent spawn helper '$ echo 1 > a; touch ignored' --worktree | agent wait | agent apply");
    let follow_up = "agent send helper '$ echo 2 > a; rm ignored' --session (agent children).0.session";
    // This agent can't reload a session, and so is told of it.
    assert_mentions(&rig.json(follow_up).to_string(), &["user: $ echo 1 > a"]);
    assert_eq!((rig.read("work/a"), rig.json("(agent status).session")), ("1\n".into(), json!("default")));
    assert_eq!(rig.json("agent children | agent apply | get status"), json!(["applied"]));
    assert_eq!(rig.read("work/a"), "2\n");
    assert_mentions(&rig.error(follow_up), &["is gone", "--cwd"]);
}
