//! Whose a change is, when the user or another agent writes during a run.

use std::time::Duration;

use serde_json::{Value, json};

use super::rig::{Rig, assert_mentions};
use crate::support::wait_until;

/// A person's write is this far from the agent's. It is part of the scene, and no wait for anything.
const APART: Duration = Duration::from_millis(500);

impl Rig {
    fn start(&self, agent: &str, prompt: &str) {
        self.json(&format!("agent send {agent} r#'{prompt}'# --detach --approve-all"));
    }

    /// Does this while the agent stands at `~ ../gate`, and lets it go on.
    fn at_gate(&self, gate: &str, act: impl FnOnce()) {
        wait_until("the agent is at the gate", || self.path(&format!("{gate}.reached")).exists());
        std::thread::sleep(APART);
        act();
        std::thread::sleep(APART);
        self.write(gate, "");
    }

    fn append(&self, file: &str, text: &str) {
        self.write(file, self.read(file) + text);
    }

    fn authors(&self) -> Value {
        self.json("agent runs --all | agent wait; agent changes | each { $'($in.path) ($in.by)' }")
    }
}

#[test]
fn what_the_user_writes_between_calls_is_held_until_it_is_forced() {
    let rig = Rig::scripted();
    rig.json("agent send helper '$ touch earlier'");
    rig.start("helper", "+ kept.txt agent\n~ ../gate\n$ touch $(echo ma)de\n! early.txt agent");
    rig.at_gate("gate", || {
        rig.append("work/old.txt", "mine\n");
        rig.write("work/mine.py", "mine\n");
    });
    assert_eq!(
        rig.authors(),
        json!(["early.txt edit", "kept.txt edit", "made command", "mine.py unknown", "old.txt unknown"])
    );
    assert_mentions(&rig.shell().run("agent show --last 1"), &["made +0 -0 Changed meanwhile, by an unknown author"]);

    assert_eq!(rig.json("agent changes | where by == unknown | agent undo | get status"), json!(["held", "held"]));
    let outcome = rig.nu("agent undo | get status | to nuon");
    assert_eq!(outcome.success().trim(), "[removed, restored, removed]");
    assert_eq!(rig.json("git status --porcelain"), " M old.txt\n?? earlier\n?? mine.py");

    rig.json("agent redo; agent redo");
    assert_mentions(&rig.nu("agent undo").stderr, &["held 2 files", "mine.py, old.txt", "--force"]);
    assert_eq!(rig.json("agent undo --force | get path"), json!(["mine.py", "old.txt"]));
    assert_eq!(rig.json("git status --porcelain"), "?? earlier");
    rig.json("agent redo");
    assert_eq!(rig.read("work/mine.py"), "mine\n");
}

#[test]
fn on_a_terminal_an_undo_asks_about_what_it_would_hold() {
    let rig = Rig::scripted();
    rig.start("helper", "+ kept.txt agent\n~ ../gate");
    rig.at_gate("gate", || drop(rig.write("work/mine.py", "mine\n")));
    rig.authors();
    let shell = rig.shell();
    for (key, status) in [("\x03", "Nothing was done"), ("n", "held"), ("y", "removed")] {
        shell.enter("clear; try { agent redo | ignore }; agent undo");
        shell.wait("the question", |screen| {
            screen.contains("mine.py (added): it changed outside") && screen.ends_with("[y/N]")
        });
        shell.press(key);
        assert_mentions(&shell.wait_for_prompt(), &[status]);
        assert_eq!(rig.path("work/mine.py").exists(), key != "y");
    }
}

#[test]
fn the_users_edit_to_a_file_that_the_agent_edits_too_is_kept() {
    let rig = Rig::scripted();
    rig.start("helper", "+ old.txt agent\n~ ../gate\n+ kept.txt agent");
    rig.at_gate("gate", || ["work/old.txt", "work/kept.txt"].iter().for_each(|file| rig.append(file, "mine\n")));
    assert_eq!(rig.authors(), json!(["kept.txt unknown", "kept.txt edit", "old.txt unknown"]));
    rig.nu("agent diff | git apply --reverse --check").success();
    rig.json("agent undo");
    assert!(rig.read("work/kept.txt").ends_with("9\nmine\n"));
    assert_eq!(rig.read("work/old.txt"), "old\nagent\nmine\n");
    rig.json("agent undo --force");
    assert_eq!(rig.json("git status --porcelain"), "");
}

#[test]
fn a_long_or_background_command_owns_only_what_it_names() {
    let rig = Rig::scripted();
    rig.start(
        "helper",
        "$ touch ../gate.reached; sleep 5.1; echo x > named\n& sleep 0.5; touch $(echo la)te ../late\n~ ../late",
    );
    rig.at_gate("gate", || drop(rig.write("work/mine.py", "mine\n")));
    assert_eq!(rig.authors(), json!(["late unknown", "mine.py unknown", "named command"]));
    assert_mentions(&rig.json("agent undo | get reason").to_string(), &["background", "long command"]);
}

#[test]
fn a_call_counts_from_its_approval() {
    let rig = Rig::scripted();
    let shell = rig.shell();
    shell.enter("agent send helper '? echo agent >> old.txt'");
    shell.wait_for("Allow?");
    rig.append("work/old.txt", "mine\n");
    rig.write("work/mine.py", "mine\n");
    shell.press("y");
    shell.wait_for_prompt();
    rig.json("agent undo");
    assert_eq!([rig.read("work/old.txt"), rig.read("work/mine.py")], ["old\nmine\n", "mine\n"]);
}

#[test]
fn agents_in_one_folder_each_have_their_own_changes() {
    let rig = Rig::scripted();
    rig.json("agent add other --acp (agent status).meta.nu_plugin_agent.command");
    rig.start("helper", "~ ../first\n$ sed -i s/1/one/ kept.txt; touch $(echo a)1\n~ ../last");
    rig.start("other", "~ ../second\n+ kept.txt other\n+ b other\n~ ../last");
    rig.at_gate("first", || ());
    // A file that both write at the same time has no sure author.
    wait_until("the command has ended", || rig.json("agent calls helper | get status") == json!(["ok"]));
    rig.at_gate("second", || ());
    rig.at_gate("last", || ());
    rig.authors();
    assert_eq!(rig.json("agent changes helper | get path"), json!(["a1", "kept.txt"]));
    assert_eq!(rig.json("agent undo other | get status"), json!(["removed", "restored"]));
    assert_eq!(rig.read("work/kept.txt"), "one\n2\n3\n4\n5\n6\n7\n8\n9\n");
}

#[test]
fn after_a_crash_the_users_edits_are_held_and_the_old_text_is_kept() {
    let rig = Rig::scripted();
    rig.start("helper", "$ echo damage > kept.txt; touch made\n~ ../gate");
    rig.at_gate("gate", || rig.kill_host());
    rig.append("work/kept.txt", "mine\n");
    std::fs::remove_file(rig.path("work/old.txt")).unwrap();
    assert_eq!(rig.json("agent undo | get status"), json!(["held", "removed", "held"]));
    rig.json("agent undo --force");
    assert_eq!(rig.json("git status --porcelain"), "");
}
