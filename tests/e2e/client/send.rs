use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use super::assert_has;
use crate::support::{Sandbox, Server, data};

/// What the real runtime wrote on a recording's first connection.
fn recorded(case: &str) -> String {
    let recording = std::fs::read_to_string(data(&format!("wire/{case}.jsonl"))).unwrap();
    let steps = recording.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    steps.filter(|step| step["conn"] == 1).filter_map(|step| Some(step["recv"].as_str()?.to_owned())).collect()
}

/// Replays the recording that the prompt's first word, or the session, names.
fn replaying() -> (Sandbox, Server) {
    let sandbox = Sandbox::with_tree();
    let server = sandbox.serve("coder", |peer| {
        let case = peer.input().split_whitespace().next().or(peer.request["session"].as_str()).unwrap();
        peer.write(recorded(case));
    });
    (sandbox, server)
}

#[test]
fn recorded_replies_give_the_exact_answer_once() {
    let (sandbox, _server) = replaying();
    for (case, answer) in [
        ("send-ok", "Hello, world."),
        ("send-debug", "Hello, world."),
        ("send-deltas-and-message", "Same text."),
        ("send-message-only", "Whole answer."),
        ("send-message-string-content", "String content."),
        ("send-reasoning", "Answer."),
        ("send-tool-call", "Reading. It has two lines."),
        ("send-two-dones", "One. Two."),
        ("send-control-chars", "a\x1b[31mred\x1b[0m\rb"),
        ("send-unicode", "你好 🦀 she said \"hi\" C:\\new\\table é😀\ntab\there\n"),
        ("stock-agent-echo", "hi \"there\""),
    ] {
        assert_eq!(sandbox.json(&format!("agent send coder {case}")), answer, "{case}");
    }
    assert_eq!(sandbox.nu("agent send coder send-ok").success().trim_end(), "Hello, world.");
    assert_eq!(sandbox.nu_without_module("agent send coder send-ok | str uppercase").success(), "HELLO, WORLD.\n");
}

#[test]
fn recorded_failures_are_errors_that_try_catches() {
    let (sandbox, server) = replaying();
    for (case, words) in [
        ("send-agent-error", "model is \"down\" (EHOSTDOWN)"),
        ("send-partial-then-error", "stream broke (EIO)"),
        ("send-agent-crash", "About to cr"),
        ("send-no-done", "no `done`"),
        ("send-agent-no-output", "no `done`"),
        ("send-agent-garbage", "did not start"),
        ("send-nul-in-reply", "NUL"),
        ("send-too-large", "too long"),
        ("peer-denied", "It admits uid 1000"),
    ] {
        assert_has(&sandbox.error(&format!("agent send coder {case}")), &[words]);
    }
    for form in ["", "--raw", "--events", "| ignore", "| str length"] {
        assert_eq!(
            sandbox.json(&format!("try {{ agent send coder send-agent-error {form}; 'missed' }} catch {{ 'caught' }}")),
            "caught",
            "{form}"
        );
    }
    assert_has(&sandbox.nu("agent send coder send-partial-then-error | ^cat").stderr, &["stream broke"]);
    assert_eq!(sandbox.nu("agent send coder send-agent-error").code, Some(1));
    assert_eq!(server.requests("cancel"), [] as [Value; 0]);
}

#[test]
fn events_and_raw_pass_every_frame() {
    let (sandbox, _server) = replaying();
    let types = json!(["start", "delta", "tool_call", "message", "delta", "done"]);
    assert_eq!(sandbox.json("agent send coder send-tool-call --events | get type"), types);
    assert_eq!(sandbox.json("agent send coder send-tool-call --raw"), recorded("send-tool-call"));
    assert_eq!(sandbox.json("$env.CORTEX_RAW_EVENTS = '1'; agent send coder send-ok"), recorded("send-ok"));
    assert_eq!(
        sandbox.json("$env.CORTEX_RAW_EVENTS = '1'; agent send coder send-tool-call --events | get type"),
        types
    );
    assert_has(&sandbox.error("agent send coder x --raw --events"), &["can't be used together"]);
}

#[test]
fn resume_replays_past_failures_as_rows() {
    let (sandbox, server) = replaying();
    assert_eq!(sandbox.json("agent resume coder -s resume | where type == done | get run"), json!(["r1", "r2", "r3"]));
    assert_eq!(
        sandbox.json("agent resume coder -s send-agent-error --after r0 | get status"),
        json!([null, null, "error"])
    );
    assert_eq!(server.requests("resume")[1], json!({"op": "resume", "session": "send-agent-error", "after": "r0"}));
    assert_has(&sandbox.error("agent resume coder -s resume-missing-session"), &["does not exist", "agent events"]);
}

#[test]
fn the_request_carries_the_flags_and_their_defaults() {
    let sandbox = Sandbox::with_tree();
    let (coder, reviewer) = (sandbox.serve_answer("coder", ""), sandbox.serve_answer("reviewer", ""));
    sandbox.write("ctx/agent/reviewer.d/cwd", "\n");
    sandbox.nu("agent send coder a; agent send coder b -s s1 --scope temp --cwd /x; agent send coder c --new; agent send reviewer d").success();
    let sent = coder.requests("send");
    assert_eq!(
        sent[0],
        json!({"op": "send", "id": sent[0]["id"], "session": "default", "scope": "private", "cwd": "/workspace", "input": "a"})
    );
    assert_eq!([&sent[1]["session"], &sent[1]["scope"], &sent[1]["cwd"]], ["s1", "temp", "/x"]);
    assert!(sent[0]["id"] != sent[1]["id"] && sent[2]["session"] != "default");
    let sent = &reviewer.requests("send")[0];
    assert_eq!([&sent["session"], &sent["cwd"]], ["orphaned", sandbox.path("work").to_str().unwrap()]);
}

