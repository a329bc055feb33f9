//! The host and the plugin are killed while they read or rewrite a project.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::rig::{Rig, is_running};
use crate::support::wait_until;

const FILES: usize = 1500;
const REWRITE_ALL: &str = "'$ for file in many/*; do echo theirs >> $file; done'";

fn own_text(number: usize) -> String {
    format!("not committed {number}\n").repeat(200)
}

fn project() -> Rig {
    let rig = Rig::scripted();
    for number in 0..FILES {
        rig.write(&format!("work/many/{number:04}"), own_text(number));
    }
    rig
}

/// How many files have the agent's line. Every file must be whole, with or without it.
#[track_caller]
fn rewritten(rig: &Rig) -> usize {
    let added =
        |number| rig.read(&format!("work/many/{number:04}")).strip_prefix(&own_text(number)).unwrap().to_owned();
    let additions: Vec<String> = (0..FILES).map(added).filter(|added| !added.is_empty()).collect();
    assert!(additions.iter().all(|added| added == "theirs\n"));
    additions.len()
}

fn kill_during(rig: &Rig, code: &str, has_begun: impl Fn() -> bool) {
    let pid_file = rig.write("home/plugin", "");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            rig.nu(&format!("agent list | ignore; (plugin list).0.pid | to text | save -f ~/plugin; {code}"))
        });
        let plugin = || std::fs::read_to_string(&pid_file).ok()?.trim().parse::<i32>().ok();
        wait_until("the plugin runs", || plugin().is_some());
        wait_until("the work begins", &has_begun);
        for pid in [plugin(), rig.host_pid()].into_iter().flatten() {
            let _ = kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL);
            wait_until("it is gone", || !is_running(pid));
        }
    });
}

#[test]
fn a_kill_during_a_snapshot_touches_no_file_and_the_next_run_can_be_undone() {
    let rig = project();
    for delay in [0, 20, 60, 150, 400] {
        let _host = rig.start_host(&[]);
        let mut run = rig.send(&format!("r{delay}"), "default", "hi");
        run.until("start");
        std::thread::sleep(Duration::from_millis(delay));
    }
    assert_eq!(rewritten(&rig), 0);
    rig.json(&format!("agent send helper {REWRITE_ALL}"));
    assert_eq!(rewritten(&rig), FILES);
    rig.json("agent undo | length");
    assert_eq!(rewritten(&rig), 0);
}

#[test]
fn a_kill_during_an_undo_leaves_whole_files_and_the_next_undo_finishes() {
    let rig = project();
    rig.json(&format!("agent send helper {REWRITE_ALL}"));
    kill_during(&rig, "agent undo", || rig.read("work/many/0000") == own_text(0));
    assert!((1..FILES).contains(&rewritten(&rig)), "the kill must fall inside the undo");
    rig.json("agent undo | length");
    assert_eq!(rewritten(&rig), 0);
    assert_eq!(rig.json("ls --all many | length"), FILES);
}

#[test]
fn a_kill_during_an_apply_leaves_whole_files_and_the_next_apply_finishes() {
    let rig = project();
    rig.json(&format!("agent spawn helper {REWRITE_ALL} --worktree | agent wait"));
    kill_during(&rig, "agent children | agent apply", || rig.read("work/many/0000") != own_text(0));
    assert!((1..FILES).contains(&rewritten(&rig)), "the kill must fall inside the apply");
    rig.json("agent children | agent apply | length");
    assert_eq!(rewritten(&rig), FILES);
    assert_eq!(rig.json("ls --all many | length"), FILES);
}
