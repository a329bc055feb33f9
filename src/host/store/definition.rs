use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::files;
use super::root::Root;
use crate::abi::extension::{Announcement, Choices};
use crate::abi::{Layout, Name, State, extension, file};
use crate::host::fault::{Fault, Result};
use crate::presets::Preset;
use crate::sys::process;

/// An agent as `agent add` described it: the folder `agent/<name>.d`.
#[derive(Clone, Debug)]
pub struct Definition {
    pub name: Name,
    pub backend: BackendSettings,
    pub model: String,
    pub system: String,
    pub profile: Announcement,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "backend", rename_all = "snake_case")]
pub enum BackendSettings {
    Chat(ChatSettings),
    Acp { command: Vec<String> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChatSettings {
    pub url: String,
    /// The name of the variable that holds the key.
    pub key_env: Option<String>,
    pub context_tokens: Option<usize>,
    pub timeout_ms: Option<u64>,
    /// More headers, each with the name of the variable that holds its value.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub header_env: BTreeMap<String, String>,
}

impl Definition {
    /// Read afresh for each run, so that an edit needs no restart.
    pub fn load(root: &Root, name: &Name) -> Result<Self> {
        let folder = root.layout.controls(name);
        if !folder.exists() {
            return Err(Fault::new("ENOENT", format!("the local host has no agent `{name}`"))
                .help("See `agent list`, or add it with `agent add`."));
        }
        let path = folder.join(file::META);
        let damaged = |error: &dyn std::fmt::Display| {
            Fault::invalid(format!("{} is damaged: {error}", path.display()))
                .help(format!("Correct it, or run `agent rm {name}` and add the agent again."))
        };
        let meta: Value = serde_json::from_str(&files::read(&path)?).map_err(|error| damaged(&error))?;
        let own = &meta[Announcement::FIELD];
        if own["extension"].as_u64() > Some(extension::VERSION.into()) {
            return Err(Fault::new("ENOSYS", format!("`{name}` was added by a newer version"))
                .help("Install a newer nu_plugin_agent."));
        }
        Ok(Self {
            name: name.clone(),
            backend: match own["backend"].as_str() {
                // Read by itself, so that an error names its field.
                Some("chat") => {
                    BackendSettings::Chat(serde_path_to_error::deserialize(own).map_err(|error| damaged(&error))?)
                }
                _ => BackendSettings::deserialize(own).map_err(|error| damaged(&error))?,
            },
            model: files::value(&folder.join(file::MODEL)),
            system: files::value(&folder.join(file::SYSTEM)),
            profile: serde_path_to_error::deserialize(own).map_err(|error| damaged(&error))?,
        })
    }

    /// What `agent add` chose. An ACP agent's `model` file is only a label.
    pub fn choices(&self) -> Choices {
        self.profile.options.clone()
    }

    /// Has the debug log do as the caller's variables say, and hide this agent's keys.
    pub fn follow_log(&self, env: &extension::Env) {
        let chat = if let BackendSettings::Chat(chat) = &self.backend { Some(chat) } else { None };
        crate::debug_log::follow(env, chat.into_iter().flat_map(ChatSettings::variables));
    }

    pub fn is_acp(&self) -> bool {
        matches!(self.backend, BackendSettings::Acp { .. })
    }

    pub fn preset(&self) -> Option<&'static Preset> {
        Preset::named(self.profile.preset.as_ref()?)
    }

    /// Which coding agent it is, be it added as a preset or by its command.
    pub fn coding_preset(&self) -> Option<&'static Preset> {
        let BackendSettings::Acp { command } = &self.backend else { return None };
        self.preset().or_else(|| Preset::started_by(command))
    }

    /// Replaces any earlier definition, once the new one is written.
    pub fn save(&self, root: &Root) -> Result<()> {
        root.prepare()?;
        let mut announcement = json!(self.backend);
        let profile = json!(Announcement { extension: extension::VERSION, ..self.profile.clone() });
        for (field, value) in profile.as_object().into_iter().flatten() {
            announcement[field] = value.clone();
        }
        let uid = process::uid().to_string();
        let tools = root.tools(&self.name);
        let tier = tools.strip_prefix(root.path()).unwrap_or(&tools);
        let controls = [
            (file::META, json!({Announcement::FIELD: announcement}).to_string()),
            (file::MODEL, self.model.clone()),
            (file::SYSTEM, self.system.clone()),
            (file::STATUS, State::Idle.as_str().to_owned()),
            (file::OWNER, uid.clone()),
            (file::UID, uid),
            (file::GID, process::gid().to_string()),
            // Readers map `/ctx` to the root, so the tree can be moved.
            (file::PATH, format!("{}/{}", Layout::MOUNT, tier.display())),
            (file::PARENT, String::new()),
            (file::CWD, String::new()),
        ];
        files::publish_folder(&root.layout.controls(&self.name), |folder| {
            controls.iter().try_for_each(|(name, value)| files::create(&folder.join(name), format!("{value}\n")))?;
            // CortexFS's client lists agents by this entry.
            files::create(&root.layout.agents().join(&self.name), "")?;
            files::remove(&root.layout.controls(&self.name))
        })
    }

    pub fn remove(root: &Root, name: &Name) -> Result<()> {
        files::remove(&root.layout.controls(name))?;
        files::remove(&root.layout.agents().join(name))?;
        files::remove(&root.layout.socket(name))
    }

    /// Lists a tool that the agent has used.
    pub fn note_tool(&self, root: &Root, tool: &Name, description: &str) -> Result<()> {
        let tier = root.tools(&self.name);
        if tier.join(tool).exists() {
            return Ok(());
        }
        let controls = tier.join(format!("{tool}.d"));
        files::make_folder(&controls)?;
        for (name, value) in
            [(file::NAME, tool.as_str()), (file::DESCRIPTION, description), (file::STATUS, State::Idle.as_str())]
        {
            files::set(&controls.join(name), value)?;
        }
        // The ABI lists a tool by an executable file.
        let entry = tier.join(tool);
        files::create(&entry, "#!/bin/sh\necho 'Only the agent that has this tool can run it.' >&2\nexit 126\n")?;
        std::fs::set_permissions(&entry, Permissions::from_mode(0o700))
            .map_err(|error| Fault::file("write", &entry, &error))
    }
}
