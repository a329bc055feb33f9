//! Steering a run, answering its questions, and going on from a conversation.

use serde_json::{Value, json};

use super::puppet::Puppet;
use super::rig::{Model, Rig, assert_mentions};
use crate::support::wait_until;

fn steerable(rig: &Rig) -> (Puppet, Value) {
    let puppet = Puppet::attach(rig);
    puppet.answer("initialize", json!({"protocolVersion": 1, "_meta": {"steering": {"supported": true}}}));
    puppet.answer("session/new", json!({"sessionId": "s1"}));
    let prompt = puppet.expect("session/prompt");
    (puppet, prompt)
}

fn ask_form(puppet: &Puppet) {
    let properties =
        json!({"db": {"title": "Which one?", "oneOf": [{"const": "Postgres"}, {"const": "SQLite"}]}, "db_custom": {}});
    let params = json!({"sessionId": "s1", "message": "", "requestedSchema": {"properties": properties}});
    puppet.write(json!({"id": 7, "method": "elicitation/create", "params": params}));
}

#[test]
fn tab_steers_a_send_and_no_typing_is_lost_or_taken_for_an_answer() {
    let rig = Rig::acp();
    let terminal = rig.shell();
    terminal.enter("agent send helper go");
    let (puppet, prompt) = steerable(&rig);
    puppet.say(&prompt, "Half a ");
    terminal.wait_for("Tab steers");
    terminal.press("\tuse pnpm\r");
    assert_eq!(puppet.answer("_session/steering", json!({"outcome": "injected"}))["prompt"][0]["text"], "use pnpm");
    terminal.wait_for("> use pnpm");
    terminal.press("\tdon't dela");
    terminal.wait_for("› don't dela");
    puppet.ask(&prompt, "rm -r x");
    terminal.wait_for("first end your line");
    terminal.press("y");
    terminal.wait_for("› don't delay");
    puppet.end(&prompt, "end_turn");
    assert_eq!(puppet.next()["result"]["outcome"]["outcome"], "cancelled");
    terminal.wait("the unsent text", |screen| screen.ends_with("agent send helper --session default r#'don't delay'#"));
    assert_eq!(rig.json("agent messages | where role == user | get text"), json!(["go", "use pnpm"]));
}

#[test]
fn an_agent_that_cannot_be_steered_gets_the_message_as_its_next_turn() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.enter("agent chat");
    terminal.wait_for("Ctrl-D leaves");
    terminal.enter("hold on");
    terminal.wait_for("type to steer");
    terminal.press("and this\r");
    terminal.wait_for("queued as its next turn");
    assert_mentions(&rig.nu("agent send helper 'from afar' --steer").stderr, &["queued as its next turn"]);
    model.release();
    terminal.wait_for("re: and this");
    assert_eq!(model.prompts(), ["hold on", "from afar", "and this"]);
}

#[test]
fn escape_ends_a_run_and_other_typing_reaches_the_next_prompt() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    let terminal = rig.shell();
    terminal.enter("agent send helper 'hold on'");
    terminal.wait_for("Esc interrupts");
    terminal.press("\x1b");
    terminal.wait_for_prompt();
    terminal.enter("clear; agent send helper 'hold again'; agent send helper last");
    terminal.wait_for("Esc interrupts");
    terminal.press("40 + 2\r");
    terminal.wait_for("waits for the next prompt");
    model.release();
    terminal.wait_for("\n42\n");
    assert_eq!(rig.json("agent runs | get status"), json!(["cancelled", "ok", "ok"]));
}

