//! What a run changed, and the way back.

use serde_json::json;

use super::rig::{Rig, assert_mentions};
use crate::support::wait_until;

const WORK: &str = "agent send helper '$ sed -i.bak s/2/two/ kept.txt; rm kept.txt.bak old.txt; mkdir new; echo hi > new/test.txt; touch $(echo ig)nored.o'";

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
        json!(["agent", "session", "run", "path", "status", "added", "removed", "by", "undone", "diff"])
    );
    assert_eq!(std::fs::read(rig.path("work/.git/index")).unwrap(), index);
    assert_eq!(rig.json("agent undo | get status"), json!(["restored", "removed", "restored"]));
    assert_eq!((rig.json("git status --porcelain"), rig.read("work/old.txt")), (status, "not committed\n".into()));
    rig.nu("agent diff | git apply").success();
    assert_eq!(rig.read("work/new/test.txt"), "hi\n");
    assert_mentions(rig.json("agent send helper next").as_str().unwrap(), &["undid", "kept.txt"]);
}

#[test]
fn rows_choose_what_is_undone_and_redo_goes_forward() {
    let rig = Rig::scripted();
    rig.json(WORK);
    assert_eq!(rig.json("agent changes | where path == nothing | agent undo"), json!([]));
    assert_eq!(rig.json("agent changes | where path == nothing | get 0? | agent undo"), json!([]));
    assert_eq!(rig.json("agent changes | where path =~ test | agent undo | get path"), json!(["new/test.txt"]));
    assert!(rig.read("work/kept.txt").contains("two"));
    rig.json("def back [] { agent undo }; back");
    assert_eq!(rig.read("work/old.txt"), "old\n");
    assert_eq!(rig.json("agent changes | get undone | uniq"), json!([true]));
    rig.json("agent redo");
    assert!(!rig.path("work/old.txt").exists() && !rig.path("work/new").exists());
    rig.json("agent changes | where undone | agent redo");
    assert_eq!(rig.read("work/new/test.txt"), "hi\n");
    assert_mentions(&rig.error("agent redo"), &["no undo to take back"]);
    rig.json("agent undo | agent undo");
    assert_eq!(rig.json("agent changes | get undone | uniq"), json!([false]));
}

#[test]
fn piped_input_only_ever_narrows_an_undo() {
    let rig = Rig::scripted();
    rig.json(WORK);
    let with_run = "agent undo --run (agent runs | last).run";
    for nothing in ["[]", "''", "null", "^true", "agent changes | where path == nope"] {
        assert_eq!(rig.json(&format!("[({nothing} | agent undo) ({nothing} | {with_run})]")), json!([[], []]));
    }
    for (unreadable, said) in [("7", "piped int"), ("ls", "piped record"), ("'nope.txt'", "no change to nope.txt")] {
        assert_mentions(&rig.error(&format!("{unreadable} | agent undo")), &[said]);
    }
    assert_eq!(rig.json("agent changes | get path | first | agent undo | get path"), json!(["kept.txt"]));
    assert_eq!(rig.json(&format!("cd new; ^echo test.txt | {with_run} | get path")), json!(["new/test.txt"]));
    assert!(!rig.path("work/old.txt").exists());
}

#[test]
fn each_undo_goes_one_piece_of_work_further_back() {
    let rig = Rig::scripted();
    rig.json("agent send helper '$ echo 1 >> a'; agent send helper '$ echo >> b' --until { sh -c 'echo \\$ echo \">>\" b; test $(wc -l < b) = 3' }; agent send helper talk");
    assert_eq!(rig.json("agent changes | get path"), json!(["b", "b", "b"]));
    let outcome = rig.nu("agent undo | get status | to nuon");
    assert_eq!(outcome.success().trim(), "[removed]");
    assert_mentions(&outcome.stderr, &["undoing \"$ echo >> b\" (helper, "]);
    assert_eq!(rig.json("agent undo | get path"), json!(["a"]));
    assert_mentions(&rig.error("agent undo"), &["no work to undo", "agent redo"]);
    rig.json("agent redo; agent redo");
    assert_eq!([rig.read("work/a"), rig.read("work/b")], ["1\n", "\n\n\n"]);
}

#[test]
fn a_run_that_was_undone_by_its_row_is_passed_over() {
    let rig = Rig::scripted();
    rig.json("agent send helper '$ sed -i s/1/one/ kept.txt'; agent send helper '$ sed -i s/9/nine/ kept.txt'");
    rig.json("agent runs | first | agent undo; agent undo");
    assert_eq!(rig.json("git status --porcelain"), "");
}

