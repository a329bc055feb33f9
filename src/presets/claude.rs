//! Claude Code, through its ACP adapter.

use std::path::Path;

use serde_json::{Value, json};

use super::launch::{folder, read_settings};
use super::trust::{Acting, SettingsFile, project_values};
use super::{CodingAgent, Launch, Preset, Serves, SessionPurpose};
use crate::abi::extension::{Access, Env};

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
        Some(json!({"claudeCode": {"options": options}}))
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

    fn how_to_sign_in(&self, program: &str) -> String {
        format!("Sign in with `{program} --cli auth login`, or set $env.ANTHROPIC_API_KEY.")
    }
}
