//! Analysis by an agent, on a scripted socket.

use std::sync::Mutex;
use std::sync::mpsc;

use serde_json::json;

use super::{card_after, command_line_becomes, start_over};
use crate::capture::installed::Installed;
use crate::support::{Sandbox, wait_until};

const ANSWER: &str = "The **folder** is missing.\n\n```nu\nmkdir out\n```\n";

fn user_with(settings: &str) -> Installed {
    let user = Installed::within(Sandbox::with_tree(), &format!("$env.config.plugins.agent = {{{settings}}}"));
    user.program("build", "echo run >> runs; echo 'a.c:1:1: error: cannot write out/a.o'; exit 2");
    user
}

fn user_with_one_agent() -> Installed {
    let user = user_with("");
    std::fs::remove_dir_all(user.path("ctx/agent/reviewer.d")).unwrap();
    user
}

#[test]
fn tab_streams_an_analysis_whose_command_becomes_the_fix() {
    let user = user_with("analysis_agent: reviewer, default_agent: coder");
    let (go_on, wait) = mpsc::channel();
    let wait = Mutex::new(wait);
    let server = user.serve("reviewer", move |peer| {
        peer.start();
        peer.delta(&ANSWER[..20]);
        wait.lock().unwrap().recv().unwrap();
        peer.delta(&ANSWER[20..]);
        peer.done("ok");
    });
    let terminal = user.start();
    card_after(&terminal, "build");
    assert!(server.requests("send").is_empty());
    terminal.press("\t");
    terminal.wait_for("\nThe folder");
    go_on.send(()).unwrap();
    assert!(terminal.wait_for_prompt().contains("The folder is missing."));

    let request = &server.requests("send")[0];
    assert_eq!(request["scope"], "temp");
    assert_eq!(request["input"], user.ask(&terminal, "plugin stop agent; agent analyze --dry-run"));
    for part in ["Nushell", "build", "Exit code: 2", "cannot write out/a.o", user.path("work").to_str().unwrap()] {
        assert!(request["input"].as_str().unwrap().contains(part), "{request}");
    }
    terminal.enter("agent fix");
    command_line_becomes(&terminal, "mkdir out");
    assert_eq!(user.failure_of("build")["analysis"].as_str().unwrap().trim(), ANSWER.trim());
    assert_eq!(user.read("work/runs"), "run\n");
    assert!(!user.path("work/out").exists());
}

#[test]
fn the_fix_for_an_unlogged_failure_outlives_the_plugin() {
    let user = user_with_one_agent();
    let _server = user.serve_answer("coder", ANSWER);
    let terminal = user.start();
    card_after(&terminal, " build");
    terminal.press("\r");
    terminal.wait_for_prompt();
    terminal.run("agent analyze");
    terminal.run("plugin stop agent");
    terminal.enter("agent fix");
    command_line_becomes(&terminal, "mkdir out");
    assert!(user.failures().is_empty());
}

#[test]
fn the_key_analyzes_and_keeps_the_line_being_typed() {
    for (setting, name, key) in [("", "Alt-A", "\x1ba"), ("analyze_key: ctrl-g", "Ctrl-G", "\x07")] {
        let user = user_with(&format!("default_agent: coder, {setting}"));
        let _server = user.serve_answer("coder", ANSWER);
        let terminal = user.start();
        assert!(terminal.run("sh -c 'exit 3'").contains(name));
        terminal.press(&format!("half{key}"));
        terminal.wait_for("The folder is missing.");
        command_line_becomes(&terminal, "half");
        start_over(&terminal);
        card_after(&terminal, "build");
        terminal.press(key);
        terminal.wait_for("The folder is missing.");
    }
}

#[test]
fn ctrl_c_cancels_and_leaves_the_next_command_intact() {
    let user = user_with("default_agent: coder, analysis_mode: auto");
    let server = user.serve("coder", |peer| {
        peer.start();
        peer.delta("Partly \n");
        peer.stall();
    });
    let terminal = user.start();
    for (count, line) in [(1, "build"), (2, "agent analyze")] {
        terminal.enter(line);
        terminal.wait_for("Partly");
        terminal.press("\x03");
        terminal.wait_for_prompt();
        wait_until("the run is dropped", || server.requests("hangup").len() == count);
        assert_eq!(user.ask(&terminal, "sleep 50ms; 'slept'"), "slept");
        start_over(&terminal);
    }
    assert_eq!(server.requests("send").len(), 2);
    assert!(server.requests("cancel").is_empty());
    assert_eq!(user.failure_of("build")["analysis"], json!(null));
}

