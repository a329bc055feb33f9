use std::fs;

use serde_json::json;

use super::{SESSION, assert_has};
use crate::support::Sandbox;

#[test]
fn tables_have_the_contracts_columns() {
    let sandbox = Sandbox::with_tree();
    for (command, columns) in [
        ("list", "name status model parent"),
        (
            "sessions",
            "agent session current state scope model cwd size created updated title parent source branch native_id",
        ),
        ("messages coder", "seq role text tool run time"),
        ("history coder --long", "seq role text tool run time content"),
        ("messages --all", "agent session seq role text tool run time"),
        ("events coder", "seq type run status text time data"),
        ("pack coder --items", "kind source tokens"),
        ("tools coder --long", "name tier description status shadowed path schema"),
        (
            "children coder -lr",
            "name status agent session task result parent_agent parent_session handoff refs artifacts depth",
        ),
        (
            "runs coder",
            "run status prompt started duration input_tokens output_tokens tool_calls cached_tokens model cost denied cost_source",
        ),
        ("calls coder", "run id tool arguments status result exit_code"),
        ("doctor", "check status detail"),
    ] {
        assert_eq!(sandbox.json(&format!("agent {command} | columns | str join ' '")), columns);
    }
}

#[test]
fn values_are_typed() {
    let sandbox = Sandbox::with_tree();
    let session = sandbox.json("agent sessions coder | first | select session current size updated | update size { into int } | update updated { format date %s }");
    assert_eq!(session, json!({"session": "default", "current": true, "size": 641, "updated": "1798189535"}));
    let status = sandbox.json("agent status coder | select status model session state uid pid parent cwd runtime");
    let expected = json!({"status": "idle", "model": "main", "session": "default", "state": "done", "uid": 1000,
        "pid": null, "parent": "base", "cwd": "/workspace", "runtime": "cortexfs"});
    assert_eq!(status, expected);
}

#[test]
fn the_module_gives_the_same_rows_as_the_plugin() {
    let sandbox = Sandbox::with_tree();
    let line = "{\"role\":\"user\",\"content\":\"é\",\"run\":\"r\",\"ts\":\"2026-01-02T03:04:05.678Z\"}\n";
    sandbox.write(&format!("{SESSION}/messages.jsonl"), line.repeat(3000));
    let code = "[(agent messages --all) (agent tools coder)] | to nuon";
    assert_eq!(sandbox.nu(code).success(), sandbox.nu_without_module(code).success());
    assert_eq!(sandbox.json("agent messages coder | last | get time | describe"), "datetime");
}

#[test]
fn messages_are_filtered_inside_the_plugin() {
    let sandbox = Sandbox::with_tree();
    let seqs = |flags: &str| sandbox.json(&format!("agent messages coder {flags} | get seq"));
    assert_eq!(seqs("--last 2"), json!([7, 8]));
    assert_eq!(seqs("--last 0"), json!([]));
    assert_eq!(seqs("--last 2 --role user"), json!([5, 7]));
    assert_eq!(seqs("--grep 'line \"2\"'"), json!([3]));
    assert_eq!(seqs("--grep '(?i)HELLO' --last 1"), json!([1]));
    assert_eq!(seqs("--grep role"), json!([]));
    let tool = sandbox.json("agent messages coder --role tool | first");
    assert_eq!(
        tool,
        json!({"seq": 3, "role": "tool", "text": "line 1\nline \"2\"\n", "tool": "tsh", "run": null, "time": null})
    );
    assert_eq!(sandbox.json("agent events coder -s denied --type error | get 0.data.tool"), "shell.exec");
}

#[test]
fn the_session_comes_from_the_flag_the_environment_or_the_index() {
    let sandbox = Sandbox::with_tree();
    let code = "[(agent latest reviewer) (with-env {CORTEX_SESSION: stopped} { [(agent latest coder) (agent latest coder -s default)] })]";
    let orphaned = sandbox.read("ctx/home/1000/agent/reviewer/session/orphaned/latest.md");
    assert_eq!(sandbox.json(code), json!([orphaned.trim_end(), ["Working.", "Whole answer."]]));
    assert_has(&sandbox.error("agent messages coder -s nope"), &["no session `nope`", "default, denied, team"]);
}

#[test]
fn the_agent_may_be_left_out() {
    let sandbox = Sandbox::with_tree();
    assert_has(&sandbox.error("agent latest"), &["coder, reviewer", "default_agent"]);
    assert_eq!(sandbox.json("$env.config.plugins.agent = {default_agent: coder}; agent latest"), "Whole answer.");
    fs::remove_dir_all(sandbox.path("ctx/agent/reviewer.d")).unwrap();
    assert_eq!(sandbox.json("agent latest"), "Whole answer.");
    // A removed agent's history stays readable.
    assert_eq!(sandbox.json("agent messages reviewer | length"), 2);
}

