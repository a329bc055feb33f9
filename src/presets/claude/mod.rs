//! Claude Code, through its ACP adapter.

mod history;

use std::path::Path;

use serde_json::{Value, json};

use super::launch::{folder, read_settings};
use super::trust::{Acting, SettingsFile, project_values};
use super::{CodingAgent, Launch, Preset, Serves, SessionPurpose};
use crate::abi::extension::{Access, Env};
use crate::history::programs::format::{Format, Variables};
use crate::jsonl::tolerant;

pub const PRESET: Preset = Preset {
    name: "claude",
    title: "Claude Code",
    program: Some(("claude-agent-acp", "npm install -g @agentclientprotocol/claude-agent-acp")),
    serves: Serves::Coding(&Claude),
};

const ACTING: Acting = Acting::Settings(&[
    "hooks",
    "permissions.allow",
    "permissions.defaultMode",
    "permissions.additionalDirectories",
    "env",
    "sandbox",
    "enabledPlugins",
    "extraKnownMarketplaces",
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "otelHeadersHelper",
    "proxyAuthHelper",
    "statusLine",
    "fileSuggestion",
]);
const FRONT_MATTER: Acting = Acting::FrontMatter(&["hooks", "allowed-tools", "mcpServers", "permissionMode"]);

struct Claude;

impl CodingAgent for Claude {
    fn arguments(&self) -> &'static [&'static str] {
        &[]
    }

    fn greets_as(&self) -> &'static str {
        "claude"
    }

    fn careful_modes(&self) -> &'static [&'static str] {
        &["default", "plan", "dontAsk"]
    }

    fn prepare(&self, launch: &mut Launch) -> Result<(), String> {
        launch.set("CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false");
        Ok(())
    }

    /// Each session is restrained by itself.
    fn restrain(&self, _: &mut Launch, _: Access) -> Result<(), String> {
        Ok(())
    }

    fn session_meta(&self, SessionPurpose { access, cwd, title }: SessionPurpose) -> Option<Value> {
        if access == Access::Full {
            return Some(json!({"claudeCode": {"options": {"title": title}}}));
        }
        let rules =
            ["permissions.deny", "permissions.ask"].into_iter().flat_map(|path| project_values(self, cwd, path));
        let denied: Vec<Value> = rules.filter_map(|list| list.as_array().cloned()).flatten().collect();
        let options = json!({
            "title": title,
            "tools": if access == Access::Reading { vec!["Read", "Grep", "Glob"] } else { Vec::new() },
            "strictMcpConfig": true,
            // The user's own settings say how it signs in.
            "settingSources": ["user"],
            "settings": {"disableAllHooks": true, "autoMemoryEnabled": false, "permissions": {"deny": denied}},
            "persistSession": false,
        });
        let mut meta = json!({"claudeCode": {"options": options}});
        if access == Access::TextOnly {
            meta["systemPrompt"] = super::TEXT_ONLY_SYSTEM.into();
        }
        Some(meta)
    }

    fn keeps_servers_apart(&self) -> bool {
        true
    }

    fn own_settings(&self, env: &Env) -> std::path::PathBuf {
        folder(env, "CLAUDE_CONFIG_DIR", ".claude").join("settings.json")
    }

    fn project_settings(&self) -> &'static [SettingsFile] {
        &[
            SettingsFile(".claude/settings.json", ACTING),
            SettingsFile(".claude/settings.local.json", ACTING),
            SettingsFile(".mcp.json", Acting::Settings(&["mcpServers"])),
            SettingsFile(".claude/agents/**/*.md", FRONT_MATTER),
            SettingsFile(".claude/commands/**/*.md", FRONT_MATTER),
            SettingsFile(".claude/skills/*/SKILL.md", FRONT_MATTER),
        ]
    }

    fn trusts(&self, place: &Path, env: &Env) -> bool {
        let state = read_settings(&folder(env, "CLAUDE_CONFIG_DIR", "").join(".claude.json")).unwrap_or_default();
        let root = crate::project::project_root(place);
        let mut inside = place.ancestors().take_while(|above| above.starts_with(&root));
        inside.any(|above| state["projects"][&*above.to_string_lossy()]["hasTrustDialogAccepted"] == true)
    }

    fn history(&self, variables: &Variables) -> Option<Box<dyn Format>> {
        history::open(variables)
    }

    fn exit_code_in(&self, result: &str, has_failed: bool) -> Option<i64> {
        result.strip_prefix("Exit code ").filter(|_| has_failed)?.lines().next()?.parse().ok()
    }

    /// It says this as if it were the answer, and then fails the prompt with the same words.
    fn may_be_an_error(&self, message: &str) -> bool {
        message.starts_with("API Error")
    }

    fn how_to_sign_in(&self, program: &str) -> String {
        format!("Sign in with `{program} --cli auth login`, or set $env.ANTHROPIC_API_KEY.")
    }
}

// What it adds under `_meta`.
tolerant! {
    struct ClaudeMeta {
        tool_name: Option<String>,
        /// The call that started the sub-agent that this comes from.
        parent_tool_use_id: Option<String>,
        tool_response: Option<ClaudeToolResponse>,
    }

    struct ClaudeToolResponse {
        is_async: bool,
        interrupted: Option<bool>,
        background_task_id: Option<String>,
        /// Why an exit code of 1, as from `grep`, is no error.
        return_code_interpretation: Option<String>,
    }

}

impl ClaudeToolResponse {
    pub fn exit_code(&self) -> Option<i64> {
        let has_exited = self.interrupted == Some(false) && self.background_task_id.is_none();
        has_exited.then(|| self.return_code_interpretation.is_some().into())
    }
}
