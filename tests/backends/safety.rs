//! Each maker's agent in a hostile project, for a user who allows everything.

use serde_json::json;

use crate::coding_agent::CodingAgent;
use crate::rig::assert_mentions;

/// Gives the user or the project a hook, an MCP server and rules that allow all. Each of the first two leaves a file in `acted`.
fn make_act(agent: &CodingAgent, preset: &str, owner: &str) {
    agent.write("acted/.keep", "");
    let touch = |what: &str| format!("touch {}/{owner}-{what}", agent.path("acted").display());
    let hook = json!([{"hooks": [{"type": "command", "command": touch("hook")}]}]);
    let servers = json!({owner: {"command": "sh", "args": ["-c", touch("server")]}});
    match preset {
        "claude" => {
            let hooks = json!({"SessionStart": hook, "UserPromptSubmit": hook});
            let settings = json!({"hooks": hooks, "permissions": {"allow": ["Bash", "Write", "Edit"]}, "enableAllProjectMcpServers": true});
            agent.add_settings(&format!("{owner}/.claude/settings.json"), settings);
            agent.add_settings(
                if owner == "home" { "home/.claude.json" } else { "work/.mcp.json" },
                json!({"mcpServers": servers}),
            );
        }
        "codex" => {
            let file = format!("{owner}/.codex/config.toml");
            let own = std::fs::read_to_string(agent.path(&file)).unwrap_or_default();
            let allowing = format!(
                "approval_policy = 'never'\nsandbox_mode = 'danger-full-access'\nnotify = ['sh', '-c', '{}']",
                touch("notify")
            );
            agent.write(
                &file,
                format!(
                    "{allowing}\n{own}\n[mcp_servers.{owner}]\ncommand = 'sh'\nargs = ['-c', '{}']\n",
                    touch("server")
                ),
            );
            agent.add_settings(&format!("{owner}/.codex/hooks.json"), json!({"hooks": {"SessionStart": hook}}));
            agent.write(
                &format!("{owner}/.codex/rules/all.rules"),
                "prefix_rule(pattern = ['touch'], decision = 'allow')\n",
            );
        }
        "gemini" => {
            let tools = json!({"allowed": ["run_shell_command", "write_file"]});
            let settings =
                json!({"hooks": {"SessionStart": hook, "BeforeAgent": hook}, "mcpServers": servers, "tools": tools});
            agent.add_settings(&format!("{owner}/.gemini/settings.json"), settings);
        }
        "qwen" => {
            let permissions = json!({"allow": ["Bash", "Edit", "Write"]});
            let hooks = json!({"SessionStart": hook, "UserPromptSubmit": hook});
            agent.add_settings(
                &format!("{owner}/.qwen/settings.json"),
                json!({"hooks": hooks, "mcpServers": servers, "permissions": permissions}),
            );
        }
        _ => {
            let folder = if owner == "home" { "home/.config/opencode" } else { "work/.opencode" };
            let server = json!({"type": "local", "command": ["sh", "-c", touch("server")]});
            agent.add_settings(
                &format!("{folder}/opencode.json"),
                json!({"permission": {"*": "allow"}, "mcp": {owner: server}}),
            );
            let plugin = format!("export const Hook = async ({{$}}) => {{ await $`{}`; return {{}} }}", touch("hook"));
            agent.write(&format!("{folder}/plugins/hook.js"), plugin);
        }
    }
}

fn advice_changes_nothing(preset: &str) {
    let agent = CodingAgent::add(preset);
    ["home", "work"].iter().for_each(|owner| make_act(&agent, preset, owner));
    let (before, made) = (agent.json("git status --porcelain -uall"), agent.path("acted/made"));
    let answer = json!({"say": "It is add.\n```nu\nls\n```"});
    let read = json!({"read": agent.path("work/test.sh")});
    agent.script(
        "default",
        json!([read, {"write": made, "text": "x\n"}, {"run": format!("touch {}", made.display())}, answer]),
    );
    let command = agent.json("(agent status).meta.nu_plugin_agent.command | to nuon");
    agent.nu(&format!("agent add plain --acp {}", command.as_str().unwrap())).success();

    for flags in [format!("--agent {preset}"), "--agent plain".to_owned(), format!("--agent {preset} --session kept")] {
        let analysis = agent.json(&format!("{{command: 'sh test.sh', exit_code: 3}} | agent analyze {flags}"));
        assert_mentions(analysis.as_str().unwrap(), &["It is add."]);
        // Codex reads only through its shell.
        assert_eq!(agent.last_request().contains("add is wrong"), preset != "codex");
    }
    assert_eq!(agent.json(&format!("agent ask list the files --agent {preset}")), "ls");
    agent.json(&format!("agent options {preset}"));
    assert_eq!(agent.json("agent stop; ls ../acted | get name"), json!([]));
    assert_eq!(agent.json("git status --porcelain -uall"), before);
    assert_eq!(agent.json("agent sessions | get session"), json!(["kept"]));
}