#[test]
fn piped_input_joins_the_prompt() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| {
        let prompt = peer.input().to_owned();
        peer.answer(&prompt);
    });
    for (code, prompt) in [
        ("^echo diff | agent send coder review", "review\n\ndiff\n"),
        ("'only' | agent send coder", "only"),
        ("'' | agent send coder review", "review"),
        ("[[a b]; [1 2kb]] | each {} | agent send coder sum", "sum\n\n[[a, b]; [1, 2000b]]"),
        ("{a: '$(x)'} | agent send coder", "{a: \"$(x)\"}"),
    ] {
        assert_eq!(sandbox.json(code), prompt);
    }
    assert_eq!(
        sandbox.json("\"a\\n\\nb\" | agent chat coder"),
        json!([{"prompt": "a", "reply": "a"}, {"prompt": "b", "reply": "b"}])
    );
}

#[test]
fn a_table_can_be_sent_from_inside_another_commands_arguments() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve_answer("coder", "b");
    assert_eq!(sandbox.nu_without_module("print a ([1] | agent send coder | collect)").success(), "a\nb\n");
}

#[test]
fn what_cannot_be_sent_is_refused_before_connecting() {
    let (sandbox, server) = replaying();
    for (code, words) in [
        ("agent send coder", "no prompt"),
        ("^yes | agent send coder", "1 MiB"),
        ("'' | fill -w 600000 -c '\"' | agent send coder", "1 MiB"),
        ("0x[ff 00] | agent send coder", "not UTF-8"),
        ("agent send coder (char nul)", "NUL"),
        ("agent send coder x --scope open", "private, shared or temp"),
        ("agent send coder x --cwd a/b", "absolute"),
        ("agent send coder x --new -s a", "together"),
        ("agent send coder x --detach", "local host"),
        ("$env.CORTEX_SOCKET_TIMEOUT = 'soon'; agent send coder x", "not a time"),
        ("agent chat coder", "needs a terminal"),
    ] {
        assert_has(&sandbox.error(code), &[words]);
    }
    assert!(server.requests("send").is_empty());
    let code = "'' | fill -w 140000 -c x | agent send coder send-input-131072-bytes";
    assert_has(&sandbox.error(code), &["131,071", "Send less"]);
}

#[test]
fn missing_and_dead_sockets_are_told_apart() {
    let sandbox = Sandbox::with_tree();
    assert_has(&sandbox.error("agent send coder x"), &["has no socket", "ctx agent start coder"]);
    drop(UnixListener::bind(sandbox.path("ctx/agent/coder.sock")).unwrap());
    assert_has(&sandbox.error("agent send coder x"), &["is not running", "Nothing is listening"]);
    sandbox.write("ctx/agent/reviewer.sock", "");
    assert_has(&sandbox.error("agent send reviewer x"), &["is not a socket"]);
}

#[test]
fn a_socket_under_a_long_path_is_reached() {
    let mut sandbox = Sandbox::with_tree();
    let _server = sandbox.serve_answer("coder", "far");
    let far = sandbox.path(&"long".repeat(40));
    std::fs::rename(sandbox.path("ctx"), &far).unwrap();
    sandbox.set_env("CTX_ROOT", far);
    assert_eq!(sandbox.json("agent send coder x"), "far");
}

#[test]
fn a_broken_server_gives_an_error_that_names_the_cause() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| {
        peer.start();
        match peer.input() {
            "cut" => peer.write("{\"type\":\"delta\",\"te"),
            "junk" => peer.write("<html>\n"),
            "deep" => peer.write(format!("{{\"a\":{}\n", "[".repeat(9999))),
            "flood" => while peer.try_write([b'x'; 65536]) {},
            "cancelled" => peer.done("cancelled"),
            _ => peer.stall(),
        }
    });
    for (code, words) in [
        ("agent send coder cut", "middle of a frame"),
        ("agent send coder junk", "not a JSON object"),
        ("agent send coder deep", "not a JSON object"),
        ("agent send coder flood", "16 MiB"),
        ("agent send coder cancelled", "was cancelled"),
        ("agent send coder stall --timeout 100ms", "sent nothing for 100ms"),
        ("$env.CORTEX_SOCKET_TIMEOUT = '0.1'; agent send coder stall", "sent nothing for 100ms"),
    ] {
        assert_has(&sandbox.error(code), &[words]);
    }
}

#[test]
fn a_recoverable_error_and_unknown_frames_do_not_end_the_run() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve("coder", |peer| {
        peer.write("{\"type\":\"future\"}\r\n\n{\"type\":\"error\",\"code\":\"EAGAIN\",\"recoverable\":true}\n");
        peer.answer("fine");
    });
    assert_eq!(sandbox.json("agent send coder x"), "fine");
}