#[test]
fn a_question_is_a_picker_and_is_stored_with_the_plan_and_the_context() {
    let rig = Rig::acp();
    let terminal = rig.shell();
    terminal.enter("agent send helper go");
    let (puppet, prompt) = steerable(&rig);
    puppet
        .update(&prompt, json!({"sessionUpdate": "plan", "entries": [{"content": "Choose", "status": "in_progress"}]}));
    ask_form(&puppet);
    terminal.wait_for("❯ 1. Postgres");
    // Keys count only once the question has stood for a moment.
    std::thread::sleep(std::time::Duration::from_millis(600));
    terminal.press("\x1b[B");
    terminal.wait_for("❯ 2. SQLite");
    terminal.press("\r");
    assert_eq!(puppet.next()["result"], json!({"action": "accept", "content": {"db": "SQLite"}}));
    puppet.update(&prompt, json!({"sessionUpdate": "usage_update", "used": 50_000, "size": 200_000}));
    puppet.say(&prompt, "Done.");
    puppet.end(&prompt, "end_turn");
    assert_mentions(&terminal.wait_for_prompt(), &["● Choose", "> SQLite", "context 25% full (50k of 200k tokens)"]);
    assert_mentions(rig.nu("agent show").success(), &["- [ ] Choose", "Which one? > SQLite", "Done. > context 25%"]);
}

#[test]
fn a_question_waits_in_the_inbox_and_a_script_declines_it() {
    let rig = Rig::acp();
    rig.nu("agent send helper go --detach").success();
    let (puppet, _prompt) = steerable(&rig);
    ask_form(&puppet);
    wait_until("it waits", || {
        rig.json("agent inbox | select question choices")
            == json!([{"question": "Which one?", "choices": ["Postgres", "SQLite"]}])
    });
    assert_mentions(&rig.error("agent inbox | agent answer postgres sqlite"), &["takes one choice"]);
    rig.nu("agent inbox | agent answer 'neither, use DuckDB'").success();
    assert_eq!(puppet.next()["result"]["content"], json!({"db_custom": "neither, use DuckDB"}));
    ask_form(&puppet);
    let _watching = super::rig::HostProcess(rig.nu_command().args(["-c", "agent watch"]).spawn().unwrap());
    assert_eq!(puppet.next()["result"], json!({"action": "decline"}));
}

#[test]
fn a_fork_leaves_the_original_and_a_handoff_keeps_to_its_budget() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    assert_mentions(&rig.error("agent send helper x --fork"), &["no conversation to fork"]);
    rig.nu("agent send helper 'the task'; agent send helper aside --fork; [child] | agent spawn helper --fork | agent wait").success();
    assert_eq!(model.requests()[2].messages().len(), 5);
    assert_eq!(rig.json("[(agent messages --session default | length) (agent runs --all | length)]"), json!([2, 3]));
    assert_mentions(rig.nu("agent show").success(), &["the task", "re: aside"]);
    rig.nu("for turn in 1..20 { agent send helper $'turn ($turn) ('' | fill -w 4000 -c x) TOKEN=ghp_16C7e42F292c6912E7710c838347Ae178B4a' --session default }").success();
    rig.nu(&format!("agent add other --url {} --model m; agent send other review --handoff helper", model.url))
        .success();
    let prompt = model.prompts().pop().unwrap();
    assert!(prompt.len() < 25_000 && !prompt.contains("ghp_16C7"), "{}", prompt.len());
    assert_mentions(&prompt, &["review", "user: the task", "left out", "turn 20"]);
    assert_mentions(&rig.error("agent runs other | agent rm"), &["no session"]);
    assert_eq!(rig.json("agent sessions helper | agent rm; agent sessions | get agent"), json!(["other"]));
}

#[test]
fn a_chat_reviews_and_takes_back_its_own_work() {
    let rig = Rig::scripted();
    rig.write("work/source/main.rs", "");
    let terminal = rig.shell();
    terminal.enter("agent chat");
    terminal.wait_for("Ctrl-D leaves");
    terminal.enter("+ made.txt a new line");
    terminal.wait_for("+1 -0");
    rig.nu("agent send helper '$ touch other' --new").success();
    for (command, shown) in
        [("/diff", "+a new line"), ("/undo", "removed"), ("/redo", "restored"), ("/fork", "This is a copy")]
    {
        terminal.wait("the prompt", |screen| screen.ends_with('>'));
        terminal.enter(command);
        terminal.wait_for(shown);
        assert_eq!(rig.path("work/made.txt").exists(), command != "/undo");
    }
    terminal.press("see @sou\t");
    terminal.wait_for("see @source/");
    assert!(rig.path("work/other").exists());
}
