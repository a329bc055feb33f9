//! A maker's own coding agent in a scratch HOME, behind the scripted model.

use std::io::{BufRead, BufReader};
use std::ops::Deref;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::from_script;
use crate::rig::HostProcess;
use crate::support::Sandbox;

const GEMINI_SETTINGS: &str = r#"{"security": {"auth": {"selectedType": "gemini-api-key"}}, "general": {"enableAutoUpdate": false},
    "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false}}"#;

const QWEN_SETTINGS: &str = r#"{"general": {"enableAutoUpdate": false}, "telemetry": {"enabled": false},
    "memory": {"enableManagedAutoMemory": false}, "privacy": {"usageStatisticsEnabled": false}, "security": {"auth": {"selectedType": "openai"}}}"#;

pub struct CodingAgent {
    sandbox: Sandbox,
    _model: HostProcess,
}

impl CodingAgent {
    /// Adds the preset in a project whose one test fails.
    pub fn add(preset: &str) -> Self {
        let mut sandbox = Sandbox::new();
        let folder = sandbox.write("model/requests.jsonl", "").with_file_name("");
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/backends/model.py");
        let mut model =
            HostProcess(sandbox.command("python3").arg(script).arg(folder).stdout(Stdio::piped()).spawn().unwrap());
        let url = BufReader::new(model.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        sandbox
            .set_env("PATH", format!("{}:{}:/usr/bin:/bin", sandbox.path("bin").display(), from_script("AGENTS_PATH")));
        for (name, value) in [
            ("ANTHROPIC_BASE_URL", url.as_str()),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
            ("GOOGLE_GEMINI_BASE_URL", &url),
            ("GEMINI_API_KEY", "dummy"),
            ("GEMINI_MODEL", "gemini-2.5-flash"),
            ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
            ("SCRIPTED_KEY", "dummy"),
        ] {
            sandbox.set_env(name, value);
        }
        for (name, value) in [
            ("OPENAI_BASE_URL", &*format!("{url}/v1")),
            ("OPENAI_API_KEY", "dummy"),
            ("OPENAI_MODEL", "scripted"),
            ("npm_config_offline", "true"),
        ] {
            sandbox.set_env(name, value);
        }
        for part in ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"] {
            sandbox.set_env(&format!("OPENCODE_DISABLE_{part}"), "1");
        }
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": format!("{url}/v1")},
    "models": {"scripted": {"limit": {"context": 100_000, "output": 4096}}}});
        let opencode = json!({"model": "mock/scripted", "enabled_providers": ["mock"], "autoupdate": false, "share": "disabled",
    "lsp": false, "formatter": false, "provider": {"mock": provider}});
        sandbox.write("home/.config/opencode/opencode.json", opencode.to_string());
        sandbox.write("home/.qwen/settings.json", QWEN_SETTINGS);
        let codex = format!(
            "model = 'gpt-5.5'\nmodel_provider = 'scripted'\ncheck_for_update_on_startup = false\n[analytics]\nenabled = false\n\
             [model_providers.scripted]\nname = 'scripted'\nbase_url = '{url}/v1'\nenv_key = 'SCRIPTED_KEY'\nwire_api = 'responses'\n"
        );
        sandbox.write("home/.codex/config.toml", codex);
        sandbox.write("home/.gemini/settings.json", GEMINI_SETTINGS);
        sandbox.write("work/calc.sh", format!("{}add() {{ echo $(($1 - $2)); }}\n", "# Sums.\n".repeat(39)));
        sandbox.write("work/test.sh", ". ./calc.sh\n[ \"$(add 2 3)\" = 5 ] || { echo 'add is wrong'; exit 3; }\n");
        sandbox.write("work/notes.txt", "committed\n");
        sandbox
            .nu("git init -q; git add .; git -c user.name=test -c user.email=test@example.org commit -qm first")
            .success();
        sandbox.nu(&format!("agent add {preset}")).success();
        Self { sandbox, _model: model }
    }

    /// What the model does for a prompt that has `@@name@@`.
    pub fn script(&self, name: &str, steps: Value) {
        self.write(&format!("model/{name}.json"), steps.to_string());
    }

    pub fn mend_step(&self) -> Value {
        json!({"edit": self.path("work/calc.sh"), "old": "add() { echo $(($1 - $2)); }", "new": "add() { echo $(($1 + $2)); }"})
    }

    pub fn requests(&self) -> Vec<String> {
        self.read("model/requests.jsonl").lines().map(str::to_owned).collect()
    }

    pub fn last_request(&self) -> String {
        self.requests().pop().unwrap()
    }

    /// Adds fields to a file of JSON.
    pub fn add_settings(&self, file: &str, fields: Value) {
        let mut all: Value =
            std::fs::read(self.path(file)).map_or(json!({}), |text| serde_json::from_slice(&text).unwrap());
        fields.as_object().unwrap().iter().for_each(|(name, value)| all[name] = value.clone());
        self.write(file, all.to_string());
    }
}

impl Deref for CodingAgent {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

impl Drop for CodingAgent {
    fn drop(&mut self) {
        self.nu("agent stop");
    }
}
