//! Turns against a scripted socket, with no Nushell.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Approvals, SessionChoice, Turn, TurnRequest, ask_typed};
use crate::abi::{Name, Scope};
use crate::app::fake_caller::FakeCaller;
use crate::app::{Caller, Given};
use crate::shape::Shape;

/// An agent that answers each send with the next list of frames. After a request for approval, it says the decision.
struct ScriptedAgent {
    caller: FakeCaller,
    requests: Receiver<Value>,
    _folder: TempDir,
}

impl ScriptedAgent {
    fn new(replies: Vec<Vec<Value>>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join("ctx/agent")).unwrap();
        let listener = UnixListener::bind(folder.path().join("ctx/agent/coder.sock")).unwrap();
        let (record, requests) = mpsc::channel();
        std::thread::spawn(move || {
            for (frames, stream) in replies.into_iter().zip(listener.incoming().flatten()) {
                let mut lines = BufReader::new(&stream).lines();
                let mut read = || serde_json::from_str::<Value>(&lines.next()?.ok()?).ok();
                let _ = record.send(read().unwrap());
                for frame in frames {
                    let _ = writeln!(&stream, "{frame}");
                    if frame["type"] == "approval_request" {
                        let _ = writeln!(&stream, "{}", delta(read().unwrap()["decision"].as_str().unwrap()));
                    } else if frame["type"] == "stall" {
                        read();
                    }
                }
            }
        });
        Self { caller: FakeCaller::in_folder(folder.path()), requests, _folder: folder }
    }

    fn turn(&self, request: TurnRequest) -> Turn {
        Turn::with_agent(&self.caller, None, request).unwrap()
    }
}

fn delta(text: &str) -> Value {
    json!({"type": "delta", "text": text})
}

fn done() -> Value {
    json!({"type": "done", "status": "ok"})
}

fn asks() -> Value {
    json!({"type": "approval_request", "run": "r", "id": "c", "name": "shell", "args": ["ls"]})
}

#[test]
fn a_request_becomes_a_send() {
    let agent = ScriptedAgent::new(vec![vec![delta("a"), delta("b"), done()]]);
    let turn = agent.turn(TurnRequest {
        session: SessionChoice::Named(Name::new("work").unwrap()),
        scope: Scope::Temp,
        cwd: Some(Given::unplaced("/a/b/../c".into())),
        ..TurnRequest::default()
    });
    assert_eq!(turn.send(&agent.caller, "hi").unwrap().collect().unwrap(), "ab");
    let sent = agent.requests.recv().unwrap();
    assert_eq!(
        json!([sent["session"], sent["scope"], sent["cwd"], sent["input"]]),
        json!(["work", "temp", "/a/c", "hi"])
    );
    assert!(sent.get("ext").is_none());
}

#[test]
fn approvals_follow_what_was_allowed_ahead() {
    let listed = |tool: &str| Approvals {
        list: Some(crate::app::Given::unplaced(vec![tool.into()])),
        ask: true,
        ..Approvals::default()
    };
    for (approvals, decision) in [
        (Approvals::default(), "deny"),
        (Approvals { all: true, ..Approvals::default() }, "allow_once"),
        (listed("shell"), "allow_once"),
        (listed("other"), "deny"),
    ] {
        let agent = ScriptedAgent::new(vec![vec![asks(), done()]]);
        let turn = agent.turn(TurnRequest { approvals, ..TurnRequest::default() });
        assert_eq!(turn.send(&agent.caller, "x").unwrap().collect().unwrap(), decision);
    }
}

#[test]
fn a_failure_keeps_the_partial_answer() {
    let agent = ScriptedAgent::new(vec![vec![delta("half"), json!({"type": "stall"})]]);
    let turn = agent.turn(TurnRequest { timeout: Some(Duration::from_millis(500)), ..TurnRequest::default() });
    let mut reply = turn.send(&agent.caller, "x").unwrap();
    while reply.text().is_empty() {
        reply.next_frame(&mut crate::app::sink::Unattended).unwrap();
    }
    let error = reply.collect().unwrap_err();
    assert!(error.what.contains("Timed out") && error.next_step.ends_with("so far:\nhalf"), "{error:?}");
}

#[test]
fn an_interrupt_ends_the_reply() {
    let agent = ScriptedAgent::new(vec![vec![json!({"type": "stall"})]]);
    let mut reply = agent.turn(TurnRequest::default()).send(&agent.caller, "x").unwrap();
    agent.caller.interrupt();
    assert!(reply.collect().unwrap_err().is_interrupt);
}

#[test]
fn a_repair_turn_is_allowed_nothing() {
    let agent = ScriptedAgent::new(vec![vec![asks(), done()], vec![asks(), done()]]);
    let turn = agent
        .turn(TurnRequest { approvals: Approvals { all: true, ..Approvals::default() }, ..TurnRequest::default() });
    let shape = Given::unplaced(Shape::parse("int").ok().unwrap());
    let error = ask_typed(&agent.caller, turn, &shape, "count").err().unwrap();
    assert!(error.what.contains("deny"), "{error:?}");
}
