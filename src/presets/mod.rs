//! The agents that one word adds. All that is particular to a coding agent stands in its folder here.

pub mod claude;
pub mod codex;
mod gemini;
mod launch;
mod opencode;
mod qwen;
#[cfg(test)]
mod search_tests;
pub mod trust;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use launch::Launch;
use trust::SettingsFile;

use crate::abi::extension::{Access, Env};
use crate::history::programs::format::{Format, Variables};

pub struct Preset {
    pub name: &'static str,
    pub title: &'static str,
    /// The program whose presence on PATH suggests this preset, and the line that installs it.
    pub program: Option<(&'static str, &'static str)>,
    pub serves: Serves,
}

pub enum Serves {
    Coding(&'static dyn CodingAgent),
    Chat { url: &'static str, key_env: Option<&'static str> },
}

/// It takes the place of a coding agent's own, which is thousands of tokens about tools that such a turn lacks.
const TEXT_ONLY_SYSTEM: &str = "Answer the user's request directly, in the form that it asks for. You have no tools.";

/// What a new session is for.
#[derive(Clone, Copy)]
pub struct SessionPurpose<'a> {
    pub access: Access,
    pub cwd: &'a Path,
    /// With one, an agent does not ask its model to make one up.
    pub title: &'a str,
}

pub trait CodingAgent: Sync {
    /// What makes its program speak ACP.
    fn arguments(&self) -> &'static [&'static str];

    /// Part of the name that it gives when it starts.
    fn greets_as(&self) -> &'static str;

    /// Its mode that asks before it edits a file or runs a command, and then those that allow even less.
    fn careful_modes(&self) -> &'static [&'static str];

    /// Sets up every process of it.
    fn prepare(&self, _launch: &mut Launch) -> Result<(), String> {
        Ok(())
    }

    /// Has a process ask, where no mode does that.
    fn make_ask(&self, _launch: &mut Launch) -> Result<(), String> {
        Ok(())
    }

    /// Leaves a process only the tools of `access`, and no hook, MCP server or allow rule.
    fn restrain(&self, launch: &mut Launch, access: Access) -> Result<(), String>;

    /// Whether it loads nothing of a project once it is restrained. If not, it gives advice in an empty folder.
    fn can_be_restrained_in_a_project(&self) -> bool {
        true
    }

    /// The `_meta` of a `session/new`.
    fn session_meta(&self, _purpose: SessionPurpose) -> Option<Value> {
        None
    }

    /// Whether only its own history tells that a reply was cut, and what a whole turn cost.
    fn tells_only_its_history(&self) -> bool {
        false
    }

    /// Whether each session has its own MCP servers, which change when it is reopened. If not, a run that is lent
    /// something gets a process of its own.
    fn keeps_servers_apart(&self) -> bool {
        false
    }

    /// The MCP tool that a call's id names, as `server_tool`.
    fn mcp_tool_in<'a>(&self, _call: &'a str) -> Option<&'a str> {
        None
    }

    /// The model's own name, in a value of its model option.
    fn model_in<'a>(&self, option: &'a str) -> &'a str {
        option
    }

    /// Whether `session/load` succeeds for a session that it does not have.
    fn loads_unknown_sessions(&self) -> bool {
        false
    }

    /// Whether it makes up a title unless it is sent `session/set_title`.
    fn needs_a_title(&self) -> bool {
        false
    }

    /// Takes a session out of its own history, where `session/delete` does not.
    fn forget(&self, _launch: &Launch, _session: &str) {}

    /// The user's own settings, which may choose its model.
    fn own_settings(&self, env: &Env) -> PathBuf;

    /// The files of a project that can make it start a program, or act unasked.
    fn project_settings(&self) -> &'static [SettingsFile];

    /// Whether the user has trusted this folder in the agent's own program.
    fn trusts(&self, _folder: &Path, _env: &Env) -> bool {
        false
    }

    /// The reader of its own history. `None` if the variables name no folder.
    fn history(&self, variables: &Variables) -> Option<Box<dyn Format>>;

    /// Whether a relative path in this variable starts from a folder of its own.
    fn resolves_itself(&self, _variable: &str) -> bool {
        false
    }

    /// This and the next four read what it says only in words. See [`in_any_wording`].
    fn exit_code_in(&self, _result: &str, _has_failed: bool) -> Option<i64> {
        None
    }

    fn cwd_in(&self, _description: &str) -> Option<String> {
        None
    }

    fn reason_in(&self, _description: &str) -> Option<String> {
        None
    }

    fn says_background(&self, _description: &str) -> bool {
        false
    }

    fn may_be_an_error(&self, _message: &str) -> bool {
        false
    }

    /// A sentence with the command that signs it in. `program` is how its program is run.
    fn how_to_sign_in(&self, program: &str) -> String;
}

