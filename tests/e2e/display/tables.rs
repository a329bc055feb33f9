use serde_json::json;

use super::shell_with;
use crate::host::rig::{Model, Rig};
use crate::support::{Sandbox, data};

const LOGS: &str = "ctx/home/1000/agent/coder/session/default";

/// Checks that the one table on the screen is whole and no row is tall, and gives its headings.
#[track_caller]
fn headings(screen: &str, width: u16) -> Vec<String> {
    let rows: Vec<&str> = screen.lines().filter(|line| line.starts_with('│')).collect();
    assert!(rows.len() > 1 && rows.iter().all(|line| line.ends_with('│')), "at {width}:\n{screen}");
    let cells = |line: &str| line.split('│').map(|cell| cell.trim().to_owned()).collect::<Vec<_>>();
    let mut height = 0;
    for line in &rows[1..] {
        height = if cells(line)[1].is_empty() { height + 1 } else { 1 };
        assert!(height <= 3, "a tall row at {width}:\n{screen}");
    }
    let headings: Vec<String> = cells(rows[0]).into_iter().filter(|cell| !["", "#"].contains(&cell.as_str())).collect();
    assert!(!headings.contains(&"...".to_owned()), "Nushell had to cut it at {width}:\n{screen}");
    headings
}

fn add_a_bulky_call(sandbox: &Sandbox) {
    let arguments =
        json!({"description": "Run it all", "command": "cargo test --workspace", "env": {"A": "b\n".repeat(99)}});
    let output = "error[E0308]: mismatched types in src/parser/expression.rs\n".repeat(200);
    let result = json!([{"type": "tool_result", "tool_call_id": "c9", "content": output}]);
    let call = json!({"type": "tool_call", "run": "r9", "id": "c9", "name": "execute", "arguments": arguments});
    let message = json!({"type": "message", "run": "r9", "role": "tool", "name": "execute", "content": result});
    for (log, lines) in [("events", format!("{call}\n{message}\n")), ("messages", format!("{message}\n"))] {
        let path = format!("{LOGS}/{log}.jsonl");
        sandbox.write(&path, sandbox.read(&path) + &lines);
    }
}

#[test]
fn tables_fit_and_lead_with_what_matters_at_any_width() {
    let sandbox = Sandbox::with_tree();
    add_a_bulky_call(&sandbox);
    let log = std::fs::read(data("failures/log-v1.jsonl")).unwrap();
    sandbox.write("home/.local/state/nu_plugin_agent/failures.jsonl", log);
    let shell = shell_with(&sandbox, "alias calls = agent calls coder");
    let cases: [(&str, &[&str], &[&str]); 8] = [
        ("calls", &["arguments", "status"], &["cargo test", "--workspace"]),
        ("calls | where tool == execute", &["arguments", "status"], &["--workspace"]),
        ("agent messages coder | last 3", &["role", "tool", "text"], &["execute", "error[E0308]:"]),
        ("agent failures | last 4", &["reason", "fix"], &[]),
        ("agent children coder | sort-by status", &["status", "result"], &["Stopped by"]),
        ("agent sessions | sort-by size", &["agent", "session"], &["reviewer"]),
        ("agent runs coder | last 3", &["status", "prompt"], &[]),
        ("agent events coder | last 5", &["type", "text"], &["tool_call"]),
    ];
    for width in [60, 80, 120, 200] {
        shell.resize(60, width);
        for (line, columns, words) in cases {
            let screen = shell.run(&format!("clear; {line}"));
            let headings = headings(&screen, width);
            let leads = |column: &&str| headings.iter().take(4).any(|heading| heading == column);
            assert!(columns.iter().all(leads) && words.iter().all(|word| screen.contains(word)), "{line}:\n{screen}");
        }
    }
}

#[test]
fn values_stay_whole_and_picked_columns_stay_as_picked() {
    let sandbox = Sandbox::with_tree();
    add_a_bulky_call(&sandbox);
    let shell = shell_with(&sandbox, "");
    assert!(
        shell.run("let calls = agent calls coder; $calls | last | get result | lines | length").contains("\n200\n")
    );
    assert_eq!(headings(&shell.run("clear; agent calls coder | select id tool"), 80), ["id", "tool"]);
    let screen = shell.run("clear; agent sessions coder | insert mine 12345");
    assert!(headings(&screen, 80).contains(&"mine".to_owned()), "{screen}");
    assert!(shell.run("clear; agent calls coder | where tool == none").contains("empty list"));
}

#[test]
fn a_childs_input_and_result_are_spelled_out() {
    let model = Model::start(|exchange| exchange.say(r#"{"why": "unwraps"}"#));
    let rig = Rig::chat(&model);
    let shell = shell_with(&rig, "");
    let line =
        "[{file: a.rs}] | agent spawn helper Review --as 'record<why: string>' | agent wait | where status == done";
    let screen = shell.run(line);
    assert!(screen.contains("file: a.rs") && screen.contains("why: unwraps"), "{screen}");
}
