//! The agents that one word adds.

use std::path::Path;

pub struct Preset {
    pub name: &'static str,
    pub title: &'static str,
    /// The program whose presence on PATH suggests this preset, and the line that installs it.
    pub program: Option<(&'static str, &'static str)>,
    pub serves: Serves,
}

pub enum Serves {
    /// `arguments` make the program speak ACP, and `greets_as` is part of the name that it then gives.
    Coding {
        arguments: &'static [&'static str],
        greets_as: &'static str,
        asking: Asking,
    },
    Chat {
        url: &'static str,
        key_env: Option<&'static str>,
    },
}

/// What makes a coding agent ask before it edits a file or runs a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Asking {
    Mode(&'static str),
    Variable(&'static str, &'static str),
}

/// An opencode sub-agent's request never reaches the client and hangs the turn, so `task` is denied.
const OPENCODE_ASKS: &str = r#"{"edit":"ask","bash":"ask","webfetch":"ask","task":"deny"}"#;

pub static PRESETS: [Preset; 9] = [
    Preset {
        name: "claude",
        title: "Claude Code",
        program: Some(("claude-agent-acp", "npm install -g @agentclientprotocol/claude-agent-acp")),
        serves: Serves::Coding { arguments: &[], greets_as: "claude", asking: Asking::Mode("default") },
    },
    Preset {
        name: "codex",
        title: "Codex",
        program: Some(("codex-acp", "npm install -g @agentclientprotocol/codex-acp")),
        serves: Serves::Coding { arguments: &[], greets_as: "codex", asking: Asking::Mode("read-only") },
    },
    Preset {
        name: "gemini",
        title: "Gemini CLI",
        program: Some(("gemini", "npm install -g @google/gemini-cli")),
        serves: Serves::Coding { arguments: &["--acp"], greets_as: "gemini-cli", asking: Asking::Mode("default") },
    },
    Preset {
        name: "qwen",
        title: "Qwen Code",
        program: Some(("qwen", "npm install -g @qwen-code/qwen-code")),
        serves: Serves::Coding { arguments: &["--acp"], greets_as: "qwen-code", asking: Asking::Mode("default") },
    },
    Preset {
        name: "opencode",
        title: "opencode",
        program: Some(("opencode", "npm install -g opencode-ai")),
        serves: Serves::Coding {
            arguments: &["acp"],
            greets_as: "opencode",
            asking: Asking::Variable("OPENCODE_PERMISSION", OPENCODE_ASKS),
        },
    },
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
        PRESETS.iter().find(|preset| preset.name == name)
    }

    /// The coding agent that gave this name when it was started.
    pub fn greeting_as(name: &str) -> Option<&'static Self> {
        let name = name.to_lowercase();
        PRESETS
            .iter()
            .find(|preset| matches!(preset.serves, Serves::Coding { greets_as, .. } if name.contains(greets_as)))
    }

    /// The coding agent that a command starts, be it through `npx`, `env` or a path.
    pub fn started_by(command: &[String]) -> Option<&'static Self> {
        let names = |program: &str| command.iter().any(|word| Path::new(word).file_name() == Some(program.as_ref()));
        PRESETS
            .iter()
            .find(|preset| preset.asking().is_some() && preset.program.is_some_and(|(program, _)| names(program)))
    }

    /// `None` for a chat server.
    pub fn asking(&self) -> Option<Asking> {
        match self.serves {
            Serves::Coding { asking, .. } => Some(asking),
            Serves::Chat { .. } => None,
        }
    }

    /// What to do when its program is missing.
    pub fn how_to_install(&self) -> Option<String> {
        self.program.map(|(_, line)| format!("Install it with: {line}"))
    }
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
