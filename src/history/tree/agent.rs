use std::path::PathBuf;

use serde_json::Value;

use crate::abi::extension::Announcement;
use crate::abi::{Layout, Name, file};
use crate::history::files;
use crate::history::problem::TreeError;

#[derive(Clone, Debug)]
pub struct Tree {
    pub layout: Layout,
    /// No `CTX_HOME` was given, so an agent's sessions may be under its owner's home.
    pub home_is_default: bool,
}

/// An agent's socket and control files.
#[derive(Clone, Debug)]
pub struct Agent {
    pub name: Name,
    pub controls: PathBuf,
    pub socket: PathBuf,
}

impl Tree {
    /// The agent of that name, whether or not it exists.
    pub fn agent(&self, name: Name) -> Agent {
        Agent { controls: self.layout.controls(&name), socket: self.layout.socket(&name), name }
    }

    /// Every agent with a control folder or a socket, sorted by name.
    pub fn agents(&self) -> Result<Vec<Agent>, TreeError> {
        let mut names: Vec<Name> = files::entries(&self.layout.agents())?
            .iter()
            .filter_map(|(entry, _)| entry.strip_suffix(".d").or_else(|| entry.strip_suffix(".sock")))
            .filter_map(|name| Name::new(name).ok())
            .collect();
        names.sort();
        names.dedup();
        Ok(names.into_iter().map(|name| self.agent(name)).collect())
    }
}

impl Agent {
    pub fn exists(&self) -> bool {
        self.controls.is_dir() || self.socket.symlink_metadata().is_ok()
    }

    pub fn control(&self, file: &str) -> Option<String> {
        files::control(&self.controls.join(file))
    }

    pub fn meta(&self) -> Value {
        files::control_json(&self.controls.join(file::META)).unwrap_or_default()
    }

    /// What the agent says of the local host's extension. CortexFS's own agents have none.
    pub fn announcement(&self) -> Option<Announcement> {
        Announcement::from_meta(&self.meta())
    }

    pub fn is_hosted(&self) -> bool {
        self.announcement().is_some()
    }

    /// The agent named in `parent`, whose form is `agent:<a> [session:<s>] [run:<r>]`.
    pub fn parent(&self) -> Option<String> {
        let parent = self.control(file::PARENT)?;
        let agent = parent.split_whitespace().find_map(|word| word.strip_prefix("agent:"));
        Some(agent.unwrap_or(&parent).to_owned())
    }
}
