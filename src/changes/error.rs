use std::io;
use std::path::{Path, PathBuf};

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
