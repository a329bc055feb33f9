//! From a failure or an old session to the next turn.

use super::rig::{Model, Rig, assert_mentions};
use crate::capture::installed::Installed;

#[test]
fn a_failure_goes_with_the_prompt_and_its_secret_does_not() {
    let model = Model::echo();
    let user = Installed::within(Rig::chat(&model).0, "");
    user.program("deploy", "echo 'error: token=hunter2hunter2 has expired'; exit 1");
    let terminal = user.start();
    terminal.enter("deploy");
    user.failure_of("deploy");
    user.json("agent send 'why?' --failure last");
    assert_mentions(&model.prompts()[0], &["why?", "deploy", "has expired"]);
    assert!(!model.prompts()[0].contains("hunter2"));
    assert_mentions(&user.error("agent send 'why?' --failure 99"), &["99"]);
}

#[test]
fn a_chat_on_a_session_row_recalls_its_turns_and_changes_the_model() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.json("[(agent send plum? --session old) (agent send helper pear --session new)]");
    let shell = rig.shell();
    shell.enter("agent sessions | where session == old | agent chat");
    shell.wait_for("re: plum?");
    shell.press("/model large\r");
    shell.wait("the model is set", |screen| screen.matches("large").count() > 1);
    shell.press("and more\r");
    shell.wait_for("re: and more");
    assert_eq!(rig.json("agent runs --session old | get model | last"), "large");
}

#[test]
fn a_huge_damaged_line_is_skipped_with_a_notice() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.json("let answer = agent send helper plum; agent stop");
    let log = rig.stored("default/messages.jsonl");
    std::fs::write(&log, std::fs::read_to_string(&log).unwrap() + &"x".repeat(40 << 20) + "\n").unwrap();
    assert_mentions(&rig.nu("agent send helper next").stderr, &["left out"]);
    assert_mentions(&format!("{:?}", model.requests()[1].body), &["plum"]);
}

#[test]
fn endless_input_is_refused() {
    let rig = Rig::chat(&Model::echo());
    for (command, why) in
        [("classify", "Expected a record"), ("analyze", "Expected a record"), ("send helper hi", "MiB")]
    {
        assert_mentions(&rig.error(&format!("^yes | agent {command}")), &[why]);
    }
}
