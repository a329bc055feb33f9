//! The stored record of what one run, undo or apply changed.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::path::ProjectPath;
use crate::abi::Name;

/// A file or a symlink at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub is_link: bool,
    pub permissions: u32,
    pub size: u64,
    /// None for a file that was too large to keep, or could not be read.
    pub blob: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: ProjectPath,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
}

impl FileChange {
    pub fn status(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "deleted",
            _ => "modified",
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = &FileVersion> {
        self.before.iter().chain(&self.after)
    }

    /// Whether both sides are there to be compared or brought back.
    pub fn is_kept(&self) -> bool {
        self.versions().all(|version| version.blob.is_some())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeOrigin {
    Run,
    Undo,
    Apply,
    /// All that a child's checkout differs by from the project that it was made from.
    Checkout,
}

/// Folders, with their permissions.
pub type FolderModes = BTreeMap<ProjectPath, u32>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeSet {
    /// The run's id, or a name of the same kind for what was no run.
    pub id: Name,
    pub origin: ChangeOrigin,
    pub session: Name,
    pub root: PathBuf,
    pub time: SystemTime,
    /// In the order of their paths.
    pub files: Vec<FileChange>,
    pub made_folders: FolderModes,
    pub removed_folders: FolderModes,
}

impl ChangeSet {
    pub fn empty(id: Name, origin: ChangeOrigin, session: Name, root: PathBuf) -> Self {
        let (made_folders, removed_folders) = (FolderModes::new(), FolderModes::new());
        Self { id, origin, session, root, time: SystemTime::now(), files: Vec::new(), made_folders, removed_folders }
    }

    pub fn reversed(&self) -> Self {
        let mut reversed = self.clone();
        reversed.files.iter_mut().for_each(|file| std::mem::swap(&mut file.before, &mut file.after));
        std::mem::swap(&mut reversed.made_folders, &mut reversed.removed_folders);
        reversed
    }
}
