use serde_json::json;

use super::assert_has;
use crate::support::{Outcome, Peer, Sandbox, Server, Terminal};

fn request(peer: &mut Peer) {
    peer.start();
    peer.frame(json!({"type": "approval_request", "id": "c1", "name": "shell", "args": ["rm", "a b\r\x1b[Kls"]}));
}

fn asking() -> (Sandbox, Server) {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| {
        request(peer);
        if let Some(reply) = peer.read() {
            peer.delta(&format!("got {}", reply["decision"].as_str().unwrap()));
            peer.done("ok");
        }
    });
    (sandbox, server)
}

#[test]
fn flags_answer_ahead_and_no_terminal_denies() {
    let (sandbox, server) = asking();
    for (flags, answer) in [
        ("--approve [shell]", "got allow_once"),
        ("--approve-all", "got allow_once"),
        ("--approve [other]", "got deny"),
    ] {
        assert_eq!(sandbox.json(&format!("agent send coder x {flags}")), answer);
    }
    let run = &server.requests("send")[0]["id"];
    assert_eq!(
        server.requests("approve")[0],
        json!({"op": "approve", "run": run, "id": "c1", "decision": "allow_once"})
    );
    let Outcome { stdout, stderr, .. } = sandbox.nu("agent send coder x");
    assert_has(&(stdout + &stderr), &["got deny", "--approve [shell]"]);
}

#[test]
fn the_terminal_is_asked_even_when_the_reply_is_piped() {
    let (sandbox, _server) = asking();
    let shell = sandbox.shell();
    for (line, key, answer) in
        [("agent send coder x", "\r", "got deny"), ("agent send coder x | str uppercase", "y", "GOT ALLOW_ONCE")]
    {
        shell.enter(&format!("clear; {line}"));
        let screen = shell.wait("the question", |screen| screen.ends_with("Allow? [y/N]"));
        assert_has(&screen, &["coder asks to use shell", r#"rm "a b\r\u{1b}[Kls""#]);
        shell.press(key);
        shell.wait_for(answer);
        shell.wait_for_prompt();
    }
}

#[test]
fn a_script_on_a_terminal_is_asked_and_goes_on() {
    let (sandbox, _server) = asking();
    let mut command = sandbox.nu_command();
    command.args(["-c", "agent send coder x | print; print ' and on'"]);
    let mut terminal = Terminal::spawn(command, 24, 80);
    terminal.wait_for("Allow?");
    terminal.press("y");
    terminal.wait_for("and on");
    assert!(terminal.wait_for_exit().success());
}

#[test]
fn pasted_text_approves_nothing_and_ctrl_c_ends_the_run() {
    let (sandbox, server) = asking();
    let shell = sandbox.shell();
    shell.enter("for _ in 1..2 { try { agent send coder x } }");
    shell.wait_for("Allow?");
    shell.press("yes yes");
    shell.wait_until_read();
    shell.press("\x03");
    shell.wait_for_prompt();
    assert!(server.requests("approve").iter().all(|reply| reply["decision"] == "deny"));
    assert_has(&shell.run("agent send coder x --approve-all"), &["got allow_once"]);
}

#[test]
fn the_question_goes_when_the_agent_stops_waiting() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| {
        request(peer);
        peer.frame(json!({"type": "approval_result", "id": "c1", "decision": "deny"}));
        peer.delta("moved on");
        peer.done("ok");
    });
    assert_has(&sandbox.shell().run("agent send coder x"), &["stopped waiting", "moved on"]);
    assert!(server.requests("approve").is_empty());
}

#[test]
fn sends_side_by_side_ask_in_turn() {
    let (sandbox, _server) = asking();
    let shell = sandbox.shell();
    shell.enter("[a b] | par-each --threads 2 { agent send coder | collect } | uniq | str uppercase");
    for asked in 1..=2 {
        shell.wait("a question", |screen| screen.matches("Allow?").count() == asked && screen.ends_with("[y/N]"));
        shell.press("y");
    }
    let screen = shell.wait_for_prompt();
    assert!(screen.contains("GOT ALLOW_ONCE") && !screen.contains("GOT DENY"), "{screen}");
}

#[test]
fn a_background_job_never_takes_the_terminal() {
    let (sandbox, _server) = asking();
    let screen = sandbox.shell().run("job spawn { agent send coder x --approve [] | job send 0 }; job recv");
    assert_has(&screen, &["got deny"]);
}
