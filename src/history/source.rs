//! The one way in which history is read, whoever stored it.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};

use super::calls::{CallSummary, calls_in};
use super::child::Child;
use super::entry::{BilledRequest, Entry, Log, Query, Reading, RunSummary, TreeError};
use crate::abi::{Name, SessionArea};
use crate::text::one_line;

/// One agent's sessions. A session that does not exist reads as an empty one.
pub trait Source: Send + Sync {
    /// Newest first. Each call looks again.
    fn sessions(&self) -> Result<Listing, TreeError>;

    fn has(&self, session: &Name) -> bool;

    /// `None` for one that turns out to hold no conversation.
    fn summary(&self, session: &Name) -> Result<Option<SessionSummary>, TreeError>;

    /// Messages or events, oldest first.
    fn entries(&self, session: &Name, query: Arc<Query>) -> Box<dyn Entries>;

    /// Fails if the log is there but can't be read at all.
    fn check(&self, _session: &Name, _log: Log) -> Result<(), TreeError> {
        Ok(())
    }

    /// Oldest first.
    fn runs(&self, session: &Name) -> Reading<RunSummary>;

    /// What was billed outside its runs, such as for a compaction.
    fn side_requests(&self, _session: &Name) -> Vec<BilledRequest> {
        Vec::new()
    }

    /// Changes when the session does.
    fn version(&self, session: &Name) -> u64;

    /// Oldest first.
    fn calls(&self, session: &Name) -> Reading<CallSummary> {
        calls_in(self.entries(session, Query::events().into()))
    }

    fn children(&self, session: &Name) -> Reading<Child>;

    /// The last answer.
    fn latest(&self, session: &Name) -> Result<String, TreeError>;

    /// The tools that its sessions have called, where there is no other list of them.
    fn tools(&self) -> BTreeSet<String> {
        BTreeSet::new()
    }
}

/// The entries of a log as it stood when it was opened. It goes on after a damaged line.
pub trait Entries: Iterator<Item = Result<Entry, TreeError>> + Send {
    /// Lets an ended reading go on with what has been stored since.
    fn resume(&mut self);
}

#[derive(Default)]
pub struct Listing {
    pub sessions: Vec<Listed>,
    /// What hid some sessions, and not the others.
    pub problems: Vec<TreeError>,
}

pub struct Listed {
    pub name: Name,
    pub updated: Option<DateTime<FixedOffset>>,
    /// For a program's own session: itself, or the one that it is a sub-agent of.
    pub program_root: Option<Name>,
}

/// `None` stands for what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct SessionSummary {
    /// `local`, `cortexfs`, or the preset of the program that stored it.
    pub source: &'static str,
    /// The id by which a coding agent's own program knows it.
    pub native_id: Option<Name>,
    pub own_title: Option<String>,
    pub first_prompt: Option<String>,
    pub branch: Option<String>,
    pub parent: Option<Name>,
    pub state: Option<String>,
    pub scope: Option<String>,
    pub model: Option<String>,
    pub cwd: Option<String>,
    pub size: u64,
    pub created: Option<DateTime<FixedOffset>>,
    pub updated: Option<DateTime<FixedOffset>>,
}

impl SessionSummary {
    /// The agent's own, else the first line of the first prompt. Some agents pass off the whole prompt as a title.
    pub fn title(&self) -> Option<String> {
        let prompt = self.first_prompt.as_deref().unwrap_or_default();
        let start = one_line(&prompt[..prompt.floor_char_boundary(1000)], 1000);
        let own = self
            .own_title
            .as_deref()
            .filter(|title| !start.starts_with(one_line(title, 1000).trim_end_matches(['…', '.'])));
        own.or_else(|| prompt.lines().find(|line| !line.trim().is_empty()))
            .map(|title| one_line(&title[..title.floor_char_boundary(1000)], 200))
    }
}

/// A session, and the source that it is read from.
#[derive(Clone)]
pub struct Conversation {
    pub agent: Name,
    pub name: Name,
    pub area: SessionArea,
    pub source: Arc<dyn Source>,
}

impl PartialEq for Conversation {
    fn eq(&self, other: &Self) -> bool {
        (&self.agent, &self.name, &self.area) == (&other.agent, &other.name, &other.area)
    }
}

impl Eq for Conversation {}

impl Hash for Conversation {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.agent, &self.name).hash(state);
    }
}
