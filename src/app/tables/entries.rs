//! Messages and events: searching them, and following them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use super::warnings::{Tolerance, Warnings};
use crate::app::select::{SessionRequest, SessionSelection};
use crate::app::{Caller, Given, Result, error, select};
use crate::history::{Conversation, Entries, Entry, Query, TreeError};
use crate::jsonl::Search;
use crate::parallel::in_batches;

pub struct EntriesRequest {
    pub sessions: SessionRequest,
    /// If it is `thorough`, damage is an error.
    pub query: Query,
    pub follows: bool,
}

pub fn search(pattern: Given<String>) -> Result<Search> {
    Search::new(&pattern.item).map_err(|problem| {
        let problem = problem.to_string();
        let cause = problem.lines().last().unwrap_or_default().trim_start_matches("error: ");
        let next_step = "Escape special characters with a backslash. Look-around is not supported.";
        error("Invalid regex", cause, pattern.place, next_step)
    })
}

pub fn entries(caller: &dyn Caller, request: EntriesRequest) -> Result<SessionTable<Entry>> {
    let sessions = SessionRequest { may_be_missing: request.follows, ..request.sessions };
    let (selection, query) = (select::sessions(caller, &sessions)?, Arc::new(request.query));
    let is_many = selection.is_many;
    // Some consumers, such as `length`, pass over an error in a stream. So fail before the first row.
    if query.thorough {
        read_all(selection.sessions.clone(), query.clone()).try_for_each(|(_, entry)| entry.map(drop))?;
    } else if !is_many {
        selection.sessions.iter().try_for_each(|session| session.source.check(&session.name, query.log))?;
    }
    let warnings = if query.thorough {
        Warnings::new(caller, Tolerance::Nothing)
    } else {
        Warnings::for_sessions(caller, &selection)
    };
    Ok(match request.follows {
        true => SessionTable::new(is_many, warnings, LogFollower::new(caller.share(), sessions, selection, query)),
        false => SessionTable::new(is_many, warnings, read_all(selection.sessions, query)),
    })
}

/// Reads sessions one after another. Finding each one's first entry, which is all the work where
/// a search finds nothing, is done for a batch of them in parallel.
fn read_all(sessions: Vec<Conversation>, query: Arc<Query>) -> impl Iterator<Item = SessionItem<Entry>> + Send {
    // Each holds a file open, and the usual limit on macOS is 256.
    const BATCH: usize = 96;
    let started = in_batches(sessions, BATCH, 8, move |session| {
        let mut entries = session.source.entries(&session.name, query.clone());
        (Arc::new(session.clone()), entries.next().into_iter().chain(entries))
    });
    started.flat_map(|(session, entries)| entries.map(move |entry| (session.clone(), entry)))
}

/// Goes round the logs for as long as the call lasts. If all sessions were asked for, it takes up new ones too.
struct LogFollower {
    caller: Arc<dyn Caller>,
    request: SessionRequest,
    /// For new sessions, which are read from their start.
    query: Arc<Query>,
    logs: Vec<(Arc<Conversation>, Box<dyn Entries>)>,
    position: usize,
    rounds: usize,
}

impl LogFollower {
    fn new(caller: Arc<dyn Caller>, request: SessionRequest, selection: SessionSelection, query: Arc<Query>) -> Self {
        let logs = selection.sessions.into_iter().map(|session| open(session, &query)).collect();
        let query = Arc::new(Query { last: None, ..Query::clone(&query) });
        Self { caller, request, query, logs, position: 0, rounds: 0 }
    }

    fn add_new_sessions(&mut self) {
        let Ok(selection) = select::sessions(self.caller.as_ref(), &self.request) else { return };
        let known: HashSet<Arc<Conversation>> = self.logs.iter().map(|(session, _)| session.clone()).collect();
        let new = selection.sessions.into_iter().filter(|session| !known.contains(session));
        self.logs.extend(new.map(|session| open(session, &self.query)));
    }
}

fn open(session: Conversation, query: &Arc<Query>) -> (Arc<Conversation>, Box<dyn Entries>) {
    let entries = session.source.entries(&session.name, query.clone());
    (Arc::new(session), entries)
}

impl Iterator for LogFollower {
    type Item = SessionItem<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            while let Some((session, entries)) = self.logs.get_mut(self.position) {
                match entries.next() {
                    Some(Err(problem @ TreeError::Unreadable { .. })) => {
                        self.position += 1;
                        return Some((session.clone(), Err(problem)));
                    }
                    Some(entry) => return Some((session.clone(), entry)),
                    None => entries.resume(),
                }
                self.position += 1;
            }
            if !self.caller.pause(POLL) {
                return None;
            }
            (self.position, self.rounds) = (0, self.rounds + 1);
            if self.request.all && self.rounds.is_multiple_of(5) {
                self.add_new_sessions();
            }
        }
    }
}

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
