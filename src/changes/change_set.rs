//! The stored record of what one run, undo or apply changed.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::path::ProjectPath;
use super::repository::Head;
use crate::abi::Name;

/// A file or a symlink at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    pub is_link: bool,
    pub permissions: u32,
    pub size: u64,
    /// None for a file that was too large to keep, or could not be read.
    pub blob: Option<String>,
    #[serde(default)]
    pub owner: Owner,
}

/// A file's user and group, if they were recorded. They come back with it, but are no change by themselves.
#[derive(Clone, Copy, Debug, Default, Eq, Serialize, Deserialize)]
pub struct Owner(pub Option<(u32, u32)>);

impl PartialEq for Owner {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What made a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Author {
    Edit,
    /// A record with no authors counts as all the run's.
    #[default]
    Command,
    Unknown(Doubt),
}

/// Why a change may not be the run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Doubt {
    BetweenCalls,
    LongCommand,
    OtherRun,
    Background,
    Crash,
    OnTop,
}

impl Author {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Edit => "edit",
            Self::Command => "command",
            Self::Unknown(_) => "unknown",
        }
    }

    pub fn is_known(self) -> bool {
        !matches!(self, Self::Unknown(_))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileChange {
    pub path: ProjectPath,
    pub before: Option<FileVersion>,
    pub after: Option<FileVersion>,
    #[serde(default)]
    pub by: Author,
    /// Git ignores it, so it may hold secrets, or be a live database.
    #[serde(default)]
    pub is_ignored: bool,
    /// A call of the run named it.
    #[serde(default)]
    pub is_named: bool,
}

impl FileChange {
    pub fn new(path: ProjectPath, before: Option<FileVersion>, after: Option<FileVersion>) -> Self {
        Self { path, before, after, by: Author::default(), is_ignored: false, is_named: false }
    }

    pub fn reversed(&self) -> Self {
        Self { before: self.after.clone(), after: self.before.clone(), ..self.clone() }
    }

    /// Why an undo leaves it alone unless it is forced.
    pub fn reason_to_hold(&self) -> Option<&'static str> {
        Some(match self.by {
            Author::Unknown(Doubt::BetweenCalls) => "it changed outside the agent's edits and commands",
            Author::Unknown(Doubt::LongCommand) => "it changed during a long command that did not name it",
            Author::Unknown(Doubt::OtherRun) => "it changed while another run was at work too",
            Author::Unknown(Doubt::Background) => "it changed after a background command had started",
            Author::Unknown(Doubt::Crash) => "it changed after the run had lost its host",
            Author::Unknown(Doubt::OnTop) => "it changed again after the agent's own change",
            _ if self.is_ignored && !self.is_named => "git ignores it, and no call named it",
            _ => return None,
        })
    }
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

/// Splits changes, which are in order of time, into rounds that have each path once. It gives their positions.
pub fn rounds<'a>(changes: impl IntoIterator<Item = &'a FileChange>) -> Vec<Vec<usize>> {
    let (mut rounds, mut counts) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (position, change) in changes.into_iter().enumerate() {
        let round: &mut usize = counts.entry(&change.path).or_default();
        rounds.resize_with(rounds.len().max(*round + 1), Vec::new);
        rounds[*round].push(position);
        *round += 1;
    }
    rounds
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ChangeOrigin {
    Run,
    Undo,
    Apply,
    /// All that a child's checkout differs by from the project that it was made from.
    Checkout,
    Redo,
}

impl ChangeOrigin {
    /// Whether it is an agent's work on the user's own files.
    pub fn is_work(self) -> bool {
        matches!(self, Self::Run | Self::Apply)
    }

    /// An unused id for a set that is no run.
    pub fn fresh_id(self) -> Name {
        let verb = match self {
            Self::Undo => "undo",
            Self::Redo => "redo",
            _ => "apply",
        };
        Name::new(&Name::fresh_run().replace("run", verb)).unwrap_or_else(|_| Name::fresh_run())
    }
}

/// How one change of a run or an apply stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    InPlace,
    Undone,
    Held,
    /// An undo tried it, and left it alone.
    Conflicted,
}