pub static PRESETS: [Preset; 9] = [
    claude::PRESET,
    codex::PRESET,
    gemini::PRESET,
    qwen::PRESET,
    opencode::PRESET,
    Preset {
        name: "ollama",
        title: "Ollama",
        program: Some(("ollama", "curl -fsSL https://ollama.com/install.sh | sh")),
        serves: Serves::Chat { url: "http://localhost:11434/v1", key_env: None },
    },
    Preset {
        name: "openai",
        title: "OpenAI",
        program: None,
        serves: Serves::Chat { url: "https://api.openai.com/v1", key_env: Some("OPENAI_API_KEY") },
    },
    Preset {
        name: "anthropic",
        title: "Anthropic",
        program: None,
        serves: Serves::Chat { url: "https://api.anthropic.com/v1", key_env: Some("ANTHROPIC_API_KEY") },
    },
    Preset {
        name: "openrouter",
        title: "OpenRouter",
        program: None,
        serves: Serves::Chat { url: "https://openrouter.ai/api/v1", key_env: Some("OPENROUTER_API_KEY") },
    },
];

impl Preset {
    pub fn named(name: &str) -> Option<&'static Self> {
        PRESETS.iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
    }

    /// The coding agent that gave this name when it was started.
    pub fn greeting_as(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase();
        PRESETS.iter().find(|preset| preset.coding().is_some_and(|agent| name.contains(agent.greets_as())))
    }

    /// The coding agent that a command starts, be it through `npx`, `env` or a path.
    pub fn started_by(command: &[String]) -> Option<&'static Self> {
        let names = |program: &str| command.iter().any(|word| Path::new(word).file_name() == Some(program.as_ref()));
        PRESETS
            .iter()
            .find(|preset| preset.coding().is_some() && preset.program.is_some_and(|(program, _)| names(program)))
    }

    /// `None` for a chat server.
    pub fn coding(&self) -> Option<&'static dyn CodingAgent> {
        match self.serves {
            Serves::Coding(agent) => Some(agent),
            Serves::Chat { .. } => None,
        }
    }

    /// For a coding agent that is started with `command`.
    pub fn how_to_sign_in(&self, command: &[String]) -> Option<String> {
        let agent = self.coding()?;
        let program = command.iter().map(String::as_str).take_while(|word| agent.arguments().first() != Some(word));
        Some(agent.how_to_sign_in(&program.collect::<Vec<_>>().join(" ")))
    }

    /// Whatever chooses a coding agent's model when no option does.
    pub fn own_model(&self, env: &Env) -> Value {
        let is_about_it = |name: &str| {
            ["model", "effort", "base_url", "profile"].iter().any(|word| name.to_lowercase().contains(word))
        };
        let settings =
            self.coding().and_then(|agent| launch::read_settings(&agent.own_settings(env))).unwrap_or_default();
        let settings = settings.as_object().cloned().into_iter().flatten();
        let variables = env.iter().map(|(name, value)| (name.clone(), value.as_str().into()));
        Value::Object(settings.chain(variables).filter(|(name, _)| is_about_it(name)).collect())
    }

    /// What to do when its program is missing.
    pub fn how_to_install(&self) -> Option<String> {
        self.program.map(|(_, line)| format!("Install it with: {line}"))
    }
}

/// What any coding agent's wording gives. An agent may be one of them under another name.
pub fn in_any_wording<T>(read: impl Fn(&dyn CodingAgent) -> Option<T>) -> Option<T> {
    PRESETS.iter().filter_map(Preset::coding).find_map(read)
}

/// A sentence that says how to add a first agent. Programs are only looked for, never run.
pub fn suggestion(is_on_path: impl Fn(&str) -> bool) -> String {
    let lines: Vec<String> = installed(is_on_path).map(|preset| format!("`agent add {}`", preset.name)).collect();
    if lines.is_empty() {
        let names: Vec<&str> = PRESETS.iter().map(|preset| preset.name).collect();
        return format!("Add one with `agent add <preset>`. The presets are {}.", names.join(", "));
    }
    format!("Add one that you have installed: {}.", lines.join(" or "))
}

pub fn installed(is_on_path: impl Fn(&str) -> bool) -> impl Iterator<Item = &'static Preset> {
    PRESETS.iter().filter(move |preset| preset.program.is_some_and(|(program, _)| is_on_path(program)))
}