#[test]
fn an_undo_stays_in_its_project_and_on_its_branch() {
    let rig = Rig::scripted();
    rig.json("git config user.name t; git config user.email t@example.org; git switch -qc other; git rm -q old.txt; git commit -qm other; git switch -q -");
    rig.json("agent send helper '$ git switch -q other; echo x > made'");
    for elsewhere in ["cd ../tmp", "git init -q inner; cd inner"] {
        assert_mentions(&rig.error(&format!("{elsewhere}; agent undo")), &["no work to undo", "Undo them from there"]);
        assert_mentions(&rig.error(&format!("{elsewhere}; agent changes --all | agent undo")), &["another project"]);
    }
    assert_mentions(&rig.error("agent undo --force"), &["onto the branch `other`", "git switch"]);
    assert!(rig.path("work/made").exists() && !rig.path("work/old.txt").exists());
}

#[test]
fn an_undo_names_what_it_leaves_behind() {
    let rig = Rig::scripted();
    rig.json("git config user.name t; git config user.email t@example.org; git init -q nested");
    rig.json("agent send helper \"$ echo 1 > a; git add a; git commit -qm a; echo 2 > b; git add b; rm -rf nested\n+ ../outside.txt x\"");
    assert_mentions(&rig.nu("agent undo").stderr, &["commits stay", "staged: a, b", "outside.txt", "nested/.git"]);
}

#[test]
fn an_ignored_file_comes_back_if_a_call_named_it_and_is_in_no_diff() {
    let rig = Rig::scripted();
    for file in ["ignored.env", "ignored.db", "ignored/deep/conf"] {
        rig.write(&format!("work/{file}"), "KEY=1\n");
    }
    rig.write("touch.sh", "echo live >> ignored.db");
    rig.json("agent send helper '$ echo good > a'");
    rig.json("agent send helper \"$ echo broken > ignored.env; sh ../touch.sh\n! ignored/deep/conf more\"");
    assert_eq!(rig.json("[(agent diff) ...(agent changes --long).diff] | str join"), "");
    assert_eq!(rig.json("agent undo | get status"), json!(["held", "restored", "restored"]));
    let now = ["ignored.env", "ignored.db", "ignored/deep/conf", "a"].map(|file| rig.read(&format!("work/{file}")));
    assert_eq!(now, ["KEY=1\n", "KEY=1\nlive\n", "KEY=1\n", "good\n"]);
}

#[test]
fn the_home_folder_is_no_project() {
    let rig = Rig::scripted();
    rig.write("home/.ssh/id", "a private key\n");
    rig.write("home/.profile", "old\n");
    rig.write("home/notes/todo", "old\n");
    rig.json("cd ~; git init -q; agent send helper \"$ echo x > .agent-state\n+ .profile new\"");
    assert_eq!(rig.json("cd ~; agent undo | get path"), json!([".profile"]));
    assert_eq!([rig.read("home/.profile"), rig.read("home/.agent-state")], ["old\n", "x\n"]);
    assert_eq!(rig.json("cd ~/notes; agent send helper '$ echo x > todo'; agent changes | get path"), json!(["todo"]));
    let store = rig.local_root().join(".host/changes-1/helper/git");
    let stored = rig.json(&format!("git -C {store:?} cat-file --batch-all-objects --batch | decode utf-8"));
    assert!(stored.as_str().is_some_and(|blobs| blobs.contains("old") && !blobs.contains("private key")), "{stored}");
}

#[test]
fn a_store_ages_out_though_its_agent_is_never_used_again() {
    let rig = Rig::scripted();
    rig.json("agent spawn helper hi --worktree | agent wait; agent stop");
    let store = rig.local_root().join(".host/changes-1/helper");
    rig.json(&format!(
        "cd {store:?}; rm -f written; glob 'checkouts/*/{{lock,place}}' | each {{ ^touch -d '60 days ago' $in }}"
    ));
    let _host = rig.start_host(&[]);
    wait_until("the checkout is gone", || std::fs::read_dir(store.join("checkouts")).unwrap().count() == 0);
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
    rig.json("agent send helper '$ touch earlier'");
    let code = "agent add direct --acp [(which python3).0.path (agent status).meta.nu_plugin_agent.command.1]; $env.PATH = []; agent send direct hi";
    let outcome = rig.nu(code);
    assert_eq!(outcome.success().trim(), "re: hi");
    assert_mentions(&outcome.stderr, &["can't be undone", "git"]);
    assert_mentions(&rig.error("agent undo"), &["\"hi\"", "was not recorded", "--run"]);
}