/// What an undo or a redo did to the standing of one change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mark {
    pub set: Name,
    pub position: usize,
    pub path: ProjectPath,
    pub was: Standing,
    pub now: Standing,
}

/// Folders, with their permissions.
pub type FolderModes = BTreeMap<ProjectPath, u32>;

/// Records are arrays, so a new field goes last and has a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangeSet {
    /// The run's id, or a name of the same kind for what was no run.
    pub id: Name,
    pub origin: ChangeOrigin,
    pub session: Name,
    pub root: PathBuf,
    pub time: SystemTime,
    /// In the order of their paths. A file that several authors changed in turn has a change for each.
    pub files: Vec<FileChange>,
    pub made_folders: FolderModes,
    pub removed_folders: FolderModes,
    /// Shared by the sets that one command made, such as the tries of a send.
    #[serde(default)]
    pub work: Option<Name>,
    /// The start of the prompt. An undo has that of what it took back.
    #[serde(default)]
    pub prompt: String,
    /// Where the repository stood before.
    #[serde(default)]
    pub head: Option<Head>,
    /// What an undo does not take back, a sentence each.
    #[serde(default)]
    pub left_behind: Vec<String>,
    /// Why the run's changes are not known.
    #[serde(default)]
    pub unrecorded: Option<String>,
    #[serde(default)]
    pub marks: Vec<Mark>,
    /// The undos and redos that this one took back whole.
    #[serde(default)]
    pub reverts: Vec<Name>,
    /// For an apply, whose checkout it came from.
    #[serde(default)]
    pub child: Option<Name>,
}

impl ChangeSet {
    pub fn empty(id: Name, origin: ChangeOrigin, session: Name, root: PathBuf) -> Self {
        Self {
            id,
            origin,
            session,
            root,
            time: SystemTime::now(),
            files: Vec::new(),
            made_folders: FolderModes::new(),
            removed_folders: FolderModes::new(),
            work: None,
            prompt: String::new(),
            head: None,
            left_behind: Vec::new(),
            unrecorded: None,
            marks: Vec::new(),
            reverts: Vec::new(),
            child: None,
        }
    }

    pub fn work(&self) -> &Name {
        self.work.as_ref().unwrap_or(&self.id)
    }
}

pub type Result<T> = std::result::Result<T, ChangesError>;

#[derive(Debug, thiserror::Error)]
pub enum ChangesError {
    #[error("git is not on PATH")]
    NoGit,
    #[error("{} holds more than {limit}", .folder.display())]
    TooLarge { folder: PathBuf, limit: String },
    #[error("`git {task}` failed: {said}")]
    Git { task: &'static str, said: String },
    #[error("{} can't be used: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("{0} is never a project, so it has no checkouts")]
    NoProject(PathBuf),
    #[error("the child `{0}` is at work in its checkout")]
    AtWork(crate::abi::Name),
}

impl ChangesError {
    pub fn next_step(&self) -> &'static str {
        match self {
            Self::NoGit => "Install git, or add its folder to PATH.",
            Self::TooLarge { .. } => "Work in a smaller folder, or make it a git repository that ignores the bulk.",
            Self::NoProject(_) => "Start the children from a project's folder.",
            Self::AtWork(_) => "Wait for it with `agent wait`, or end it with `agent cancel`.",
            Self::Git { .. } => "Check that git works in this shell, and that the disk has room.",
            Self::File { .. } => "Check that path, its permissions, and that the disk has room.",
        }
    }
}

pub trait AtPath<T> {
    /// Names the file that an error is about.
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> AtPath<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|cause| ChangesError::File { path: path.to_owned(), cause })
    }
}
