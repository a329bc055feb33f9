//! Starting, stopping, replacing and losing the host.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::SystemTime;

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions, is_running, outline, text};
use crate::support::{Outcome, PLUGIN, Sandbox, wait_until};

#[test]
fn shells_that_start_it_at_once_get_one_host() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    assert_eq!(rig.host_pid(), None);
    std::thread::scope(|scope| {
        for shell in 0..4 {
            let rig = &rig;
            scope.spawn(move || assert_eq!(rig.json(&format!("agent send helper {shell}x")), format!("re: {shell}x")));
        }
    });
    // Only one host could have queued them all, each behind the ones before.
    assert_eq!(model.requests()[3].messages().len(), 7);
    let second = Outcome::of(rig.command(PLUGIN).arg("host"));
    assert_eq!(second.code, Some(3));
    assert_mentions(&second.stderr, &["already serves", "agent stop"]);
}

#[test]
fn it_exits_when_idle_but_not_during_a_run() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let mut host = rig.start_host(&["--idle", "2"]);
    rig.send("r1", "default", "hold").until("delta");
    // A host that was started later, and has nothing to do, shows that the idle time is over.
    let other = Rig::chat(&model);
    let mut idle = other.start_host(&["--idle", "2"]);
    wait_until("the idle host exits", || idle.0.try_wait().unwrap().is_some());
    model.release();
    wait_until("the host exits", || host.0.try_wait().unwrap().is_some());
    assert!(!rig.local_root().join("agent/helper.sock").exists());
    assert_eq!(rig.json("agent messages | get text"), json!(["hold", "re: hold"]));
    assert_eq!(rig.host_pid(), None);
}

#[test]
fn a_newer_binary_replaces_an_older_host_once_it_is_idle() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let older = rig.path("bin/older");
    Outcome::of(rig.command("cp").arg(PLUGIN).arg(&older)).success();
    std::fs::File::open(&older).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    let _host = rig.start_host_with(rig.command(&older).arg("host"));
    let (old, mut held) = (rig.host_pid(), rig.send("r1", "busy", "hold"));
    held.until("delta");
    rig.nu("agent send helper hi --new").success();
    assert_eq!(rig.host_pid(), old);
    model.release();
    assert_eq!(text(&held.rest()), "hold");
    assert_eq!(rig.json("agent send helper again"), "re: again");
    assert_ne!(rig.host_pid(), old);
}

#[test]
fn stop_ends_one_agent_or_the_whole_host() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let add = format!("agent add other --url {} --model tiny", model.url);
    rig.nu(&format!("agent send helper hold --detach; {add}; agent send other hold --detach")).success();
    let (pid, states) = (rig.host_pid().unwrap(), || rig.json("agent sessions | sort-by agent | get state"));
    assert_eq!(rig.json("agent stop other | get cancelled"), 1);
    assert_eq!(states(), json!(["active", "cancelled"]));
    assert_eq!(rig.json("agent stop | get cancelled"), 1);
    assert_eq!(states(), json!(["cancelled", "cancelled"]));
    wait_until("the host exits", || !is_running(pid));
    assert_eq!(rig.json("agent stop | get cancelled"), 0);
    assert_eq!(rig.host_pid(), None);
}

#[test]
fn after_a_crash_broken_runs_are_errors_and_the_session_goes_on() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.nu("agent send helper safe; agent send helper hold --detach; agent send helper queued --detach").success();
    model.wait_for_requests(2);
    rig.kill_host();
    let mut log = std::fs::File::options().append(true).open(rig.stored("default/messages.jsonl")).unwrap();
    log.write_all(br#"{"role":"assis"#).unwrap();
    rig.nu("agent send helper elsewhere --session other").success();
    assert_eq!(rig.value("default/state"), "error");
    assert_eq!(outline(&rig.records("default/events.jsonl")[4..]), "start error error start error error");
    assert_eq!(
        rig.json("agent send helper next -s default | ignore; agent messages --strict | get text"),
        json!(["safe", "re: safe", "hold", "queued", "next", "re: next"])
    );
}

#[test]
fn a_long_home_works_and_everything_in_it_is_private() {
    fn check(path: &Path) {
        let mode = path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!(mode, if path.is_dir() { 0o700 } else { 0o600 }, "{}", path.display());
        path.read_dir().into_iter().flatten().for_each(|entry| check(&entry.unwrap().path()));
    }
    let (model, mut sandbox) = (Model::echo(), Sandbox::new());
    let data = sandbox.path(&"long".repeat(50));
    sandbox.set_env("XDG_DATA_HOME", &data);
    sandbox.set_env("CTX_ROOT", data.join("nu_plugin_agent/ctx"));
    let name = "a".repeat(64);
    let code = format!(
        "agent add {name} --url {} --model m; agent spawn {name} x | agent wait; agent send {name} hi",
        model.url
    );
    assert_eq!(sandbox.json(&code), "re: hi");
    check(&data.join("nu_plugin_agent"));
}

#[test]
fn the_host_keeps_nothing_of_the_shell_and_leaves_with_its_root() {
    let rig = Rig::chat(&Model::echo());
    rig.nu("$env.SECRET = 'hunter2'; agent send helper hi").success();
    let pid = rig.host_pid().unwrap();
    let with_environment = rig.nu(&format!("^ps eww -p {pid}"));
    assert!(
        with_environment.success().contains(" host ")
            && with_environment.stdout.matches('=').count() == 1
            && with_environment.stdout.contains(" HOME="),
        "{with_environment:?}"
    );
    drop(rig);
    wait_until("the host exits", || !is_running(pid));
}

#[test]
fn ctrl_c_and_a_killed_shell_each_cancel_a_run() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.enter("agent send helper hold");
    terminal.wait_for("re:");
    terminal.press("\x03");
    terminal.wait_for_prompt();
    wait_until("the run is cancelled", || rig.value("default/state") == "cancelled");
    terminal.enter("agent send helper 'hold on'");
    model.wait_for_requests(2);
    drop(terminal);
    wait_until("the run is cancelled", || rig.json("agent runs | get status") == json!(["cancelled", "cancelled"]));
}
