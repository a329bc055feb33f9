//! Whole screens at 80 columns. After a change that is meant: `INSTA_UPDATE=always scripts/test screens`.

use insta::assert_snapshot;
use regex::Regex;

use crate::host::rig::Rig;
use crate::support::Sandbox;

/// A screen without what differs from run to run.
pub fn steady(sandbox: &Sandbox, screen: &str) -> String {
    let screen = screen.replace(sandbox.path("").to_str().unwrap(), "/sandbox/");
    let screen = Regex::new(r"run-[0-9a-z-]+").unwrap().replace_all(&screen, "run-…");
    Regex::new(r"\d+ seconds ago").unwrap().replace_all(&screen, "just now").into_owned()
}

#[test]
fn the_overview() {
    assert_snapshot!(Sandbox::new().shell().run("agent"));
}

#[test]
fn the_card() {
    let rig = Rig::scripted();
    let shell = rig.shell();
    shell.enter("gti status");
    assert_snapshot!(shell.wait("the card", |screen| screen.contains("Esc skip") && screen.ends_with('╯')));
}

#[test]
fn an_approval_and_its_run() {
    let rig = Rig::scripted();
    let shell = rig.shell();
    shell.enter("agent send '? rm old.txt'");
    assert_snapshot!(steady(&rig, &shell.wait("the question", |screen| screen.ends_with("[y/N]"))));
    shell.press("y");
    assert_snapshot!(steady(&rig, &shell.wait_for_prompt()));
}

#[test]
fn changes_and_their_diff() {
    let rig = Rig::scripted();
    rig.json("agent send \"+ kept.txt ten\\n$ rm old.txt\"");
    let shell = rig.shell();
    shell.run("agent changes | select path status added removed by");
    assert_snapshot!(steady(&rig, &shell.run("agent diff")));
}

#[test]
fn tables() {
    let sandbox = Sandbox::with_tree();
    let shell = sandbox.shell();
    for table in ["list", "messages coder -s default", "children coder -s default", "tools coder"] {
        shell.run("clear");
        assert_snapshot!(table.split(' ').next().unwrap(), steady(&sandbox, &shell.run(&format!("agent {table}"))));
    }
}

#[test]
fn errors() {
    let rig = Rig::scripted();
    let shell = rig.shell();
    shell.resize(60, 80);
    for line in [
        "agent send codr 'fix tests'",
        "agent send 'fix tests' --approve [edti]",
        "agent send 'a b' --as 'list<innt>'",
        "agent undo",
    ] {
        shell.run(line);
    }
    assert_snapshot!(steady(&rig, &shell.screen()));
}
