//! `agent spawn`, `agent wait`, and child rows piped into other commands.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};
use crate::support::{Sandbox, data, wait_until};

const STATUSES: &str = "agent children | get status";

#[test]
fn rows_become_children_and_come_back_in_order_with_their_input() {
    let rig = Rig::chat(&Model::echo());
    let code = "agent send helper first -s main | ignore
        let rows = 1..12 | each {|n| {n: $n, size: ($n * 1kB), when: 2024-01-01T00:00:00Z, note: \"a\\n'b\\\" $(c)\"} }
        let done = $rows | agent spawn helper look | reverse | agent wait
        {
            same: ($done.input == ($rows | reverse))
            statuses: ($done.status | uniq)
            first: ($done | last | get result | str starts-with \"re: look\\n\")
            parent: ($done.parent_session | uniq)
            current: (agent status).session
            typed: (agent children | first | select started duration tokens | values | each { describe })
            talk: ($done | first 2 | agent messages | get role)
        }";
    let talk = ["user", "assistant", "user", "assistant"];
    let expected = json!({"same": true, "statuses": ["done"], "first": true, "parent": ["main"], "current": "main",
        "typed": ["datetime", "duration", "int"], "talk": talk});
    assert_eq!(rig.json(code), expected);
}

#[test]
fn any_input_makes_children_and_no_input_makes_one() {
    let rig = Rig::chat(&Model::echo());
    for (spawn, results) in [
        ("agent spawn helper alone", json!(["re: alone"])),
        ("[a b] | agent spawn helper", json!(["re: a", "re: b"])),
        ("1..2 | agent spawn helper", json!(["re: 1", "re: 2"])),
        ("^echo -n text | agent spawn helper", json!(["re: text"])),
        ("{a: 1} | agent spawn helper", json!(["re: {a: 1}"])),
        ("[] | agent spawn helper none", json!([])),
    ] {
        assert_eq!(rig.json(&format!("{spawn} | agent wait | each {{ get result }}")), results);
    }
}

#[test]
fn they_run_a_few_at_a_time_after_the_shell_has_gone() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    assert_eq!(rig.json("1..5 | agent spawn helper hold --jobs 2 | length"), 5);
    model.wait_for_requests(2);
    let unfinished = json!(["active", "active", "pending", "pending", "pending"]);
    assert_eq!(rig.json("agent wait --timeout 100ms | get status"), unfinished);
    assert_eq!((rig.json(STATUSES), model.requests().len()), (unfinished, 2));
    model.release();
    assert_eq!(rig.json("agent wait; agent children | get status | uniq"), json!(["done"]));
}

#[test]
fn a_typed_result_is_repaired_once_and_one_failure_stops_no_other() {
    let model = Model::start(|exchange| {
        let (prompt, is_repair) = (exchange.request.prompt(), exchange.request.prompt().contains("maybe"));
        match ["fine", "mended", "stubborn"].iter().position(|word| prompt.contains(word)) {
            Some(0) => exchange.say("Here:\n```json\n{\"ok\": true, \"took\": \"2sec\"}\n```"),
            Some(1) if is_repair => exchange.say(r#"{"ok": false, "took": "1min"}"#),
            Some(_) => exchange.say(r#"{"ok": "maybe", "took": "1sec"}"#),
            None => exchange.refuse(401, "", "no entry"),
        }
    });
    let rig = Rig::chat(&model);
    let rows = rig.json(
        "[fine mended stubborn refused] | agent spawn helper --as 'record<ok: bool, took: duration>' | agent wait
        | where result.ok? != true | insert type { $in.result.took? | describe }",
    );
    assert_eq!([&rows[0]["status"], &rows[0]["type"], &rows[1]["status"]], ["done", "duration", "error"]);
    assert_mentions(rows[1]["error"].as_str().unwrap(), &["ok", "bool", "maybe"]);
    assert_mentions(rows[2]["error"].as_str().unwrap(), &["no entry"]);
    assert_eq!((rows[0]["tokens"].as_u64(), model.requests().len()), (Some(20), 6));
    assert!(model.requests()[0].body["response_format"].is_object());
}

#[test]
fn rows_piped_into_cancel_stop_those_children_alone() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.nu("1..4 | agent spawn helper hold --jobs 1").success();
    model.wait_for_requests(1);
    assert_eq!(rig.json("agent children | first 3 | agent cancel | get status | uniq"), json!(["cancelled"]));
    model.release();
    assert_eq!(
        rig.json("agent children | agent wait | get status"),
        json!(["cancelled", "cancelled", "cancelled", "done"])
    );
    assert_eq!(rig.json("agent children | last | agent cancel | get status"), json!(["done"]));
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn the_next_host_fails_the_active_ones_and_runs_the_pending_with_the_key() {
    let model = Model::echo();
    let rig = Rig::chat_with(&model, "--key-env KEY");
    rig.nu("$env.KEY = 'one'; 1..4 | agent spawn helper hold --jobs 2").success();
    model.wait_for_requests(2);
    rig.kill_host();
    model.release();
    assert_mentions(&rig.error("agent wait"), &["$env.KEY is not set"]);
    assert_eq!(
        rig.json("$env.KEY = 'two'; agent children | agent wait | get status"),
        json!(["error", "error", "done", "done"])
    );
    assert_eq!(
        model.requests().iter().map(|request| request.head.contains("Bearer two")).collect::<Vec<_>>(),
        [false, false, true, true]
    );
}

#[test]
fn stop_leaves_no_child_to_start_again() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.nu("1..3 | agent spawn helper hold --jobs 1").success();
    model.wait_for_requests(1);
    rig.kill_host();
    assert_eq!(rig.json("agent stop | get cancelled"), 2);
    assert_eq!((rig.json(STATUSES), model.requests().len()), (json!(["error", "cancelled", "cancelled"]), 1));
}

#[test]
fn children_can_be_filed_under_another_agent() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let code = format!(
        "agent add boss --url {} --model m; agent spawn helper hi --parent boss --session plan | agent wait
        agent children boss -s plan | select agent parent_agent result",
        model.url
    );
    assert_eq!(rig.json(&code), json!([{"agent": "helper", "parent_agent": "boss", "result": "re: hi"}]));
}

#[test]
fn a_bad_spawn_starts_nothing() {
    let rig = Rig::chat(&Model::echo());
    for (code, cause) in [
        ("1.. | agent spawn helper x", "--max-rows"),
        ("1..3 | agent spawn helper x --max-rows 2", "more than 2 rows"),
        ("agent spawn helper", "prompt"),
        ("agent spawn helper x --jobs 0", "1 to 256"),
        ("agent spawn helper x --as 'list<nope>'", "nope"),
        ("agent spawn helper x --parent nobody", "nobody"),
        ("[a ('' | fill -w 60000 -c x | str replace -a x 0123456789abcdefghij)] | agent spawn helper", "1 MiB"),
        ("[{a: 1}] | agent wait", "child"),
    ] {
        assert_mentions(&rig.error(code), &[cause]);
    }
    assert_eq!(rig.json("agent sessions"), json!([]));
}

#[test]
fn waiting_shows_progress_and_ctrl_c_stops_only_the_waiting() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.enter("[quick hold] | agent spawn helper | agent wait");
    terminal.wait_for("1/2");
    terminal.press("\x03");
    assert!(!terminal.wait_for_prompt().contains("1/2"));
    model.release();
    wait_until("both are done", || rig.json(STATUSES) == json!(["done", "done"]));
}

#[test]
fn wait_works_on_the_children_of_cortexfs() {
    let mut sandbox = Sandbox::new();
    assert!(sandbox.command("cp").arg("-r").arg(data("tree")).arg("ctx").status().unwrap().success());
    sandbox.set_env("CTX_ROOT", sandbox.path("work/ctx"));
    let code = "let rows = agent children coder -s default | where status == active
        let folder = 'ctx/home/1000/agent/coder/session/default/context/child/task-active'
        job spawn { sleep 300ms; 'Looks good.' | save -f $'($folder)/result.md'; 'done' | save -f $'($folder)/status' }
        $rows | agent wait | select status input result";
    assert_eq!(sandbox.json(code), json!([{"status": "done", "input": null, "result": "Looks good."}]));
    assert_mentions(&sandbox.error("agent children coder -s default | agent cancel"), &["CortexFS"]);
}
