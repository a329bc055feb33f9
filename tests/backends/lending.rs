//! Tables and commands that are lent to the makers' own agents.

use serde_json::{Value, json};

use crate::coding_agent::CodingAgent;
use crate::rig::assert_mentions;

fn call(preset: &str, tool: &str, input: Value) -> Value {
    let prefix = match preset {
        "codex" => "mcp__lent::",
        "gemini" => "mcp_lent_",
        "opencode" => "lent_",
        _ => "mcp__lent__",
    };
    json!({"tool": format!("{prefix}{tool}"), "input": input})
}

fn tools_change_between_the_sends_of_one_conversation(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script(
        "sum",
        json!([call(preset, "query", json!({"sql": "select sum(amount) from input"})), {"say": "Summed."}]),
    );
    agent.script(
        "ship",
        json!([call(preset, "db_deploy", json!({"service": "api; touch x", "wait": "2min"})), {"say": "Shipped."}]),
    );
    agent.nu("1..50000 | wrap amount | agent send '@@sum@@ it'").success();
    assert!(agent.last_request().contains("1250025000") && !agent.last_request().contains("49999"));

    let lending = "let zone = 'north'; def 'db deploy' [service: string, --wait: duration] { $'($service) in ($zone) after ($wait)' }
        $env.config.plugins.agent = {approve_if: {|call| $call.command | save --append ../asked; true }}
        agent send '@@ship@@ it' --lend ['db deploy']";
    agent.nu(lending).success();
    assert_mentions(&agent.last_request(), &["api; touch x in north after 2min", "Summed."]);
    assert_eq!(agent.read("asked"), r#"db deploy "api; touch x" --wait 2min"#);

    agent.nu("agent send '@@ship@@ again' --approve-all; agent send '@@sum@@ again' --detach | agent wait").success();
    let calls = agent.json("agent calls | where status == ok and tool !~ lent | get tool");
    assert_eq!(calls, json!(["query", "db deploy", "query"]), "{}", agent.json("agent calls"));
    agent.nu("agent send 'plain words' --new").success();
    assert!(!agent.last_request().contains("read-only SQLite"));
}

fn no_mode_of_the_agents_allows_a_lent_command(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script("default", json!([call(preset, "wipe", json!({})), {"say": "Done."}]));
    let mode = json!({"claude": "acceptEdits", "codex": "agent-full-access", "gemini": "yolo"})[preset].clone();
    let code = format!("def wipe [] {{ touch wiped }}; agent send 'go on' --lend [wipe] --options {{mode: {mode}}}");
    assert_mentions(&agent.error(&code), &["wipe", "nobody could be asked"]);
    assert!(!agent.path("work/wiped").exists());
}

crate::on_each!([claude codex gemini qwen opencode]: tools_change_between_the_sends_of_one_conversation);
crate::on_each!([claude codex gemini]: no_mode_of_the_agents_allows_a_lent_command);
