use std::sync::Arc;
use std::time::Duration;

use super::warnings::Warnings;
use crate::app::Result;
use crate::history::{Conversation, TreeError};

/// Through FUSE, timestamps are zero and inotify is silent, so following has to poll.
pub const POLL: Duration = Duration::from_millis(100);

/// Rows as they are read, each with its session.
pub struct SessionTable<T> {
    /// Rows can come from several sessions, and so must say which.
    pub is_many: bool,
    pub rows: Box<dyn Iterator<Item = Result<(Arc<Conversation>, T)>> + Send>,
}

/// A row or a problem, and the session where it was found.
pub type SessionItem<T> = (Arc<Conversation>, std::result::Result<T, TreeError>);

impl<T> SessionTable<T> {
    /// Problems become warnings or errors, as `warnings` decides.
    pub(super) fn new(
        is_many: bool,
        mut warnings: Warnings,
        items: impl Iterator<Item = SessionItem<T>> + Send + 'static,
    ) -> Self {
        let rows = items.filter_map(move |(session, item)| match item {
            Ok(item) => Some(Ok((session, item))),
            Err(problem) => warnings.absorb(problem).err().map(|problem| Err(problem.into())),
        });
        Self { is_many, rows: Box::new(rows) }
    }
}
