//! The same jobs on each maker's agent.

use serde_json::json;

use crate::coding_agent::CodingAgent;
use crate::rig::assert_mentions;
use crate::support::Outcome;

fn fixes_a_test_with_one_approval_given_and_one_denied(preset: &str) {
    let agent = CodingAgent::add(preset);
    let read = json!({"say": "Looking.", "read": agent.path("work/calc.sh")});
    agent.script("default", json!([read, agent.mend_step(), {"run": "rm test.sh"}, {"say": "Fixed add."}]));
    let shell = agent.shell();
    shell.enter("agent send \"fix tests\"");
    for (shown, key) in [("40 +add() {", "y"), ("  rm test.sh", "n")] {
        shell.wait(shown, |screen| screen.contains(shown) && screen.ends_with("Allow? [y/N]"));
        shell.press(key);
    }
    // A denial ends the turn of the others.
    let ending = json!({"claude": "Fixed add.", "gemini": "Fixed add.", "codex": "was denied"});
    shell.wait_for(ending[preset].as_str().unwrap_or("modified calc.sh"));
    assert_eq!(Outcome::of(agent.command("sh").arg("test.sh")).code, Some(0));
    assert_eq!(agent.json("agent runs | agent wait; agent calls | get status"), json!(["ok", "ok", "denied"]));
    assert_mentions(&agent.json("agent calls | get arguments").to_string(), &["calc.sh", "rm test.sh"]);
    assert_eq!(agent.json("agent changes | get path"), json!(["calc.sh"]));
    assert_mentions(&shell.screen(), &["allowed edit calc.sh", &format!("in {}", agent.path("work").display())]);
}

fn gives_true_results_and_goes_on_after_a_restart(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script("test", json!([{"run": "sh test.sh"}, {"say": "It fails."}]));
    agent.script("again", json!([{"say": "Still here."}]));
    agent.script("fail", json!([{"fail": 400}]));
    assert_eq!(agent.json("agent send 'plum @@test@@' --approve [execute]"), "It fails.");
    let call = agent.json("agent calls | first");
    assert_eq!((&call["status"], &call["exit_code"]), (&json!("error"), &json!(3)), "{call}");
    assert_mentions(call["result"].as_str().unwrap(), &["add is wrong"]);
    assert_eq!(agent.json("agent send 'and @@again@@'"), "Still here.");
    assert_eq!(
        agent.json(
            "agent stop; agent send 'later @@again@@' --events | where type in [delta notice] | get text | str join"
        ),
        "Still here."
    );
    assert_mentions(&agent.last_request(), &["plum", "add is wrong"]);
    let tokens = json!([[41008, 40000, 20], [20504, 20000, 10], [20504, 20000, 10]]);
    assert_eq!(agent.json("agent events --type usage | each {|it| [$it.data.input_tokens $it.data.cached_tokens $it.data.output_tokens] }"), tokens);
    assert_eq!(
        agent.json("agent runs --all | select input_tokens cached_tokens output_tokens | each { values }"),
        tokens
    );
    assert_eq!(agent.json("agent runs | all { $in.model != null }"), true);
    assert_eq!(
        agent.json("agent sessions | select title source"),
        json!([{"title": "plum @@test@@", "source": "local"}])
    );
    assert_mentions(&agent.error("agent send 'count @@fail@@' --as int"), &["the scripted model says no"]);
    assert_eq!(agent.json("agent latest"), "Still here.");
}

