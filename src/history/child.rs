use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::entry::{Reading, TreeError};
use super::files;
use super::library::Library;
use super::source::Conversation;
use crate::abi::{Name, State, file};
use crate::jsonl::{parse_json, parse_time};

/// A task that a session handed on.
#[derive(Clone, Debug)]
pub struct Child {
    pub name: Name,
    pub folder: PathBuf,
    pub status: Option<String>,
    /// The child's own agent and session, as written. They may not be valid names.
    pub agent: Option<String>,
    pub session: Option<String>,
    pub handoff: String,
    /// Empty until the child has ended.
    pub result: String,
    /// Why `handoff.md` or `result.md` could not be read.
    pub problem: Option<String>,
    /// For one that has no folder to read it from.
    pub known_effort: Option<ChildEffort>,
}

#[derive(Clone, Debug, Default)]
pub struct ChildEffort {
    pub started: Option<DateTime<FixedOffset>>,
    pub finished: Option<DateTime<FixedOffset>>,
    pub tokens: Option<i64>,
}

impl Child {
    pub fn has_ended(&self) -> bool {
        self.status.as_deref().and_then(State::parse).is_some_and(State::has_ended)
    }

    /// The agent and session that hold the child's own history, if both names are valid.
    pub fn own_session(&self) -> Option<(Name, Name)> {
        Some((Name::new(self.agent.as_ref()?).ok()?, Name::session(self.session.as_ref()?).ok()?))
    }

    pub fn control(&self, file: &str) -> Option<String> {
        files::control(&self.folder.join(file))
    }

    /// CortexFS records none of it.
    pub fn effort(&self) -> ChildEffort {
        let time = |file| parse_time(&self.control(file)?);
        self.known_effort.clone().unwrap_or_else(|| ChildEffort {
            started: time(file::STARTED_AT),
            finished: time(file::FINISHED_AT),
            tokens: self.control(file::TOKENS).and_then(|count| count.parse().ok()),
        })
    }

    /// Each line of `refs.jsonl`, or its damage.
    pub fn refs(&self) -> Vec<Result<Value, TreeError>> {
        let path = self.folder.join(file::REFS);
        let text = match files::text(&path) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => return vec![Err(error)],
        };
        let parse = |(text, line): (&str, u64)| {
            parse_json(text).map_err(|error| TreeError::Damaged { path: path.clone(), line, error })
        };
        text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()).map(parse).collect()
    }

    pub fn artifacts(&self) -> Result<Vec<PathBuf>, TreeError> {
        Ok(files::entries(&self.folder.join(file::ARTIFACTS))?.into_iter().map(|(_, entry)| entry.path()).collect())
    }
}

pub struct Descendant {
    pub child: Child,
    pub parent: Arc<Conversation>,
    /// 0 for a child of one of the first sessions.
    pub depth: usize,
}

/// The children of some sessions, each followed by its own if the walk is recursive.
/// A session is entered once, so a cycle ends.
pub struct Descendants {
    library: Arc<Library>,
    is_recursive: bool,
    entered: HashSet<Conversation>,
    stack: Vec<Generation>,
}

struct Generation {
    parent: Arc<Conversation>,
    depth: usize,
    /// `None` until the first is asked for.
    children: Option<Reading<Child>>,
}

impl Generation {
    fn new(parent: Conversation, depth: usize) -> Self {
        Self { parent: Arc::new(parent), depth, children: None }
    }
}

impl Descendants {
    pub fn new(library: Arc<Library>, sessions: Vec<Conversation>, is_recursive: bool) -> Self {
        Self {
            library,
            is_recursive,
            entered: sessions.iter().cloned().collect(),
            stack: sessions.into_iter().rev().map(|session| Generation::new(session, 0)).collect(),
        }
    }
}

impl Iterator for Descendants {
    type Item = Result<Descendant, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        let found = loop {
            let Generation { parent, depth, children } = self.stack.last_mut()?;
            match children.get_or_insert_with(|| parent.source.children(&parent.name)).next() {
                Some(Ok(child)) => break Descendant { child, parent: parent.clone(), depth: *depth },
                Some(Err(problem)) => return Some(Err(problem)),
                None => drop(self.stack.pop()),
            }
        };
        if let Some((agent, name)) = self.is_recursive.then(|| found.child.own_session()).flatten() {
            let session = self.library.conversation(&found.parent.area, &agent, name);
            if self.entered.insert(session.clone()) {
                self.stack.push(Generation::new(session, found.depth + 1));
            }
        }
        Some(Ok(found))
    }
}
