use std::io;
use std::path::PathBuf;

use crate::jsonl::LineError;

#[derive(Debug, thiserror::Error)]
pub enum TreeError {
    #[error("Can't read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    /// `line` counts from 1, as editors do. Reading can go on after it.
    #[error("{}:{line} is damaged: {error}", path.display())]
    Damaged { path: PathBuf, line: u64, error: LineError },
    #[error("{} is {form}, in a form that this version can't read", path.display())]
    NotUnderstood { form: &'static str, path: PathBuf },
}

impl TreeError {
    pub fn unreadable(path: impl Into<PathBuf>, source: io::Error) -> Self {
        Self::Unreadable { path: path.into(), source }
    }
}

/// What is read, and each problem that is met on the way.
pub type Reading<T> = Box<dyn Iterator<Item = Result<T, TreeError>> + Send>;
