//! Modes, models, options and images, for an ACP agent.

use serde_json::{Value, json};

use super::acp::with_agent;
use super::puppet::Puppet;
use super::rig::{Rig, assert_mentions};

fn opened(rig: &Rig, name: &str, id: &str) -> Puppet {
    let puppet = Puppet::attach(rig);
    let can = json!({"sessionCapabilities": {"delete": {}}});
    puppet.answer("initialize", json!({"protocolVersion": 1, "agentInfo": {"name": name}, "agentCapabilities": can}));
    open_session(&puppet, id);
    puppet
}

fn open_session(puppet: &Puppet, id: &str) -> Value {
    let effort = json!({"id": "depth", "category": "thought_level", "currentValue": "low", "options": [{"value": "low"}, {"value": "high"}]});
    let modes = json!({"currentModeId": "auto", "availableModes": [{"id": "auto"}, {"id": "default"}]});
    puppet.answer("session/new", json!({"sessionId": id, "configOptions": [effort], "modes": modes}))
}

#[test]
fn an_option_holds_for_one_send_and_one_that_is_not_offered_lists_those_that_are() {
    let rig = Rig::acp();
    let code = "agent send helper a --options {effort: high} | ignore; agent send helper b | ignore
        try { agent send helper c --options {effort: max} | collect } catch { $in.rendered }";
    let (error, _puppet) = with_agent(&rig, code, || {
        let puppet = opened(&rig, "other", "s1");
        for value in ["high", "low"] {
            assert_eq!(
                puppet.answer("session/set_config_option", json!({})),
                json!({"sessionId": "s1", "configId": "depth", "value": value})
            );
            puppet.answer("session/prompt", json!({}));
        }
        puppet
    });
    assert_mentions(error.as_str().unwrap(), &["no effort `max`", "low, high"]);
}

#[test]
fn the_options_are_a_table_and_their_session_is_deleted() {
    let rig = Rig::acp();
    let (options, _puppet) = with_agent(&rig, "agent options", || {
        let puppet = opened(&rig, "other", "s1");
        puppet.answer("session/delete", json!({}));
        puppet
    });
    let depth = json!({"option": "depth", "value": "low", "choices": ["low", "high"]});
    assert_eq!(options, json!([depth, {"option": "mode", "value": "auto", "choices": ["auto", "default"]}]));
}

#[test]
fn a_preset_is_put_in_the_mode_that_asks() {
    let rig = Rig::acp();
    let code = format!(
        "agent add coder --preset claude --acp [sh {} {}]; agent send coder go | collect",
        rig.path("puppet.sh").display(),
        rig.path("puppet").display()
    );
    with_agent(&rig, &code, || {
        let puppet = opened(&rig, "claude", "s1");
        assert_eq!(puppet.answer("session/set_mode", json!({}))["modeId"], "default");
        puppet.answer("session/prompt", json!({}));
        puppet
    });
}

#[test]
fn an_agent_with_no_known_mode_that_asks_analyses_in_an_empty_folder() {
    let rig = Rig::scripted();
    let answer =
        rig.json("{command: make, exit_code: 2, output: \"x\\n$ touch made\\n? touch asked\"} | agent analyze");
    assert_mentions(answer.as_str().unwrap(), &["touch made"]);
    assert_eq!(rig.json("git status --porcelain"), "");
    rig.nu("agent stop").success();
}

#[test]
fn an_agent_that_takes_no_images_says_so() {
    let error = Rig::scripted().error("0x[89 50 4e 47 0d 0a 1a 0a] | agent send helper 'what is this?' | collect");
    assert_mentions(&error, &["takes no images"]);
}
