//! What a user sees on a real terminal.

use std::io::Write;
use std::sync::{Mutex, mpsc};

use serde_json::json;

use super::{SESSION, assert_has};
use crate::support::Sandbox;

#[test]
fn a_reply_is_rendered_as_it_arrives() {
    let sandbox = Sandbox::with_tree();
    let (go_on, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let _server = sandbox.serve("coder", move |peer| {
        let wait = || gate.lock().unwrap().recv();
        peer.start();
        peer.frame(json!({"type": "reasoning_delta", "text": "private thoughts"}));
        let _ = wait();
        peer.delta("A **bold** wor");
        let _ = wait();
        peer.delta("d\x1b]0;title\x07\x1b[2J.");
        peer.frame(json!({"type": "tool_call", "name": "tsh", "arguments": {"args": ["fs.read", "a\nb"]}}));
        peer.delta("- done");
        peer.done("ok");
    });
    let shell = sandbox.shell();
    shell.enter("agent send coder x");
    shell.wait_for("coder thinking");
    go_on.send(()).unwrap();
    shell.wait_for("A bold wor");
    go_on.send(()).unwrap();
    assert_eq!(shell.wait_for_prompt(), "nu> agent send coder x\nA bold word.\n▸ tsh fs.read a b\n• done\nnu>");
    let screen = shell.snapshot();
    assert!(screen.cell(1, 2).unwrap().bold() && screen.cell(2, 2).unwrap().dim());
    assert!(!shell.received().contains("0;title"));
    go_on.send(()).and_then(|()| go_on.send(())).unwrap();
    assert_has(&shell.run("agent send coder x | str contains '**bold**'"), &["true"]);
}

#[test]
fn stored_markdown_is_rendered_safely() {
    let sandbox = Sandbox::with_tree();
    sandbox.write(&format!("{SESSION}/latest.md"), "# Title\x1b]52;c;AAAA\x07\n");
    let shell = sandbox.shell();
    assert_eq!(shell.run("agent latest coder"), "nu> agent latest coder\nTitle\nnu>");
    assert!(!shell.received().contains("]52;"));
}

#[test]
fn a_narrow_terminal_gets_the_columns_that_matter() {
    let sandbox = Sandbox::with_tree();
    let shell = sandbox.shell();
    assert_has(&shell.run("agent sessions coder"), &["size", "updated", "..."]);
    assert_has(&shell.run("clear; agent children coder"), &["result", "Stopped by the"]);
    shell.resize(40, 200);
    assert_has(&shell.run("clear; agent children coder"), &["parent_session"]);
}

#[test]
fn followed_rows_are_displayed_at_once() {
    let sandbox = Sandbox::with_tree();
    let shell = sandbox.shell();
    shell.enter("agent messages coder --follow --last 1");
    shell.wait_for("8 assistant Whole answer.");
    let mut log = std::fs::File::options().append(true).open(sandbox.path(SESSION).join("messages.jsonl")).unwrap();
    writeln!(log, "{}", json!({"role": "user", "content": "more"})).unwrap();
    shell.wait_for("9 user more");
    shell.press("\x03");
    shell.wait_for_prompt();
}

#[test]
fn names_are_completed() {
    let sandbox = Sandbox::with_tree();
    let shell = sandbox.shell();
    // The first two are wrapped by the module, and the others are the plugin's own.
    for (typed, completed) in [
        ("agent send rev", "agent send reviewer"),
        ("agent messages coder -s st", "agent messages coder -s stopped"),
        ("agent status co", "agent status coder"),
        ("agent status reviewer --session d", "agent status reviewer --session default"),
    ] {
        shell.press(&format!("{typed}\t"));
        shell.wait_for(completed);
        shell.press("\x03");
        shell.wait_for_prompt();
    }
}

#[test]
fn a_chat_has_editing_paste_and_slash_commands() {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| match peer.input() {
        "stall" => {
            peer.start();
            peer.delta("partial");
            peer.stall();
        }
        input => peer.answer(&format!("heard {} lines", input.lines().count())),
    });
    let shell = sandbox.shell();
    let ready =
        |session: &str| shell.wait("the chat's prompt", |screen| screen.ends_with(&format!("coder/{session}>")));
    shell.enter("agent chat coder");
    ready("default");
    shell.press("ac\x1b[Db\r");
    shell.wait_for("heard 1 lines");
    ready("default");
    shell.press("\x1b[200~one\ntwo\x1b[201~\r");
    shell.wait_for("heard 2 lines");
    ready("default");
    shell.press("stall\r");
    shell.wait_for("partial");
    shell.press("\x03");
    shell.wait_for("Interrupted");
    for (line, shown) in [
        ("/messages 1", "Whole answer."),
        ("/help", "/session <name>"),
        ("/nope", "Unknown command"),
        ("/session ..", "not a valid"),
        ("/session other", "coder/other"),
    ] {
        ready("default");
        shell.press(&format!("{line}\r"));
        shell.wait_for(shown);
    }
    ready("other");
    shell.press("/usr/bin/env fails\r");
    crate::support::wait_until("the last prompt is sent", || server.requests("send").len() == 4);
    shell.wait("the reply", |screen| screen.ends_with("heard 1 lines\ncoder/other>"));
    shell.press("\x04");
    shell.wait_for_prompt();
    let sent: Vec<_> = server.requests("send").iter().map(|send| json!([send["session"], send["input"]])).collect();
    assert_eq!(
        json!(sent),
        json!([["default", "abc"], ["default", "one\ntwo"], ["default", "stall"], ["other", "/usr/bin/env fails"]])
    );
    assert_has(&shell.run("111 * 9"), &["999"]);
}

#[test]
fn tool_lines_reach_the_terminal_when_the_reply_goes_elsewhere() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| {
        peer.start();
        peer.frame(json!({"type": "tool_call", "name": "delete", "arguments": {"path": "old.rs"}}));
        peer.delta("gone");
        peer.done("ok");
    });
    let shell = sandbox.shell();
    for line in [
        "let answer = agent send coder x; $answer",
        "agent send coder x | str trim",
        "def f [] { agent send coder x | collect }; f",
    ] {
        assert_eq!(shell.run(&format!("clear; {line}")), "▸ delete old.rs\ngone\nnu>");
    }
    assert_eq!(sandbox.nu("agent send coder x").stderr, "▸ delete old.rs\n");
}
