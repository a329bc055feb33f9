//! Qwen Code.

mod history;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::launch::{folder, read_settings};
use super::trust::{Acting, SettingsFile, in_trusted_folders, project_values};
use super::{CodingAgent, Launch, Preset, Serves};
use crate::abi::extension::{Access, Env};
use crate::history::programs::format::{Format, Variables};

pub const PRESET: Preset = Preset {
    name: "qwen",
    title: "Qwen Code",
    program: Some(("qwen", "npm install -g @qwen-code/qwen-code")),
    serves: Serves::Coding(&Qwen),
};

const SYSTEM_VARIABLE: &str = "QWEN_CODE_SYSTEM_SETTINGS_PATH";
const SYSTEM_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/QwenCode/settings.json"
} else {
    "/etc/qwen-code/settings.json"
};

const READING_TOOLS: &str = "read_file grep_search glob list_directory";
/// One that is not listed has to ask, and is denied.
const ACTING_TOOLS: &str = "agent ask_user_question edit enter_plan_mode exit_plan_mode get_goal list_agents notebook_edit \
    run_shell_command skill tool_call tool_search update_goal write_file cron_create cron_delete cron_list enter_worktree \
    exit_worktree loop_wakeup read_mcp_resource record_artifact report_findings send_message task_stop web_fetch";

struct Qwen;

impl CodingAgent for Qwen {
    fn arguments(&self) -> &'static [&'static str] {
        &["--acp"]
    }

    fn greets_as(&self) -> &'static str {
        "qwen-code"
    }

    fn careful_modes(&self) -> &'static [&'static str] {
        &["default", "plan"]
    }

    fn prepare(&self, launch: &mut Launch) -> Result<(), String> {
        launch.set("QWEN_DISABLE_AUTO_TITLE", "1");
        launch.overlay_file(SYSTEM_VARIABLE, SYSTEM_SETTINGS, json!({"ui": {"enableFollowupSuggestions": false}}))
    }

    fn restrain(&self, launch: &mut Launch, access: Access) -> Result<(), String> {
        // Its safe mode loads no hook, server or rule, and takes no list of the tools to keep.
        let own = read_settings(&self.own_settings(&launch.env)).unwrap_or_default();
        let rules =
            [project_values(self, &launch.cwd, "permissions.deny"), vec![own["permissions"]["deny"].clone()]].concat();
        let denied = rules.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str);
        let reading = READING_TOOLS.split(' ').filter(|_| access != Access::Reading);
        launch.add(&["--safe-mode", "--chat-recording=false"]);
        if access == Access::TextOnly {
            launch.set("QWEN_SYSTEM_MD", launch.write(super::TEXT_ONLY_SYSTEM, "md")?);
        }
        for rule in ACTING_TOOLS.split(' ').chain(reading).chain(denied) {
            launch.add(&[&format!("--exclude-tools={rule}")]);
        }
        Ok(())
    }

    /// As in `$runtime|openai|qwen3-coder-plus(openai)`.
    fn model_in<'a>(&self, option: &'a str) -> &'a str {
        let named = option.rsplit('|').next().unwrap_or(option);
        named.rsplit_once('(').map_or(named, |(model, _provider)| model)
    }

    fn loads_unknown_sessions(&self) -> bool {
        true
    }

    fn own_settings(&self, env: &crate::abi::extension::Env) -> std::path::PathBuf {
        folder(env, "QWEN_HOME", ".qwen").join("settings.json")
    }

    fn project_settings(&self) -> &'static [SettingsFile] {
        const ACTING: &[&str] = &[
            "hooks",
            "mcpServers",
            "mcp.serverCommand",
            "permissions.allow",
            "tools.allowed",
            "tools.approvalMode",
            "tools.discoveryCommand",
            "tools.callCommand",
            "tools.sandbox",
            "env",
            "modelProviders",
            "security.auth",
        ];
        const FRONT_MATTER: Acting = Acting::FrontMatter(&["hooks", "allowedTools", "mcpServers", "approvalMode"]);
        &[
            SettingsFile(".qwen/settings.json", Acting::Settings(ACTING)),
            SettingsFile(".mcp.json", Acting::Settings(&["mcpServers"])),
            SettingsFile(".qwen/agents/*.md", FRONT_MATTER),
            SettingsFile(".qwen/skills/*/SKILL.md", FRONT_MATTER),
        ]
    }

    fn trusts(&self, place: &Path, env: &Env) -> bool {
        let usual = folder(env, "QWEN_HOME", ".qwen").join("trustedFolders.json");
        in_trusted_folders(&env.get("QWEN_CODE_TRUSTED_FOLDERS_PATH").map_or(usual, PathBuf::from), place)
    }

    fn history(&self, variables: &Variables) -> Option<Box<dyn Format>> {
        history::open(variables)
    }

    fn exit_code_in(&self, result: &str, _: bool) -> Option<i64> {
        result.strip_prefix("Command: ")?.rsplit_once("\nExit Code: ")?.1.lines().next()?.parse().ok()
    }

    fn how_to_sign_in(&self, program: &str) -> String {
        format!("Run `{program}` and sign in there with /auth.")
    }
}