#[test]
fn the_environment_is_read_at_each_call() {
    let mut sandbox = Sandbox::with_tree();
    sandbox.write("work/other/agent/solo.d/status", "idle\n");
    assert_eq!(
        sandbox.json("[(agent list).name (with-env {CTX_ROOT: other} { (agent list).name })]"),
        json!([["coder", "reviewer"], ["solo"]])
    );
    assert_has(&sandbox.error("$env.CTX_ROOT = '/no/such'; agent list"), &["no agent tree at /no/such", "CTX_ROOT"]);
    // The runtime stores sessions under the agent's owner, whoever connects.
    sandbox.remove_env("CTX_HOME");
    assert_eq!(sandbox.json("agent sessions coder | length"), 5);
}

#[test]
fn rows_piped_in_select_sessions() {
    let sandbox = Sandbox::with_tree();
    let tools = sandbox.json(
        "agent sessions | where updated > 2020-01-01 | agent messages | where role == tool | select agent session seq",
    );
    assert_eq!(tools, json!([{"agent": "coder", "session": "default", "seq": 3}]));
    assert_eq!(
        sandbox.json("agent children coder | agent messages | get session"),
        json!(["default", "default", "orphaned", "orphaned"])
    );
    assert_eq!(sandbox.json("[] | agent messages coder"), json!([]));
    assert_eq!(sandbox.json("[coder] | each {|name| agent messages $name | length }"), json!([9]));
    assert_eq!(sandbox.json("agent sessions | where session == stopped | agent latest coder"), "Working.");
    assert_has(&sandbox.error("agent sessions | agent latest"), &["7 sessions"]);
    assert_has(&sandbox.error("[{a: 1}] | agent messages"), &["names no session"]);
}

#[test]
fn shared_and_archived_sessions_are_read() {
    let sandbox = Sandbox::with_tree();
    sandbox
        .write("ctx/shared/team/agent/coder/session/s1/messages.jsonl", "{\"role\":\"user\",\"content\":\"ours\"}\n");
    sandbox.write(
        "ctx/home/1000/archived_sessions/coder/old/messages.jsonl",
        "{\"role\":\"user\",\"content\":\"past\"}\n",
    );
    let code = "[(agent messages coder --shared team) (agent sessions --shared team | agent messages)
        (agent messages coder --archived -s old) (agent sessions --archived | agent messages)] | flatten | get text";
    assert_eq!(sandbox.json(code), json!(["ours", "ours", "past", "past"]));
    assert_has(&sandbox.error("agent messages coder --shared nope"), &["Unknown shared space", "team"]);
}

