//! Forms of Claude Code's history that the recorded samples lack.

use serde_json::{Value, json};

use crate::host::rig::assert_mentions;
use crate::support::Sandbox;

pub const MODEL: &str = "claude-sonnet-4-5";

pub fn claude_user() -> Sandbox {
    let user = Sandbox::new();
    user.nu("agent add claude").success();
    user
}

pub fn said(text: &str) -> Value {
    json!({"type": "user", "message": {"role": "user", "content": text}})
}

pub fn answered(id: &str, block: Value, usage: Value) -> Value {
    let message = json!({"id": id, "role": "assistant", "model": MODEL, "content": [block], "usage": usage});
    json!({"type": "assistant", "requestId": format!("req_{id}"), "message": message})
}

pub fn replied(id: &str, input: i64) -> Value {
    answered(id, json!({"type": "text", "text": "done"}), json!({"input_tokens": input, "output_tokens": 0}))
}

pub fn with(mut line: Value, fields: Value) -> Value {
    line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    line
}

/// `file` is under `projects`. Each line gets what it lacks of the usual fields.
pub fn store(user: &Sandbox, file: &str, lines: &[Value]) {
    let line = |(at, line): (usize, &Value)| {
        let usual = json!({"cwd": "/work/app", "version": "2.1.42", "timestamp": format!("2026-03-01T12:00:{at:02}Z")});
        let has_uuid = line["type"] != "queue-operation";
        let usual =
            if has_uuid { with(usual, json!({"uuid": format!("{file}-{at}").replace('/', "")})) } else { usual };
        format!("{}\n", with(usual, line.clone()))
    };
    user.write(&format!("home/.claude/projects/{file}.jsonl"), String::from_iter(lines.iter().enumerate().map(line)));
}

fn queue(operation: &str, content: Option<&str>) -> Value {
    json!({"type": "queue-operation", "operation": operation, "content": content})
}

#[test]
fn all_that_was_typed_is_a_message_once_and_what_the_program_said_is_none() {
    let user = claude_user();
    let command =
        |name: &str| said(&format!("<command-name>/{name}</command-name>\n<command-args>the parser</command-args>"));
    let attached = |text| json!({"type": "attachment", "attachment": {"type": "queued_command", "prompt": text}});
    let lines = [
        command("model"),
        said("<local-command-stdout>Set</local-command-stdout>"),
        command("review"),
        with(said("Review this: the parser"), json!({"isMeta": true})),
        queue("enqueue", Some("and the lexer")),
        queue("enqueue", Some("<task-notification>x</task-notification>")),
        queue("enqueue", Some("next turn")),
        queue("remove", None),
        queue("remove", None),
        replied("a", 1),
        queue("dequeue", None),
        said("next turn"),
        queue("enqueue", Some("taken back")),
        queue("popAll", Some("taken back")),
        queue("enqueue", Some("in both forms")),
        queue("remove", None),
        attached("in both forms"),
        replied("b", 1),
        said("Operation stopped by hook: not now"),
    ];
    store(&user, "p/s", &lines);
    assert_eq!(
        user.json("agent messages --role user | get text"),
        json!(["/review the parser", "and the lexer", "next turn", "in both forms"])
    );
    assert_eq!(user.json("agent sessions | get title"), json!(["/review the parser"]));
    assert_eq!(user.json("agent messages --grep '/review the' | length"), 1);
    assert_eq!(user.json("agent events --type notice | get text"), json!(["Operation stopped by hook: not now"]));
}

#[test]
fn an_advisor_and_sub_agents_with_no_file_count_once_and_have_their_calls() {
    let user = claude_user();
    let call = |id: &str, tool: &str, input: i64| {
        answered(id, json!({"type": "tool_use", "id": id, "name": tool, "input": {}}), json!({"input_tokens": input}))
    };
    let progress = |agent: &str, line: Value| json!({"type": "progress", "data": {"type": "agent_progress", "agentId": agent, "prompt": "look", "message": line}});
    let advised = json!({"input_tokens": 1, "iterations": [
        {"type": "message", "input_tokens": 1},
        {"type": "advisor_message", "model": "claude-opus-4-5", "input_tokens": 100_000},
    ]});
    let text = json!({"type": "text", "text": "done"});
    let lines = [
        said("go"),
        progress("unfiled", call("u", "Grep", 10)),
        progress("unfiled", call("u", "Glob", 10)),
        progress("filed", call("f", "Read", 100)),
        with(said("old task"), json!({"isSidechain": true, "uuid": "old"})),
        with(call("o", "LS", 1000), json!({"isSidechain": true, "parentUuid": "old"})),
        answered("m", text.clone(), advised.clone()),
        answered("m", text, advised),
    ];
    store(&user, "p/s", &lines);
    store(&user, "p/s/subagents/agent-filed", &[said("look"), call("f", "Read", 100)]);
    let by_session = json!({"filed": 100, "old": 1000, "s": 100_001, "unfiled": 10});
    for table in ["agent runs --all", "agent usage --by session"] {
        assert_eq!(user.json(&format!("{table} | select session input_tokens | transpose -rd")), by_session);
    }
    assert_eq!(user.json("agent usage --by model | get cost"), json!([0.5, 0.003333]));
    assert_eq!(
        user.json("agent children --session s | agent calls | each { $'($in.session) ($in.tool)' } | sort"),
        json!(["filed Read", "old LS", "unfiled Glob", "unfiled Grep"])
    );
    assert_eq!(user.json("agent messages --session s --role user | get text"), json!(["go"]));
}

#[test]
fn a_session_that_moved_is_whole_and_is_where_it_is_now() {
    let user = claude_user();
    let at = |cwd: &str, line| with(line, json!({"cwd": cwd}));
    let worktree = "/work/app/.claude/worktrees/try";
    store(&user, "-work-app/stubbed", &[said("a"), at(&format!("{worktree}/src"), replied("a", 1))]);
    store(&user, "-work-app--claude-worktrees-try/stubbed", &[json!({"type": "custom-title", "customTitle": "Named"})]);
    store(&user, "-work-app/split", &[said("b"), replied("b", 1)]);
    store(&user, "-work-new/split", &[at("/work/new", said("c")), at("/work/new", replied("c", 1))]);
    store(&user, "-work-app/stayed", &[said("d"), at("/work/app/src", replied("d", 1))]);
    assert_eq!(
        user.json("agent sessions | sort-by session | each { [$in.title $in.cwd ($in | agent runs | length)] }"),
        json!([["b", "/work/new", 2], ["d", "/work/app", 1], ["Named", worktree, 1]])
    );
}

#[test]
fn an_edit_is_shown_by_its_file() {
    let user = claude_user();
    let input = json!({"replace_all": false, "file_path": "/work/app/src/calc.py", "old_string": "a - b", "new_string": "a + b"});
    let result =
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "e", "content": "ok"}]}});
    let edit = answered("a", json!({"type": "tool_use", "id": "e", "name": "Edit", "input": input}), json!({}));
    store(&user, "p/s", &[said("mend it"), edit, result]);
    assert_mentions(&user.shell().run("agent show --session s"), &["▸ Edit src/calc.py ✓"]);
}
