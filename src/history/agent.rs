use std::path::PathBuf;

use super::{Tree, TreeError, files};
use crate::abi::Name;
use crate::abi::extension::Announcement;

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

    /// What the agent says of the local host's extension. CortexFS's own agents have none.
    pub fn announcement(&self) -> Option<Announcement> {
        Announcement::from_meta(&files::control_json(&self.controls.join("meta.json"))?)
    }

    pub fn is_hosted(&self) -> bool {
        self.announcement().is_some()
    }

    /// The agent named in `parent`, whose form is `agent:<a> [session:<s>] [run:<r>]`.
    pub fn parent(&self) -> Option<String> {
        let parent = self.control("parent")?;
        let agent = parent.split_whitespace().find_map(|word| word.strip_prefix("agent:"));
        Some(agent.unwrap_or(&parent).to_owned())
    }
}
