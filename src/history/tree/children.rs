use std::path::PathBuf;

use super::session::Session;
use crate::abi::{Name, file};
use crate::history::child::Child;
use crate::history::files;
use crate::history::problem::TreeError;
use crate::parallel::in_parallel;
use crate::sys::file::OpenFolder;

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
