//! `agent add` and `agent rm`.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};
use crate::support::Sandbox;

#[test]
fn add_contacts_nothing_and_replaces_only_when_forced() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    assert_eq!(rig.json("agent list | select name model"), json!([{"name": "helper", "model": "tiny"}]));
    assert_eq!((model.requests().len(), rig.host_pid()), (0, None));
    let again = format!("agent send helper one; agent add helper --url {} --model large", model.url);
    assert_mentions(&rig.error(&again), &["already", "--force"]);
    rig.nu(&format!("{again} --force; agent send helper two")).success();
    let last = model.requests().pop().unwrap();
    assert_eq!((last.body["model"].as_str(), last.messages().len()), (Some("large"), 5));
}

#[test]
fn a_bad_definition_is_refused_and_nothing_is_written() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("a", "--acp"),
        ("../a --acp [sh]", "name"),
        ("a --acp []", "empty"),
        ("a --acp [no-such-program]", "PATH"),
        ("a --acp ['sh --acp']", "list"),
        ("a --acp [sh] --key-env K", "--url"),
        ("a --url http://localhost:1/v1", "--model"),
        ("a --url localhost:1 --model m", "http://"),
        ("a --url http://me:pw@localhost:1 --model m", "--key-env"),
        ("a --url http://localhost:1 --model m --key-env sk-12345", "name of"),
        ("a --url http://localhost:1 --model m --context 0", "positive"),
    ] {
        assert_mentions(&sandbox.error(&format!("agent add {arguments}")), &[cause]);
    }
    assert!(!sandbox.local_root().exists());
}

#[test]
fn a_cortexfs_tree_is_never_written() {
    let mut sandbox = Sandbox::new();
    sandbox.write("ctx/agent/coder.d/meta.json", "{}");
    sandbox.set_env("CTX_ROOT", sandbox.path("ctx"));
    for code in ["agent add a --acp [sh]", "agent rm coder --purge", "agent stop coder"] {
        assert_mentions(&sandbox.error(code), &["CortexFS", "$env.CTX_ROOT ="]);
    }
    assert_mentions(&sandbox.error("agent spawn coder hi"), &["no request that creates a child"]);
    assert_eq!(sandbox.json("glob ../ctx/** | length"), 4);
}

#[test]
fn rm_keeps_history_unless_told_otherwise() {
    let rig = Rig::chat(&Model::echo());
    rig.nu("agent send helper a -s one; agent send helper hold -s two --detach; agent rm helper -s two").success();
    assert_eq!(rig.json("agent sessions | select session current"), json!([{"session": "one", "current": true}]));
    assert_mentions(&rig.error("agent rm helper --session two"), &["no session"]);
    rig.nu("agent send helper hold --detach; agent rm helper").success();
    assert_eq!(rig.json("[(agent list) (agent sessions).state]"), json!([[], ["cancelled"]]));
    rig.nu("agent rm helper --purge").success();
    assert!(!rig.stored("").exists());
    assert_mentions(&rig.error("agent rm helper"), &["helper"]);
}

#[test]
fn the_examples_run() {
    let rig = Rig::chat(&Model::echo());
    std::os::unix::fs::symlink("/bin/true", rig.path("bin/gemini")).unwrap();
    rig.write("work/notes.txt", "a");
    for command in ["spawn", "wait", "stop", "rm", "add"] {
        let examples = rig.json(&format!("scope commands | where name == 'agent {command}' | get 0.examples.example"));
        assert!(examples.as_array().unwrap().len() > 1);
        for example in examples.as_array().unwrap() {
            rig.json(example.as_str().unwrap());
        }
    }
    assert_eq!(rig.json("agent list | get name"), json!(["claude", "mistral", "ollama", "other", "reviewer"]));
}

#[test]
fn piped_input_and_null_never_widen_what_is_ended_or_deleted() {
    let model = Model::echo();
    let rig = Rig::chat(&model);
    rig.nu("agent send helper hold -s one --detach | save first; agent send helper hold -s two --detach").success();
    for code in [
        "agent sessions | where session == one | agent rm helper --purge",
        "agent rm helper --session ([] | get 0?)",
        "agent list | agent stop",
        "agent stop ([] | get 0?)",
        "agent sessions | agent cancel",
    ] {
        rig.error(code);
    }
    assert_eq!(rig.json("open --raw first | collect | agent cancel helper | get status"), "cancelled");
    assert_eq!(
        rig.json("agent runs --all | sort-by session | agent cancel | get status"),
        json!(["not_running", "cancelled"])
    );
}