fn its_own_history_is_read_and_goes_on(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script("test", json!([{"run": "sh test.sh"}, {"say": "It fails."}]));
    agent.script("again", json!([{"say": "Still here."}]));
    agent.json("agent send 'plum @@test@@' --approve-all");
    // That leaves only what the program itself wrote.
    agent.nu(&format!("agent rm {preset} --purge; agent add {preset}")).success();
    let session = agent.json("agent sessions | first");
    assert_eq!((&session["source"], &session["cwd"]), (&json!(preset), &json!(agent.path("work"))));
    assert_eq!(
        agent.json("[(agent messages --role user).text (agent calls).exit_code (agent runs).input_tokens]"),
        json!([["plum @@test@@"], [3], [41008]])
    );
    assert_eq!(
        agent.json(&format!("cd ..; agent send {preset} 'more @@again@@' --session {}", session["session"])),
        "Still here."
    );
    assert_mentions(&agent.last_request(), &["plum"]);
    let both = agent.json("agent stop; [(agent sessions | length) (agent messages --all --role user).text]");
    assert_eq!(both, json!([1, ["plum @@test@@", "more @@again@@"]]));
}

fn undo_takes_its_work_and_leaves_what_another_process_wrote(preset: &str) {
    let unasking = json!({"claude": "acceptEdits", "codex": "agent-full-access", "gemini": "yolo"});
    for flags in ["--approve-all".to_owned(), format!("--approve-all --options {{mode: {}}}", unasking[preset])] {
        let agent = CodingAgent::add(preset);
        let mut steps = vec![
            json!({"read": agent.path("work/calc.sh")}),
            agent.mend_step(),
            json!({"after": agent.path("first"), "unasked": flags.contains("mode"), "run": "printf made.%s txt | xargs touch"}),
            json!({"write": agent.path("work/new.txt"), "text": "x\n"}),
            json!({"after": agent.path("last"), "say": "Done."}),
        ];
        if preset != "codex" {
            steps.insert(4, json!({"start": "sleep 1; printf late.%s txt | xargs touch; sleep 60"}));
        }
        agent.script("work", steps.into());
        agent.json(&format!("agent send 'go @@work@@' --detach {flags}"));
        for (gate, file) in [("first", "notes.txt"), ("last", "mine.py")] {
            crate::support::wait_until("the model is asked", || agent.path(&format!("{gate}.reached")).exists());
            // Well apart from the calls on both sides, as a person's edit is.
            agent.json(&format!("sleep 1500ms; \"mine\\n\" | save --append {file}; sleep 500ms; touch ../{gate}"));
        }
        let authors = agent
            .json("agent runs | agent wait; agent changes | where path != late.txt | each { $'($in.path) ($in.by)' }");
        assert_eq!(
            authors,
            json!(["calc.sh edit", "made.txt command", "mine.py unknown", "new.txt edit", "notes.txt unknown"]),
            "{flags}"
        );
        let reasons = agent.json("agent undo | where path == late.txt | get reason").to_string();
        assert_eq!(reasons.contains("background"), preset != "codex", "{reasons}");
        assert_eq!(agent.json("rm -f late.txt; git status --porcelain"), " M notes.txt\n?? mine.py");
    }
}

crate::on_each!([claude codex gemini qwen opencode]: fixes_a_test_with_one_approval_given_and_one_denied);
crate::on_each!([claude codex gemini]:
    gives_true_results_and_goes_on_after_a_restart,
    undo_takes_its_work_and_leaves_what_another_process_wrote,
    its_own_history_is_read_and_goes_on
);

#[test]
fn undo_restores_every_byte_beside_uncommitted_work() {
    let agent = CodingAgent::add("claude");
    agent.write("work/notes.txt", b"not committed \xff\r\n");
    let steps = json!([{"read": agent.path("work/calc.sh")}, agent.mend_step(), {"write": agent.path("work/new/a b.txt"), "text": "x\n"},
        {"run": "rm notes.txt; chmod +x test.sh"}, {"say": "Done."}]);
    agent.script("work", steps);
    let everything =
        "ls --long **/* | select name mode | insert bytes {|file| try { open --raw $file.name | hash md5 } }";
    let before = agent.json(everything);
    agent.json("agent send 'go @@work@@' --approve-all --until { sh test.sh }");
    assert_eq!(agent.json("agent changes | get status"), json!(["modified", "added", "deleted", "modified"]));
    agent.json("agent undo");
    assert_eq!(agent.json(everything), before);
}

