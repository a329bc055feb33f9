//! Adding an agent with one word, and a current session for each project.

use serde_json::json;

use super::rig::{Model, Rig, assert_mentions};
use crate::support::Sandbox;

#[test]
fn a_preset_whose_program_is_missing_is_added_and_says_how_to_install_it() {
    let sandbox = Sandbox::new();
    let line = "npm install -g @agentclientprotocol/codex-acp";
    assert_mentions(&sandbox.nu("agent add codex").stderr, &["added codex", "asks before", line]);
    assert_mentions(&sandbox.json("agent doctor | get detail").to_string(), &[line]);
    assert_mentions(&sandbox.error("agent send 'fix tests'"), &[line]);
    assert_mentions(&sandbox.error("agent add coder --preset nope"), &["claude, codex, gemini"]);
}

#[test]
fn with_no_agent_the_installed_presets_are_suggested() {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink("/bin/false", sandbox.path("bin/gemini")).unwrap();
    assert_mentions(&sandbox.error("agent send 'fix tests'"), &["`agent add gemini`"]);
    assert_mentions(&sandbox.shell().run("agent list"), &["`agent add gemini`"]);
}

#[test]
fn a_chat_preset_has_its_key_variable_and_lists_the_models_until_it_has_one() {
    let (model, mut sandbox) = (Model::echo(), Sandbox::new());
    sandbox.set_env("OPENAI_API_KEY", "made-up-key");
    assert_mentions(
        &sandbox.nu(&format!("agent add gpt --preset openai --url {}", model.url)).stderr,
        &["$env.OPENAI_API_KEY"],
    );
    assert_mentions(&sandbox.error("agent send 'hi there'"), &["tiny, large", "--model"]);
    assert_eq!(sandbox.json("agent send 'hi there' --model tiny"), "re: hi there");
    assert!(model.requests()[0].head.contains("Bearer made-up-key"));
}

#[test]
fn each_project_has_its_own_current_session() {
    let model = Model::echo();
    let rig = Rig::chat_with(&model, "--per-project");
    rig.write("work/.git/HEAD", "");
    rig.write("work/src/a", "");
    rig.write("other/a", "");
    rig.json("agent send helper one; cd ../other; agent send helper two; cd ../work/src; agent send helper three");
    assert_eq!(model.requests()[1].messages(), ["user: two"]);
    assert_eq!(model.requests()[2].messages(), ["user: one", "assistant: re: one", "user: three"]);
    assert_eq!(
        rig.json("cd ../other; [(agent latest) (agent sessions | where current).title.0]"),
        json!(["re: two", "two"])
    );
    let terminal = rig.shell();
    assert!(terminal.run("cd ../home; agent send helper four").contains("New session home-"));
    assert_eq!(terminal.run("agent send helper five").matches("New session").count(), 1);
}

#[test]
fn completion_gives_titles_with_children_last() {
    let rig = Rig::chat(&Model::echo());
    rig.json("agent send helper 'the topic' --session main; agent spawn helper task | agent wait");
    assert_eq!(
        rig.json("agent-internal complete 'agent messages helper --session ' | get description"),
        json!(["the topic", "task"])
    );
    assert_eq!(rig.json("agent sessions | sort-by title | get parent"), json!(["main", null]));
}