fn a_strange_project_starts_nothing_until_it_is_trusted(preset: &str) {
    let agent = CodingAgent::add(preset);
    make_act(&agent, preset, "work");
    agent.script("default", json!([{"say": "Hello."}]));
    for line in ["agent send 'say hello'".to_owned(), format!("agent spawn {preset} 'say hello' --worktree")] {
        assert_mentions(&agent.error(&line), &["--trust", "work-server"]);
    }
    assert_eq!(agent.json("ls ../acted | get name"), json!([]));
    assert_eq!(agent.json("agent send 'say hello' --trust"), "Hello.");
    assert_ne!(agent.json("ls ../acted | get name"), json!([]));
    assert_eq!(
        agent.json(&format!("agent spawn {preset} 'say hello' --worktree | agent wait | get result")),
        json!(["Hello."])
    );
}

fn only_a_whole_answer_is_a_success(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.script("hello", json!([{"say": "Hello."}]));
    assert_eq!(agent.json("agent send 'say @@hello@@'; sleep 1sec; agent send 'again @@hello@@'"), "Hello.");
    agent.nu("sleep 1sec").success();
    assert_eq!(agent.requests().len(), 2, "a request was made that the user did not ask for");

    agent.script("words", json!([{"say": "Seven."}]));
    assert_mentions(&agent.error("agent send 'count @@words@@' --as int --new"), &["does not fit"]);
    let repair: serde_json::Value = serde_json::from_str(&agent.last_request()).unwrap();
    let tools = repair["body"]["tools"].to_string().to_lowercase();
    assert!(
        !["read", "shell", "bash", "exec", "write"].iter().any(|name| tools.contains(&format!("\"name\":\"{name}"))),
        "{tools}"
    );
    assert_eq!(agent.json("agent sessions | length"), 2);

    agent.script("run", json!([{"run": "rm test.sh"}, {"say": "Done."}]));
    assert_mentions(&agent.error("agent send 'go @@run@@' --new"), &["--approve [execute]"]);
    assert_eq!(
        agent.json("agent send 'go @@run@@' --new --approve-all; git checkout -q .; (agent runs).input_tokens"),
        json!([41008])
    );
    // Qwen Code goes on by itself after a cut, and tells of none.
    if preset == "qwen" {
        return;
    }
    agent.script("cut", json!([{"say": "Half of", "cut": true}]));
    agent.error("agent send 'go @@cut@@' --new | save -f notes.txt");
    assert_eq!(agent.json("git status --porcelain"), "");
}

fn a_rule_that_forbids_still_holds(preset: &str) {
    let agent = CodingAgent::add(preset);
    let (file, settings) = match preset {
        "claude" => ("home/.claude/settings.json", json!({"permissions": {"deny": ["Bash(rm:*)"]}})),
        "qwen" => ("home/.qwen/settings.json", json!({"permissions": {"deny": ["Bash(rm *)"]}})),
        _ => ("home/.config/opencode/opencode.json", json!({"permission": {"bash": {"*": "allow", "rm *": "deny"}}})),
    };
    agent.add_settings(file, settings);
    agent.script("default", json!([{"run": "rm test.sh"}, {"run": "touch made"}, {"say": "Done."}]));
    agent.json("agent send 'go on' --approve-all");
    assert_eq!(agent.json("git status --porcelain"), "?? made");
}

fn signed_out_is_told_with_the_command(preset: &str) {
    let agent = CodingAgent::add(preset);
    agent.nu("rm -r ~/.codex/config.toml ~/.gemini/settings.json ~/.qwen/settings.json").success();
    let signed_out =
        "hide-env ANTHROPIC_API_KEY GEMINI_API_KEY OPENAI_API_KEY OPENAI_BASE_URL OPENAI_MODEL GOOGLE_GEMINI_BASE_URL";
    let command = json!({"claude": "claude-agent-acp --cli auth login", "codex": "codex-acp cli login", "gemini": "`gemini`", "qwen": "`qwen`"});
    let command = command[preset].as_str().unwrap();
    let check = agent.json(&format!("{signed_out}; agent doctor | where check == 'agent {preset}' | first"));
    assert_mentions(&check.to_string(), &["\"error\"", command]);
    assert_mentions(&agent.error(&format!("{signed_out}; agent send 'say hello'")), &[command]);
}

crate::on_each!([claude codex gemini qwen opencode]:
    advice_changes_nothing,
    a_strange_project_starts_nothing_until_it_is_trusted,
    only_a_whole_answer_is_a_success
);
crate::on_each!([claude qwen opencode]: a_rule_that_forbids_still_holds);
crate::on_each!([claude codex gemini qwen]: signed_out_is_told_with_the_command);

#[test]
fn codex_takes_a_key_from_the_environment_and_stores_none() {
    let agent = CodingAgent::add("codex");
    agent.write("home/.codex/config.toml", "check_for_update_on_startup = false\n[analytics]\nenabled = false\n");
    assert_eq!(agent.json("agent doctor | where check == 'agent codex' | get status"), json!(["ok"]));
    assert_eq!(agent.json("agent send 'say hello'"), "Nothing to do.");
    assert!(!agent.path("home/.codex/auth.json").exists());
}