#[test]
fn each_turn_costs_the_same_after_a_reload_and_counts_once() {
    let agent = CodingAgent::add("claude");
    agent.nu("agent send claude one; agent usage; agent stop; agent send claude two; agent ask --agent claude three");
    let runs = agent.json("agent runs | each { [$in.cost $in.cost_source] }");
    assert_eq!((&runs[0], &runs[0][1]), (&runs[1], &json!("reported")));
    let billed = agent.requests().len() as i64 * agent.json("(agent runs).0.input_tokens").as_i64().unwrap();
    for before in ["null", "agent stop", "rm -rf ~/.claude/projects"] {
        assert_eq!(agent.json(&format!("{before}; (agent usage --by []).0.input_tokens")), billed, "{before}");
    }
}

#[test]
fn usage_has_one_project_and_one_model_for_a_send_a_row_and_a_child_that_was_applied() {
    for preset in ["qwen", "opencode"] {
        let agent = CodingAgent::add(preset);
        agent.json("[(agent send 'say hello') ([a] | agent insert said hello)]");
        agent.json(&format!("[a] | agent spawn {preset} --worktree | agent wait | agent apply"));
        assert_eq!(
            agent.json("agent usage --by [project model] | select project model"),
            json!([{"project": agent.path("work"), "model": "scripted"}])
        );
    }
}

#[test]
fn a_compaction_is_a_notice_in_codexs_own_history() {
    let agent = CodingAgent::add("codex");
    agent.nu("agent send codex one; agent send codex /compact; agent rm codex --purge; agent add codex").success();
    assert_eq!(agent.json("agent messages --all | get role"), json!(["user", "assistant"]));
    assert_eq!(agent.json("agent events --all --type notice | length"), 1);
    assert_eq!(agent.json("agent runs --all | get cost_source"), json!(["estimated", "estimated"]));
}

#[test]
fn a_background_sub_agent_has_its_answer_and_a_run_its_cost() {
    let agent = CodingAgent::add("claude");
    agent.script("delegate", json!([{"delegate": "check @@check@@"}, {"say": "Launched."}]));
    agent
        .script("check", json!([{"run": "touch began; until [ -e go ]; do sleep 0.1; done"}, {"say": "It is sound."}]));
    agent.json("agent send 'go @@delegate@@' --approve-all --detach");
    crate::support::wait_until("the sub-agent works", || agent.path("work/began").exists());
    assert_eq!(agent.json("agent children | get status"), json!(["active"]));
    agent.write("work/go", "");
    assert_eq!(agent.json("agent runs | agent wait | all { $in.cost > 0 }"), true);
    assert_eq!(
        agent.json("agent children | select status result"),
        json!([{"status": "done", "result": "It is sound."}])
    );
    assert_eq!(agent.json("agent sessions | length"), 2);
}

#[test]
fn a_model_and_an_effort_reach_the_api() {
    let agent = CodingAgent::add("codex");
    agent.script("hi", json!([{"say": "Hello."}]));
    assert_eq!(agent.json("agent options | where option == mode | get value"), json!(["read-only"]));
    agent.json("agent send 'say @@hi@@' --model gpt-6.1-sol --options {effort: high}");
    assert_mentions(&agent.last_request(), &["\"model\": \"gpt-6.1-sol\"", "\"effort\": \"high\""]);
}

#[test]
fn chats_help_fits_a_screen_and_claudes_own_commands_are_one_line_away() {
    let agent = CodingAgent::add("claude");
    let shell = agent.shell();
    shell.enter("agent chat");
    shell.wait_for("/help lists the commands");
    shell.press("/help\r");
    assert!(shell.wait_for("which /help all lists").lines().count() <= 24);
    shell.press("/help all\r");
    shell.wait_for("/compact");
}
