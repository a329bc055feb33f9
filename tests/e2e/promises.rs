//! What users are told will work: the released interface, and the recipes in the docs.

use serde_json::json;

use crate::histories::user_of;
use crate::host::rig::{Model, Rig, assert_mentions};
use crate::support::{MODULE, Sandbox, data};

fn add_failure_log(sandbox: &Sandbox) {
    let log = std::fs::read(data("failures/log-v1.jsonl")).unwrap();
    sandbox.write("home/.local/state/nu_plugin_agent/failures.jsonl", log);
}

#[test]
fn a_script_for_the_first_release_still_runs() {
    let model = Model::start(|exchange| match exchange.request.prompt().starts_with("count") {
        true => exchange.say(r#"{"n": 1}"#),
        false => exchange.echo(),
    });
    for module in [format!("use '{MODULE}' *"), String::new()] {
        let mut sandbox = Sandbox::new();
        sandbox.set_env("MODEL_URL", &model.url);
        sandbox.set_env("RECORDED", data("tree"));
        sandbox.set_env("SCRIPT_AGENT", data("script_agent.py"));
        add_failure_log(&sandbox);
        sandbox.nu_without_module(&format!("{module}\nsource '{}'", data("released.nu").display())).success();
    }
}

/// The code under a heading of the recipes page.
fn recipe(heading: &str) -> &'static str {
    let (_, section) = include_str!("../../docs/recipes.md").split_once(&format!("## {heading}\n")).unwrap();
    section.split("```").nth(1).unwrap().strip_prefix("nu\n").unwrap()
}

#[test]
fn the_recipes_give_what_they_say() {
    let model = Model::start(|exchange| {
        let prompt = exchange.request.prompt();
        match prompt.starts_with("Review") {
            true => exchange.say(&json!({"ok": !prompt.contains("unwrap"), "why": "it can fail"}).to_string()),
            false => exchange.echo(),
        }
    });
    let rig = Rig::chat(&model);
    rig.json(&format!(
        "agent add reviewer --url '{}' --model tiny; agent send helper 'a Panic'; agent send helper calm",
        model.url
    ));

    let found = rig.json(&format!("{} | get text", recipe("Search every session").trim()));
    assert_eq!(found, json!(["a Panic", "re: a Panic"]));
    let dearest = rig.json(recipe("The dearest conversations"));
    assert_eq!([&dearest[0]["title"], &dearest[0]["input_tokens"]], [&json!("a Panic"), &json!(14)]);

    let result = |tool: &str, text: &str| {
        let content = json!([{"type": "tool_result", "content": text}]);
        format!("{}\n", json!({"type": "message", "role": "tool", "name": tool, "content": content}))
    };
    let results =
        [result("edit", "ERROR: a"), result("shell", "ERROR: b"), result("shell", "ERROR: c"), result("read", "ok")];
    std::fs::create_dir(rig.stored("tools")).unwrap();
    std::fs::write(rig.stored("tools/events.jsonl"), results.concat()).unwrap();
    let failing = json!([{"value": "shell", "count": 2}, {"value": "edit", "count": 1}]);
    assert_eq!(rig.json(recipe("The tools that fail most")), failing);

    rig.write("work/src/good.rs", "fn main() {}");
    rig.write("work/src/risky.rs", "fn main() { x.unwrap() }");
    assert_eq!(rig.json(recipe("Review files in parallel")), json!([{"file": "src/risky.rs", "why": "it can fail"}]));

    for command in ["make", "gti status", "gti status"] {
        let code = format!("{{command: '{command}', exit_code: 1, not_found: gti}} | agent hook");
        rig.nu(&code).success();
    }
    assert_eq!(rig.json(recipe("The commands that fail most"))[0], json!({"value": "gti status", "count": 2}));
    assert_eq!(include_str!("../../docs/recipes.md").matches("```nu").count(), 7, "a new recipe needs a test here");
}

#[test]
fn the_recipes_read_the_coding_agents_own_histories() {
    let user = user_of("home", "claude codex gemini qwen opencode");
    assert_mentions(user.json(recipe("Find an old conversation")).as_str().unwrap(), &["## You", "Run the tests"]);

    let edited = json!([{"value": "/home/ada/calc/calc.py", "count": 4}, {"value": "calc.py", "count": 1}]);
    assert_eq!(user.json(recipe("The files that agents edit most")), edited);
}