#[test]
fn text_typed_during_an_analysis_is_not_lost() {
    let user = user_with("default_agent: coder, analysis_mode: auto");
    let (go_on, wait) = mpsc::channel();
    let wait = Mutex::new(wait);
    let _server = user.serve("coder", move |peer| {
        peer.start();
        peer.delta("Thinking \n");
        wait.lock().unwrap().recv().unwrap();
        peer.done("ok");
    });
    let terminal = user.start();
    for (typed, result) in [("print half", "nu> print half"), ("6 * 7\r", "\n42\nnu>")] {
        terminal.enter("build");
        terminal.wait_for("Thinking");
        terminal.press(typed);
        go_on.send(()).unwrap();
        terminal.wait(result, |screen| screen.ends_with(result));
        start_over(&terminal);
    }
}

#[test]
fn with_several_agents_it_asks() {
    let user = user_with("");
    let _server = user.serve_answer("reviewer", "From the reviewer.");
    let terminal = user.start();
    card_after(&terminal, "build");
    terminal.press("\t");
    terminal.wait_for("[1] coder [2] reviewer");
    terminal.press("2");
    terminal.wait_for("From the reviewer.");
    assert!(user.error("agent analyze").contains("analysis_agent"));
    assert_eq!(user.json("agent analyze --agent reviewer"), "From the reviewer.");
}

#[test]
fn approvals_are_denied_without_asking() {
    let user = user_with("default_agent: coder, analysis_mode: auto");
    let _server = user.serve("coder", |peer| {
        peer.start();
        peer.frame(json!({"type": "approval_request", "id": "call-1", "name": "shell.exec", "args": ["build"]}));
        let decision = peer.read().unwrap();
        peer.delta(&format!("I was told: {}", decision["decision"].as_str().unwrap()));
        peer.done("ok");
    });
    let terminal = user.start();
    assert!(terminal.run("build").contains("I was told: deny"));
}

#[test]
fn an_agent_that_fails_leaves_a_working_hook() {
    let user = user_with("default_agent: coder, analysis_mode: auto");
    let terminal = user.start();
    assert!(terminal.run("build").contains("socket"));
    let _server = user.serve_answer("coder", "Run this:\n```nu\nif { unclosed\n```\n```nu\ngit push --force\n```");
    assert!(terminal.run("build").contains("Run this"));
    assert!(user.error("agent fix").contains("There is no fix"));
}

#[test]
fn an_id_a_row_or_a_record_can_be_analyzed() {
    let user = user_with_one_agent();
    let server = user.serve("coder", |peer| peer.answer(&format!("You asked: {}", peer.input())));
    for name in ["first", "second"] {
        user.nu(&format!("{{command: {name}, exit_code: 1, not_found: {name}}} | agent hook")).success();
    }
    let cases = [
        ("agent analyze", "second"),
        ("agent analyze 1", "first"),
        ("agent failures | where id == 1 | agent analyze", "first"),
        ("build | complete | agent analyze --session kept", "cannot write out/a.o"),
    ];
    for (code, part) in cases {
        assert!(user.json(code).as_str().unwrap().contains(part), "{code}");
        assert!(user.nu_without_module(code).success().contains(part), "{code}");
    }
    let request = server.requests("send").pop().unwrap();
    assert_eq!(json!([request["session"], request["scope"]]), json!(["kept", "private"]));
    assert!(user.error("agent failures | agent analyze").contains("2 rows were piped in"));
}

#[test]
fn the_help_examples_run() {
    let user = user_with_one_agent();
    let _server = user.serve_answer("coder", ANSWER);
    for command in ["hook", "analyze", "fix", "mode"] {
        let code = format!("(scope commands | where name == 'agent {command}').0.examples.example | to json");
        let examples: Vec<String> = serde_json::from_str(user.nu_without_module(&code).success()).unwrap();
        assert!(!examples.is_empty());
        for example in examples {
            user.nu(&example).success();
        }
    }
}
