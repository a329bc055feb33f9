use std::path::PathBuf;

use serde_json::Value;

use super::session::Session;
use crate::abi::extension::Announcement;
use crate::abi::{Layout, Name, file};
use crate::history::child::Child;
use crate::history::entry::TreeError;
use crate::history::files;
use crate::parallel::in_parallel;
use crate::sys::file::OpenFolder;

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

impl Session {
    fn children_folder(&self) -> PathBuf {
        self.folder.join(file::CHILDREN)
    }

    /// The children's names, with trailing numbers in numeric order.
    pub fn child_names(&self) -> Result<Vec<Name>, TreeError> {
        let mut names = files::folders(&self.children_folder())?;
        names.sort_by_cached_key(|name| (name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned(), name.len()));
        Ok(names)
    }

    /// The child of that name, if it exists.
    pub fn child(&self, name: &Name) -> Option<Child> {
        let path = self.children_folder().join(name);
        let folder = OpenFolder::open(&path).ok()?;
        let mut problem = None;
        let mut text = |file: &str| {
            let unreadable = |error| problem = Some(TreeError::unreadable(path.join(file), error).to_string());
            let mut text = files::text_in(&folder, file).map_err(unreadable).unwrap_or_default();
            text.truncate(text.trim_end_matches('\n').len());
            text
        };
        Some(Child {
            name: name.clone(),
            status: files::control_in(&folder, file::STATUS),
            agent: files::control_in(&folder, file::AGENT),
            session: files::control_in(&folder, file::SESSION),
            handoff: text(file::HANDOFF),
            result: text(file::RESULT),
            problem,
            known_effort: None,
            folder: path,
        })
    }

    /// Those of the named children that exist, in order.
    pub fn children(&self, names: &[Name]) -> Vec<Child> {
        in_parallel(names, 32, |name| self.child(name)).into_iter().flatten().collect()
    }

    /// The agent and the session of each child.
    pub fn sessions_of_children(&self) -> Vec<(Name, Name)> {
        let own = |child: &Name| {
            let folder = OpenFolder::open(&self.children_folder().join(child)).ok()?;
            let name = |file| Name::new(&files::control_in(&folder, file)?).ok();
            name(file::AGENT).zip(name(file::SESSION))
        };
        in_parallel(&files::folders(&self.children_folder()).unwrap_or_default(), 256, own)
            .into_iter()
            .flatten()
            .collect()
    }

    pub fn child_status(&self, name: &Name) -> Option<String> {
        files::control(&self.children_folder().join(name).join(file::STATUS))
    }
}
