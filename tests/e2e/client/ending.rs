//! Ending a run early, and never sending a cancel that would damage a session.

use serde_json::json;

use super::{SESSION, assert_has};
use crate::support::{Peer, Sandbox, wait_until};

fn one_line_then_silence(peer: &mut Peer) {
    peer.frame(json!({"type": "start", "id": "minted"}));
    peer.delta("first line\n");
    peer.stall();
}

#[test]
fn a_consumer_that_stops_early_ends_the_run() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", one_line_then_silence);
    let shell = sandbox.shell();
    assert_has(&shell.run("agent send coder x --stream | lines | first | str uppercase"), &["FIRST LINE"]);
    wait_until("the run is cancelled", || {
        !server.requests("cancel").is_empty() && !server.requests("hangup").is_empty()
    });
    assert_eq!(server.requests("cancel")[0]["id"], server.requests("send")[0]["id"]);
}

#[test]
fn a_cancel_that_could_go_astray_is_not_sent() {
    let sandbox = Sandbox::with_tree();
    let coder = sandbox.serve("coder", one_line_then_silence);
    let serial = sandbox.serve_all("reviewer", |peer| {
        if peer.request["op"] == "send" { one_line_then_silence(peer) } else { peer.stall() }
    });
    for (send, reason) in [
        ("coder x --scope temp", "temp run"),
        ("coder x -s team", "would mark the current session"),
        ("reviewer x", "no other request"),
    ] {
        let outcome = sandbox.nu(&format!("agent send {send} --events | first | get type"));
        assert_eq!(outcome.success(), "start\n");
        assert_has(&outcome.stderr, &["may still be running", reason]);
    }
    assert!(coder.requests("cancel").is_empty() && serial.requests("cancel").is_empty());
}

#[test]
fn a_run_that_has_finished_is_not_cancelled() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve_answer("coder", "a\nb\n");
    let outcome = sandbox.nu("agent send coder x --events | first | get type");
    assert_eq!((outcome.success(), outcome.stderr.as_str()), ("start\n", ""));
    assert!(server.requests("cancel").is_empty());
}

#[test]
fn ctrl_c_ends_the_run_and_the_next_send_works() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| {
        if peer.input() == "next" { peer.answer("all well") } else { one_line_then_silence(peer) }
    });
    let shell = sandbox.shell();
    for (round, line) in
        ["agent send coder x", "let answer = agent send coder x", "agent send coder x --events"].into_iter().enumerate()
    {
        shell.enter(line);
        wait_until("the prompt is sent", || server.requests("send").len() > round);
        shell.press("\x03");
        shell.wait_for_prompt();
        wait_until("the run is cancelled", || server.requests("cancel").len() > round);
    }
    assert_has(&shell.run("agent send coder next"), &["all well"]);
}

#[test]
fn ctrl_c_ends_a_follow() {
    let sandbox = Sandbox::with_tree();
    let shell = sandbox.shell();
    shell.enter("agent messages coder --follow | each { print $in.text }");
    shell.wait_for("Whole answer.");
    shell.press("\x03");
    shell.wait_for_prompt();
    assert_has(&shell.run("agent messages coder | length | $in * 111"), &["999"]);
}

#[test]
fn cancel_sends_only_for_a_live_run_in_the_current_session() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", Peer::stall);
    let outcome = sandbox.nu("agent cancel coder | to nuon");
    assert_eq!(outcome.success(), "{run: null, status: not_running}\n");
    assert_has(&outcome.stderr, &["nothing running"]);

    sandbox.write(&format!("{SESSION}/state"), "active\n");
    sandbox.write(&format!("{SESSION}/events.jsonl"), "{\"type\":\"start\",\"id\":\"r1\",\"run\":\"r1\"}\n");
    let _run = std::os::unix::net::UnixStream::connect(sandbox.path("ctx/agent/coder.sock")).unwrap();
    assert_eq!(sandbox.json("agent cancel coder run-6"), json!({"run": "run-6", "status": "not_running"}));
    for elsewhere in ["-s failed", "run-1"] {
        assert_has(
            &sandbox.error(&format!("agent cancel coder {elsewhere}")),
            &["would mark the current session `default`"],
        );
    }
    assert!(server.requests("cancel").is_empty());

    assert_eq!(sandbox.json("agent cancel coder"), json!({"run": "r1", "status": "cancelled"}));
    assert_eq!(server.requests("cancel"), [json!({"op": "cancel", "id": "r1"})]);
}
