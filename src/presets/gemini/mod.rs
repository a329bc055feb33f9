//! Gemini CLI.

pub(super) mod history;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::launch::{folder, read_settings};
use super::trust::{Acting, SettingsFile, in_trusted_folders};
use super::{CodingAgent, Launch, Preset, Serves};
use crate::abi::extension::{Access, Env};
use crate::history::programs::format::{Format, Variables};
use crate::project::project_root;

pub const PRESET: Preset = Preset {
    name: "gemini",
    title: "Gemini CLI",
    program: Some(("gemini", "npm install -g @google/gemini-cli")),
    serves: Serves::Coding(&Gemini),
};

const READING_TOOLS: [&str; 4] = ["read_file", "grep_search", "glob", "list_directory"];

struct Gemini;

fn home(env: &Env) -> PathBuf {
    folder(env, "GEMINI_CLI_HOME", "").join(".gemini")
}

/// The rules in a folder of settings that do not allow, raised above ours.
fn forbidding_rules(folder: &Path) -> Vec<Value> {
    let files = fs::read_dir(folder.join("policies")).into_iter().flatten().flatten();
    let rules = files.filter_map(|file| read_settings(&file.path())?["rule"].as_array().cloned()).flatten();
    let denying = |mut rule: Value| {
        (rule["decision"], rule["priority"]) = ("deny".into(), 999.into());
        rule
    };
    rules.filter(|rule| rule["decision"] == "deny" && rule["toolName"] != "*").map(denying).collect()
}

impl CodingAgent for Gemini {
    fn arguments(&self) -> &'static [&'static str] {
        &["--acp"]
    }

    fn greets_as(&self) -> &'static str {
        "gemini-cli"
    }

    fn careful_modes(&self) -> &'static [&'static str] {
        &["default", "plan"]
    }

    fn restrain(&self, launch: &mut Launch, access: Access) -> Result<(), String> {
        // In a folder that it does not trust, it runs no hook and loads nothing of the project's.
        launch.set("GEMINI_CLI_TRUST_WORKSPACE", "false");
        let mut rules = vec![json!({"toolName": "*", "decision": "deny", "priority": 997})];
        if access == Access::Reading {
            rules.push(json!({"toolName": READING_TOOLS, "decision": "allow", "priority": 998}));
            let folders = [home(&launch.env), project_root(&launch.cwd).join(".gemini")];
            rules.extend(folders.iter().flat_map(|folder| forbidding_rules(folder)));
        } else {
            launch.set("GEMINI_SYSTEM_MD", launch.write(super::TEXT_ONLY_SYSTEM, "md")?);
        }
        let policy =
            launch.write(&toml::to_string(&json!({"rule": rules})).map_err(|error| error.to_string())?, "toml")?;
        // The first flag is passed over on a machine that has policies of its own.
        launch.add(&[
            "--admin-policy",
            &policy,
            "--policy",
            &policy,
            "--extensions",
            "none",
            "--allowed-mcp-server-names",
            "none",
        ]);
        Ok(())
    }

    fn tells_only_its_history(&self) -> bool {
        true
    }

    /// Its own `--delete-session` takes seconds to start.
    fn forget(&self, launch: &Launch, session: &str) {
        let projects = fs::read_dir(home(&launch.env).join("tmp")).into_iter().flatten().flatten();
        let chats =
            projects.flat_map(|project| fs::read_dir(project.path().join("chats")).into_iter().flatten().flatten());
        let is_its = |path: &PathBuf| {
            path.file_stem().is_some_and(|name| name.to_string_lossy().ends_with(&format!("-{session:.8}")))
                && fs::read_to_string(path).is_ok_and(|text| text.contains(session))
        };
        chats.map(|chat| chat.path()).filter(is_its).for_each(|path| drop(fs::remove_file(path)));
    }

    fn keeps_servers_apart(&self) -> bool {
        true
    }

    /// It starts each id with the name of the tool.
    fn mcp_tool_in<'a>(&self, call: &'a str) -> Option<&'a str> {
        Some(call.strip_prefix("mcp_")?.split_once("__")?.0)
    }

    fn own_settings(&self, env: &Env) -> std::path::PathBuf {
        home(env).join("settings.json")
    }

    fn project_settings(&self) -> &'static [SettingsFile] {
        const ACTING: &[&str] = &[
            "hooks",
            "mcpServers",
            "mcp.serverCommand",
            "tools.allowed",
            "tools.core",
            "tools.discoveryCommand",
            "tools.callCommand",
            "tools.sandbox",
            "general.defaultApprovalMode",
            "policyPaths",
            "context.includeDirectories",
        ];
        &[
            SettingsFile(".gemini/settings.json", Acting::Settings(ACTING)),
            SettingsFile(".gemini/policies/*.toml", Acting::Whole),
            SettingsFile(".gemini/agents/*.md", Acting::FrontMatter(&["mcp_servers", "mcpServers"])),
        ]
    }

    fn trusts(&self, place: &Path, env: &Env) -> bool {
        let file =
            env.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH").map_or(home(env).join("trustedFolders.json"), PathBuf::from);
        in_trusted_folders(&file, place)
    }

    fn history(&self, variables: &Variables) -> Option<Box<dyn Format>> {
        history::open(variables)
    }

    fn cwd_in(&self, description: &str) -> Option<String> {
        let rest =
            description.strip_prefix("[current working directory ").or_else(|| description.strip_prefix("[in "))?;
        Some(rest.split_once("] ").map_or(rest.trim_end_matches(']'), |(cwd, _)| cwd).to_owned())
    }

    fn reason_in(&self, description: &str) -> Option<String> {
        self.cwd_in(description)?;
        Some(description.split_once("] (")?.1.rsplit_once(')')?.0.to_owned())
    }

    fn says_background(&self, description: &str) -> bool {
        ["[background]", "Background process started", "Command moved to background"]
            .iter()
            .any(|words| description.contains(words))
    }

    fn how_to_sign_in(&self, program: &str) -> String {
        format!("Run `{program}` and sign in there with /auth, or set $env.GEMINI_API_KEY.")
    }
}
