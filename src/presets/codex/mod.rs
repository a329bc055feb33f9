//! Codex, through its ACP adapter.

mod history;

use std::path::Path;

use serde_json::{Map, Value, json};

use super::launch::{folder, read_settings};
use super::trust::{Acting, SettingsFile};
use super::{CodingAgent, Launch, Preset, Serves};
use crate::abi::extension::{Access, Env};
use crate::history::programs::format::{Format, Variables};
use crate::jsonl::tolerant;

pub const PRESET: Preset = Preset {
    name: "codex",
    title: "Codex",
    program: Some(("codex-acp", "npm install -g @agentclientprotocol/codex-acp")),
    serves: Serves::Coding(&Codex),
};

/// The adapter lays this over Codex's own settings.
const CONFIG: &str = "CODEX_CONFIG";
const ACTING_FEATURES: [&str; 13] = [
    "shell_tool",
    "hooks",
    "apps",
    "plugins",
    "multi_agent",
    "browser_use",
    "computer_use",
    "image_generation",
    "goals",
    "memories",
    "shell_snapshot",
    "tool_suggest",
    "view_image",
];

struct Codex;

fn user_settings(env: &Env) -> Value {
    read_settings(&Codex.own_settings(env)).unwrap_or_default()
}

impl CodingAgent for Codex {
    fn arguments(&self) -> &'static [&'static str] {
        &[]
    }

    fn greets_as(&self) -> &'static str {
        "codex"
    }

    fn careful_modes(&self) -> &'static [&'static str] {
        &["read-only"]
    }

    fn prepare(&self, launch: &mut Launch) -> Result<(), String> {
        launch.set("CODEX_ACP_PROMPT_SUGGESTIONS", "false");
        let (env, settings) = (&launch.env, user_settings(&launch.env));
        let key = ["CODEX_API_KEY", "OPENAI_API_KEY"]
            .into_iter()
            .find(|name| env.get(*name).is_some_and(|key| !key.is_empty()));
        let has_own_way = folder(env, "CODEX_HOME", ".codex").join("auth.json").exists()
            || settings["model_provider"].as_str().is_some_and(|provider| provider != "openai")
            || settings["cli_auth_credentials_store"].as_str().is_some_and(|store| store != "file")
            || env.contains_key("MODEL_PROVIDER")
            || env.get(CONFIG).is_some_and(|config| config.contains("model_provider"));
        // Its own provider reads no variable, and signing in with a key would write that key to a file.
        if let Some(key) = key.filter(|_| !has_own_way) {
            let url = settings["openai_base_url"].as_str().or(env.get("OPENAI_BASE_URL").map(String::as_str));
            let provider = json!({"name": "OpenAI", "base_url": url.unwrap_or("https://api.openai.com/v1"), "env_key": key, "wire_api": "responses"});
            launch.merge_into(
                CONFIG,
                json!({"model_provider": "openai-key", "model_providers": {"openai-key": provider}}),
            );
        }
        Ok(())
    }

    /// It reads only through its shell, so it is left with no tool that reads.
    fn restrain(&self, launch: &mut Launch, access: Access) -> Result<(), String> {
        let own = launch.env.get(CONFIG).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let names = |settings: Value| {
            Vec::from_iter(settings["mcp_servers"].as_object().into_iter().flat_map(Map::keys).cloned())
        };
        let servers = [user_settings(&launch.env), own].into_iter().flat_map(names);
        let settings = json!({
            "features": Map::from_iter(ACTING_FEATURES.map(|name| (name.to_owned(), false.into()))),
            "mcp_servers": Map::from_iter(servers.map(|name| (name, json!({"enabled": false})))),
            "notify": [],
            "web_search": "disabled",
        });
        launch.merge_into(CONFIG, settings);
        if access == Access::TextOnly {
            let bare = json!({
                "model_instructions_file": launch.write(super::TEXT_ONLY_SYSTEM, "md")?,
                "project_doc_max_bytes": 0,
                "include_permissions_instructions": false,
                "include_environment_context": false,
                "skills": {"include_instructions": false},
            });
            launch.merge_into(CONFIG, bare);
        }
        Ok(())
    }

    /// The adapter trusts every directory, and starts the servers that it names.
    fn can_be_restrained_in_a_project(&self) -> bool {
        false
    }

    fn needs_a_title(&self) -> bool {
        true
    }

    /// `session/delete` only moves it to an archive.
    fn forget(&self, launch: &Launch, session: &str) {
        let _ = launch.run(&[], &["cli", "delete", "--force", session]);
    }

    fn keeps_servers_apart(&self) -> bool {
        true
    }

    fn own_settings(&self, env: &Env) -> std::path::PathBuf {
        folder(env, "CODEX_HOME", ".codex").join("config.toml")
    }

    fn project_settings(&self) -> &'static [SettingsFile] {
        const ACTING: &[&str] = &[
            "hooks",
            "mcp_servers",
            "notify",
            "approval_policy",
            "sandbox_mode",
            "sandbox_workspace_write",
            "permissions",
            "model_providers",
            "openai_base_url",
            "shell_environment_policy.set",
            "plugins",
            "marketplaces",
        ];
        &[
            SettingsFile(".codex/config.toml", Acting::Settings(ACTING)),
            SettingsFile(".codex/hooks.json", Acting::Settings(&["hooks"])),
            SettingsFile(".codex/agents/*.toml", Acting::Settings(ACTING)),
            SettingsFile(".codex/rules/*.rules", Acting::Whole),
        ]
    }

    fn trusts(&self, place: &Path, env: &Env) -> bool {
        let settings = user_settings(env);
        [place, &crate::project::project_root(place)]
            .iter()
            .any(|folder| settings["projects"][&*folder.to_string_lossy()]["trust_level"] == "trusted")
    }

    fn history(&self, variables: &Variables) -> Option<Box<dyn Format>> {
        history::open(variables)
    }

    fn how_to_sign_in(&self, program: &str) -> String {
        format!("Sign in with `{program} cli login`, or set $env.OPENAI_API_KEY.")
    }
}

// What it adds under `_meta`.
tolerant! {
    struct CodexMeta {
        thread_status: ThreadStatus,
        /// Of a question.
        is_secret: bool,
    }

    struct ThreadStatus {
        r#type: Option<String>,
    }

}
