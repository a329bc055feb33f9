//! Qwen Code and opencode, whose model is a Chat Completions server.

use serde_json::{Value, json};

use crate::from_script;
use crate::rig::{Exchange, Model};
use crate::support::{Outcome, Sandbox};

/// No updates, telemetry or memory, so that it contacts nothing but the scripted model.
const QWEN_SETTINGS: &str = r#"{"general": {"enableAutoUpdate": false}, "telemetry": {"enabled": false},
    "privacy": {"usageStatisticsEnabled": false}, "memory": {"enableManagedAutoMemory": false},
    "security": {"auth": {"selectedType": "openai"}}}"#;

#[test]
fn qwen_code_fixes_a_failing_test_with_one_approval_given_and_one_denied() {
    let (mut sandbox, file) = failing_project();
    let steps = [
        ("read_file", json!({"file_path": file})),
        ("edit", json!({"file_path": file, "old_string": "$1 - $2", "new_string": "$1 + $2"})),
        ("run_shell_command", json!({"command": "rm test.sh", "is_background": false})),
    ];
    let model = Model::start(move |exchange| act(exchange, &steps));
    sandbox.write("home/.qwen/settings.json", QWEN_SETTINGS);
    for (name, value) in
        [("OPENAI_BASE_URL", model.url.as_str()), ("OPENAI_API_KEY", "dummy"), ("OPENAI_MODEL", "scripted")]
    {
        sandbox.set_env(name, value);
    }
    assert!(fix_tests(&sandbox, "qwen").contains("Fixed add."));
}

#[test]
fn opencode_asks_although_its_own_settings_do_not() {
    let (mut sandbox, file) = failing_project();
    let steps = [
        ("read", json!({"filePath": file})),
        ("edit", json!({"filePath": file, "oldString": "$1 - $2", "newString": "$1 + $2"})),
        ("bash", json!({"command": "rm test.sh", "description": "Delete the test"})),
    ];
    let model = Model::start(move |exchange| act(exchange, &steps));
    let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": model.url},
        "models": {"scripted": {"limit": {"context": 100_000, "output": 4096}}}});
    let settings = json!({"model": "mock/scripted", "small_model": "mock/scripted", "enabled_providers": ["mock"],
        "autoupdate": false, "share": "disabled", "lsp": false, "formatter": false, "provider": {"mock": provider}});
    sandbox.set_env("OPENCODE_CONFIG_CONTENT", settings.to_string());
    for part in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "CLAUDE_CODE", "EXTERNAL_SKILLS"] {
        sandbox.set_env(&format!("OPENCODE_DISABLE_{part}"), "1");
    }
    for (name, value) in [("OPENCODE_PURE", "1"), ("npm_config_offline", "true"), ("OPENCODE_SERVER_PASSWORD", "dummy")]
    {
        sandbox.set_env(name, value);
    }
    // A denial ends its turn.
    assert!(fix_tests(&sandbox, "opencode").ends_with("✗ denied\nmodified calc.sh +1 -1\nnu>"));
}

/// Gives the path of the file that has the bug.
fn failing_project() -> (Sandbox, String) {
    let mut sandbox = Sandbox::new();
    let file = sandbox.write("work/calc.sh", "add() { echo $(($1 - $2)); }\n").display().to_string();
    sandbox.write("work/test.sh", ". ./calc.sh\n[ \"$(add 2 3)\" = 5 ]\n");
    sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", from_script("AGENTS_PATH")));
    (sandbox, file)
}

/// Makes the calls, and then reports. Each tool result moves it a step on.
fn act(exchange: &mut Exchange, steps: &[(&str, Value)]) {
    let body = &exchange.request.body;
    let results = body["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool").count();
    let Some((name, arguments)) = steps.get(results).filter(|_| body["tools"].is_array()) else {
        return exchange.say("Fixed add.");
    };
    let function = json!({"name": name, "arguments": arguments.to_string()});
    let call = json!({"index": 0, "id": format!("call_{results}"), "type": "function", "function": function});
    exchange.begin();
    exchange.event(json!({"choices": [{"index": 0, "delta": {"role": "assistant", "tool_calls": [call]}}]}));
    exchange.event(json!({"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}));
    exchange.write("data: [DONE]\n\n");
}

/// Allows the edit, denies the deletion of the test, and gives the screen.
fn fix_tests(sandbox: &Sandbox, preset: &str) -> String {
    let run_test = || Outcome::of(sandbox.command("sh").arg("test.sh")).code;
    assert_eq!(run_test(), Some(1));

    sandbox.nu(&format!("agent add coder --preset {preset}")).success();
    let shell = sandbox.shell();
    shell.enter("agent send coder \"fix tests\"");
    for (shown, key) in [("+add() { echo $(($1 + $2)); }", "y"), ("  rm test.sh", "n")] {
        shell.wait(shown, |screen| screen.contains(shown) && screen.ends_with("Allow? [y/N]"));
        shell.press(key);
    }
    let screen = shell.wait_for_prompt();

    assert_eq!(run_test(), Some(0));
    assert_eq!(sandbox.json("agent calls coder | get status"), json!(["ok", "ok", "denied"]));
    assert_eq!(sandbox.json("(agent calls coder).tool | all {|tool| $tool in (agent tools coder).name }"), true);
    assert_eq!(sandbox.json("agent runs --all | length"), 1);
    sandbox.nu("agent stop").success();
    screen
}
