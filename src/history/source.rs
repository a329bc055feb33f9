//! The one way in which history is read, whoever stored it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};

use super::calls::{CallSummary, calls_in};
use super::child::Child;
use super::entry::{Entry, Log, Query};
use super::problem::{Reading, TreeError};
use super::runs::RunSummary;
use crate::abi::{Name, Shelf};

/// One agent's sessions. A session that does not exist reads as an empty one.
pub trait Source: Send + Sync {
    /// Newest first. Each call looks again.
    fn sessions(&self) -> Result<Vec<Listed>, TreeError>;

    fn summary(&self, session: &Name) -> SessionSummary;

    /// Messages or events, oldest first.
    fn entries(&self, session: &Name, query: Arc<Query>) -> Box<dyn Entries>;

    /// Fails if the log is there but can't be read at all.
    fn check(&self, session: &Name, log: Log) -> Result<(), TreeError>;

    /// Oldest first.
    fn runs(&self, session: &Name) -> Reading<RunSummary>;

    /// Oldest first.
    fn calls(&self, session: &Name) -> Reading<CallSummary> {
        calls_in(self.entries(session, Query::all(Log::Events).into()))
    }

    fn children(&self, session: &Name) -> Reading<Child>;

    /// The last answer.
    fn latest(&self, session: &Name) -> Result<String, TreeError>;
}

/// The entries of a log as it stood when it was opened. It goes on after a damaged line.
pub trait Entries: Iterator<Item = Result<Entry, TreeError>> + Send {
    /// Lets an ended reading go on with what has been stored since.
    fn resume(&mut self);
}

pub struct Listed {
    pub name: Name,
    pub updated: Option<DateTime<FixedOffset>>,
}

/// `None` stands for what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct SessionSummary {
    pub state: Option<String>,
    pub scope: Option<String>,
    pub model: Option<String>,
    pub cwd: Option<String>,
    pub size: u64,
    pub created: Option<DateTime<FixedOffset>>,
    pub updated: Option<DateTime<FixedOffset>>,
}

/// A session, and the source that it is read from.
#[derive(Clone)]
pub struct Conversation {
    pub agent: Name,
    pub name: Name,
    pub shelf: Shelf,
    pub source: Arc<dyn Source>,
}

impl PartialEq for Conversation {
    fn eq(&self, other: &Self) -> bool {
        (&self.agent, &self.name, &self.shelf) == (&other.agent, &other.name, &other.shelf)
    }
}

impl Eq for Conversation {}

impl Hash for Conversation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.agent, &self.name).hash(state);
    }
}
