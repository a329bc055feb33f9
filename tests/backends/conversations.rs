//! Steering, questions, plans and forks, with the makers' own agents.

use serde_json::json;

use crate::coding_agent::CodingAgent;
use crate::rig::assert_mentions;
use crate::support::wait_until;

const UNTIL_ASKED: &str = "while (agent inbox | is-empty) { sleep 50ms }";

fn a_message_reaches_the_run_or_the_next_turn(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script("slow", json!([{"run": "touch begun; until [ -e go ]; do sleep 0.1; done"}, {"say": "Waited."}]));
    agent.script("turn", json!([{"say": "Turned."}]));
    agent.nu("agent send '@@slow@@ now' --detach --approve-all").success();
    wait_until("the command runs", || agent.path("work/begun").exists());
    let run = agent.json("agent send '@@turn@@ instead' --steer");
    agent.write("work/go", "");
    assert_mentions(agent.json(&format!("({run} | agent wait).0.result")).as_str().unwrap(), &["Turned."]);
    assert_eq!(agent.json("agent runs | length"), if preset == "gemini" { 2 } else { 1 });
}

fn a_fork_and_a_follow_up_to_a_closed_child_know_the_past(preset: &str) {
    let agent = CodingAgent::add(preset);
    let first = agent.json("agent send 'remember PINEAPPLE'; agent sessions | first");
    agent.nu("agent send 'only in the COPY' --fork").success();
    assert!(agent.last_request().contains("PINEAPPLE"));
    assert_eq!(agent.last_request().contains("earlier_turns"), preset == "gemini");
    agent.nu(&format!("agent send 'and back' --session {}", first["session"])).success();
    assert!(!agent.last_request().contains("COPY") && first["native_id"].is_string());
    assert_eq!(agent.json("agent runs --all | length"), 3);
    agent.nu("let child = agent spawn (agent list).0.name 'remember MANGO' | agent wait; agent send 'go on' --session $child.0.session").success();
    assert!(agent.last_request().contains("MANGO") && !agent.last_request().contains("earlier_turns"));
}

fn a_question_is_answered_from_the_inbox(preset: &str) {
    let agent = CodingAgent::add(preset);
    let options =
        json!([{"label": "Postgres", "description": "A server"}, {"label": "SQLite", "description": "A file"}]);
    let mut question = json!({"question": "Which database?", "header": "Database", "options": options});
    let (tool, flags) = if preset == "claude" {
        ("AskUserQuestion", "")
    } else {
        ("request_user_input", "--options {collaboration_mode: plan}")
    };
    if preset == "claude" {
        question["multiSelect"] = false.into()
    } else {
        question["id"] = "db".into()
    }
    agent.script("ask", json!([{"tool": tool, "input": {"questions": [question]}}, {"say": "Thanks."}]));
    agent.nu(&format!("agent add {preset} --force --system 'Speak of KIWI'")).success();
    let asked = agent.json(&format!(
        "agent send '@@ask@@ me' --detach {flags}; {UNTIL_ASKED}; agent inbox | first | [$in.question $in.choices]"
    ));
    assert_eq!(asked, json!(["Which database?", ["Postgres", "SQLite"]]));
    agent.nu("agent inbox | agent answer DuckDB; agent runs | agent wait").success();
    assert_mentions(&agent.last_request(), &["DuckDB", "KIWI"]);
}

fn rows_are_asked_alone_with_no_tools_and_a_short_prompt(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script("default", json!([{"say": "bug"}]));
    assert_eq!(
        agent.json("1..6 | each { $'ROW($in)' } | agent insert kind 'Which?' --as 'enum<bug, idea>' | get kind | uniq"),
        json!(["bug"])
    );
    let requests: Vec<String> = agent.requests().into_iter().filter(|request| request.contains("ROW")).collect();
    let sizes = Vec::from_iter(requests.iter().map(|request| (request.matches("ROW").count(), request.len())));
    assert!(sizes.len() == 6 && sizes.iter().all(|(rows, bytes)| *rows == 1 && *bytes < 8000), "{sizes:?}");
    let tools = &serde_json::from_str::<serde_json::Value>(&requests[0]).unwrap()["body"]["tools"];
    // Codex always offers its patch tool, which is then refused.
    assert!(preset == "codex" || !tools.to_string().contains("\"name\""), "{:.1500}", tools.to_string());
    assert_eq!(agent.json("agent runs --all | get input_tokens"), json!([6 * 20504]));
}

#[test]
fn an_approved_plan_leaves_claude_asking() {
    let agent = CodingAgent::add("claude");
    agent.script(
        "plan",
        json!([{"tool": "ExitPlanMode", "input": {"plan": "# Mend add"}}, agent.mend_step(), {"say": "Done."}]),
    );
    let next = format!("{UNTIL_ASKED}; agent inbox | first");
    assert_eq!(
        agent.json(&format!("agent send '@@plan@@ it' --detach --options {{mode: plan}}; {next}"))["question"],
        "# Mend add"
    );
    assert_eq!(agent.json(&format!("agent inbox | agent answer yes; {next}"))["tool"], "edit");
}

crate::on_each!([claude codex gemini]: a_message_reaches_the_run_or_the_next_turn, a_fork_and_a_follow_up_to_a_closed_child_know_the_past);
crate::on_each!([claude codex gemini qwen opencode]: rows_are_asked_alone_with_no_tools_and_a_short_prompt);
crate::on_each!([claude codex]: a_question_is_answered_from_the_inbox);