#[test]
fn the_pack_is_the_first_form_that_says_anything() {
    let sandbox = Sandbox::with_tree();
    let pack = || sandbox.json("agent pack coder").as_str().unwrap().to_owned();
    assert_eq!(pack(), sandbox.read(&format!("{SESSION}/context/pack.md")));
    sandbox.write(&format!("{SESSION}/context/pack.md"), "\n");
    assert!(pack().contains("\"kind\": \"recent_messages\""));
    sandbox.write(&format!("{SESSION}/context/pack.json"), r#"{"items":[],"session":"default"}"#);
    assert_eq!(pack(), "The user is checking notes.txt.\n");
}

#[test]
fn tools_are_merged_in_search_order() {
    let sandbox = Sandbox::with_tree();
    sandbox.write("ctx/tool/not-executable", "");
    std::os::unix::fs::symlink("greet", sandbox.path("ctx/tool/link")).unwrap();
    let tools = |setup: &str| {
        sandbox.json(&format!("{setup}; agent tools coder | each {{ $'($in.tier):($in.name):($in.shadowed)' }}"))
    };
    assert_eq!(
        tools("null"),
        json!(["system:fs.read:false", "system:greet:false", "user:greet:true", "user:word.count:false"])
    );
    let user_first = json!(["user:greet:false", "user:word.count:false", "system:fs.read:false", "system:greet:true"]);
    assert_eq!(tools("$env.CTX_PATH = $':($env.CTX_HOME)/tool:/missing'"), user_first);
    assert_eq!(tools("$env.CTX_PATH = [$'($env.CTX_HOME)/tool']"), user_first);
}

#[test]
fn recursive_children_survive_a_cycle() {
    let sandbox = Sandbox::with_tree();
    for (file, value) in [("agent", "coder"), ("session", "default"), ("status", "pending")] {
        sandbox.write(&format!("ctx/home/1000/agent/reviewer/session/default/context/child/back/{file}"), value);
    }
    sandbox.write(&format!("{SESSION}/context/child/task-pending/agent"), "../../..");
    let rows = sandbox.json("agent children coder --recursive | each { $'($in.depth) ($in.name)' }");
    assert_eq!(
        rows,
        json!(["0 task-active", "1 back", "0 task-cancelled", "0 task-done", "0 task-error", "0 task-pending"])
    );
    let done = sandbox.json("agent children coder --long | where status == done | first | update artifacts { path basename } | select result artifacts refs.0.id");
    assert_eq!(
        done,
        json!({"result": "No problems found.\n\nChecked 2 files.", "artifacts": ["notes.txt"], "refs.0.id": "ref-1"})
    );
}

#[test]
fn following_gives_each_new_row_once() {
    let sandbox = Sandbox::with_tree();
    // Each row that arrives causes the next write, so nothing depends on timing.
    let code = format!(
        r#"cd ../{SESSION}
        agent messages coder --follow --last 1 | each {{|row|
            if $row.seq == 8 {{ '{{"role":"user","content":"one"}}' + "\n" + '{{"role":"user","con' | save -a messages.jsonl }}
            if $row.seq == 9 {{ 'tent":"two"}}' + "\n" | save -a messages.jsonl }}
            $row.text
        }} | first 3"#
    );
    assert_eq!(sandbox.json(&code), json!(["Whole answer.", "one", "two"]));
    let code = format!(
        "cd ../{SESSION}/context/child/task-pending
        agent children coder --follow | where name == task-pending | each {{|row|
            match $row.status {{ pending => {{ 'active' | save -f status }}, active => {{ 'ok' | save -f result.md; 'done' | save -f status }} }}
            [$row.status $row.result]
        }} | first 3"
    );
    assert_eq!(sandbox.json(&code), json!([["pending", null], ["active", null], ["done", "ok"]]));
}

#[test]
fn following_all_takes_up_new_sessions() {
    let sandbox = Sandbox::with_tree();
    let code = r#"cd $'($env.CTX_HOME)/agent/reviewer/session'
        agent messages reviewer --all --follow | each {|row|
            if not ('fresh' | path exists) { mkdir fresh; "{\"content\":\"new\"}\n" | save fresh/messages.jsonl }; $row
        } | where session == fresh | first | get text"#;
    assert_eq!(sandbox.json(code), "new");
}

#[test]
fn runs_and_calls_give_null_for_what_was_not_recorded() {
    let sandbox = Sandbox::with_tree();
    let run = json!({"run": "run-7", "status": "ok", "prompt": "tool", "started": null, "duration": null,
        "input_tokens": null, "output_tokens": null, "tool_calls": 1, "cached_tokens": null, "model": null, "cost": null, "denied": 0, "cost_source": null});
    assert_eq!(sandbox.json("agent runs coder | get 1"), run);
    assert_eq!(
        sandbox.json("[stopped failed] | each {|s| agent runs coder -s $s } | flatten | get status"),
        json!(["cancelled", null])
    );
    let calls = sandbox.json("agent calls --all | select tool arguments status");
    assert_eq!(
        calls,
        json!([{"tool": "tsh", "arguments": null, "status": "ok"}, {"tool": "shell.exec", "arguments": null, "status": "denied"}])
    );
}

#[test]
fn runs_and_calls_join_what_was_recorded() {
    let sandbox = Sandbox::with_tree();
    let events = [
        json!({"type": "start", "run": "a", "ts": "2026-01-01T00:00:00Z"}),
        json!({"type": "tool_call", "run": "a", "id": "1", "name": "sh", "arguments": {"command": "ls"}}),
        json!({"type": "tool_call", "run": "a", "id": "2", "name": "edit"}),
        json!({"type": "message", "run": "a", "role": "tool", "content": [{"type": "tool_result", "tool_call_id": "1", "content": "no", "is_error": true}]}),
        json!({"type": "usage", "run": "a", "input_tokens": 3, "output_tokens": 4}),
        json!({"type": "usage", "run": "a", "input_tokens": 10, "output_tokens": 20}),
        json!({"type": "done", "run": "a", "status": "ok", "ts": "2026-01-01T00:00:02Z"}),
    ];
    sandbox.write(&format!("{SESSION}/events.jsonl"), events.map(|event| format!("{event}\n")).concat());
    sandbox.write(&format!("{SESSION}/messages.jsonl"), r#"{"role":"user","content":"go","run":"a"}"#);
    assert_eq!(
        sandbox.json("agent runs coder | first | reject started cached_tokens model cost denied cost_source | values"),
        json!(["a", "ok", "go", 2_000_000_000, 13, 24, 2])
    );
    let calls = json!([["a", "1", "sh", {"command": "ls"}, "error", "no"], ["a", "2", "edit", null, null, null]]);
    assert_eq!(sandbox.json("agent calls coder | reject exit_code | each { values }"), calls);
}

#[test]
fn doctor_tells_what_is_wrong() {
    let sandbox = Sandbox::with_tree();
    let _server = sandbox.serve_answer("coder", "");
    let code = "$env.config.plugins.agent = {default_agnet: x}; agent doctor | where check =~ '^(agent |settings)' | each { $'($in.check) ($in.status)' }";
    assert_eq!(sandbox.json(code), json!(["settings warning", "agent coder ok", "agent reviewer error"]));
}
