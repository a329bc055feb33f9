use serde_json::json;

use crate::from_script;
use crate::rig::{Exchange, Model};
use crate::support::{Outcome, Sandbox};

/// No updates, telemetry or memory, so that it contacts nothing but the scripted model.
const SETTINGS: &str = r#"{"general": {"enableAutoUpdate": false}, "telemetry": {"enabled": false},
    "privacy": {"usageStatisticsEnabled": false}, "memory": {"enableManagedAutoMemory": false},
    "security": {"auth": {"selectedType": "openai"}}}"#;

/// Reads the file, mends it, tries to delete the test, and reports. Each tool result moves it a step on.
fn act(exchange: &mut Exchange, file: &str) {
    let steps = [
        ("read_file", json!({"file_path": file})),
        ("edit", json!({"file_path": file, "old_string": "$1 - $2", "new_string": "$1 + $2"})),
        ("run_shell_command", json!({"command": "rm test.sh", "is_background": false})),
    ];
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

#[test]
fn qwen_code_fixes_a_failing_test_with_one_approval_given_and_one_denied() {
    let mut sandbox = Sandbox::new();
    let file = sandbox.write("work/calc.sh", "add() { echo $(($1 - $2)); }\n").display().to_string();
    sandbox.write("work/test.sh", ". ./calc.sh\n[ \"$(add 2 3)\" = 5 ]\n");
    sandbox.write("home/.qwen/settings.json", SETTINGS);
    let model = Model::start(move |exchange| act(exchange, &file));
    for (name, value) in
        [("OPENAI_BASE_URL", model.url.as_str()), ("OPENAI_API_KEY", "dummy"), ("OPENAI_MODEL", "scripted")]
    {
        sandbox.set_env(name, value);
    }
    sandbox.set_env("PATH", format!("{}:/usr/bin:/bin", from_script("AGENTS_PATH")));
    let run_test = || Outcome::of(sandbox.command("sh").arg("test.sh")).code;
    assert_eq!(run_test(), Some(1));

    sandbox.nu("agent add coder --preset qwen").success();
    let shell = sandbox.shell();
    shell.enter("agent send coder \"fix tests\"");
    for (shown, key) in [("+add() { echo $(($1 + $2)); }", "y"), ("  rm test.sh", "n")] {
        shell.wait(shown, |screen| screen.contains(shown) && screen.ends_with("Allow? [y/N]"));
        shell.press(key);
    }
    assert!(shell.wait_for_prompt().contains("Fixed add."));

    assert_eq!(run_test(), Some(0));
    assert_eq!(sandbox.json("agent calls coder | get status"), json!(["ok", "ok", "denied"]));
    assert_eq!(sandbox.json("(agent calls coder).tool | all {|tool| $tool in (agent tools coder).name }"), true);
    sandbox.nu("agent stop").success();
}
