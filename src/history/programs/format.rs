//! What the reader of a program's history has to give. All else is worked out from that.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};
use regex::bytes::Regex;
use serde_json::Value;

use crate::abi::{CallStatus, Name, RunStatus, fnv};
use crate::history::entry::{Reading, Spending, TreeError};
use crate::jsonl;
use crate::jsonl::LineError;

/// Looks up an environment variable that holds a path, and leaves a relative one as it is.
pub type Variables = dyn Fn(&str) -> Option<PathBuf> + Send + Sync;

pub trait Format: Send + Sync {
    /// Every session, from as little reading as it takes.
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>>;

    fn heading(&self, session: &ProgramSession) -> Heading;

    /// What happened in the session itself, without what it copied from another.
    fn activities(&self, session: &ProgramSession, catalog: &Catalog, detail: Detail) -> Reading<TimedActivity>;

    /// What it asked of a model for the session's sake, outside the conversation.
    fn side_calls(&self, _session: &ProgramSession, _catalog: &Catalog) -> Reading<TimedActivity> {
        Box::new(std::iter::empty())
    }

    /// Whether it ever gives [`Activity::Undone`], which takes a pass of its own to find.
    fn can_undo(&self) -> bool {
        false
    }

    /// False only if no message of the session can have any of these words.
    fn may_hold(&self, session: &ProgramSession, words: &Regex) -> bool {
        session.files().any(|path| jsonl::file::may_hold(path, words))
    }
}

#[derive(Clone, Debug)]
pub struct ProgramSession {
    pub id: Name,
    pub path: PathBuf,
    /// The files that hold its start, oldest first, if `path` does not.
    pub earlier: Vec<PathBuf>,
    /// Those that hold its side calls.
    pub side_files: Vec<PathBuf>,
    /// It is a sub-agent whose lines stand among its parent's.
    pub is_inline: bool,
    /// The session that it is a sub-agent of.
    pub parent: Option<Name>,
    pub is_archived: bool,
    pub size: u64,
    pub modified: Option<DateTime<FixedOffset>>,
}

impl ProgramSession {
    /// `None` if the file is empty or has gone, or its id can't be a name.
    pub fn in_file(id: &str, path: PathBuf) -> Option<Self> {
        let metadata = path.metadata().ok().filter(|metadata| metadata.len() > 0)?;
        let modified = metadata.modified().ok().map(|time| DateTime::<chrono::Utc>::from(time).fixed_offset());
        Some(Self { size: metadata.len(), modified, ..Self::new(Name::session(id).ok()?, path) })
    }

    pub fn new(id: Name, path: PathBuf) -> Self {
        let (earlier, side_files) = (Vec::new(), Vec::new());
        Self {
            id,
            path,
            earlier,
            side_files,
            is_inline: false,
            parent: None,
            is_archived: false,
            size: 0,
            modified: None,
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.earlier.iter().chain([&self.path]).map(PathBuf::as_path)
    }
}

/// A program's sessions, newest first.
#[derive(Default)]
pub struct Catalog {
    pub sessions: Vec<ProgramSession>,
    by_id: Arc<HashMap<String, usize>>,
}

impl Catalog {
    /// Of two files with one id, the newer stands.
    pub fn new(mut found: Vec<ProgramSession>) -> Self {
        found.sort_by_key(|session| Reverse(session.modified));
        let (mut sessions, mut by_id) = (Vec::new(), HashMap::new());
        for session in found {
            by_id.entry(session.id.to_string()).or_insert_with(|| {
                sessions.push(session);
                sessions.len() - 1
            });
        }
        Self { sessions, by_id: Arc::new(by_id) }
    }

    /// Tells whether an id is a session's, for a reader that outlives the catalog.
    pub fn lookup(&self) -> impl Fn(&str) -> bool + Send + use<> {
        let by_id = self.by_id.clone();
        move |id| by_id.contains_key(id)
    }

    pub fn get(&self, id: &str) -> Option<&ProgramSession> {
        self.by_id.get(id).map(|index| &self.sessions[*index])
    }
}

/// What is said of a session as a whole.
#[derive(Default)]
pub struct Heading {
    /// The program's own, not one made from a prompt.
    pub title: Option<String>,
    pub cwd: Option<String>,
    pub branch: Option<String>,
    pub updated: Option<DateTime<FixedOffset>>,
    /// Where it is not the file's.
    pub size: Option<u64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// A reader may leave out arguments, and every text but a prompt's.
    Outline,
    Whole,
}

pub struct TimedActivity {
    pub time: Option<DateTime<FixedOffset>>,
    pub activity: Activity,
}

pub enum Activity {
    /// A run begins. `cause` describes one that no typed prompt began, and is no message.
    Began {
        run: String,
        cause: Option<String>,
    },
    /// What the user typed, at the start of a run or during it.
    Typed(String),
    Answer(String),
    Reasoning(String),
    Call {
        id: String,
        tool: String,
        arguments: Value,
    },
    Returned(CallEnding),
    /// For a request, or what has been added to one. With no id, it is known by its place in its run.
    Spent {
        request: Option<u64>,
        spent: Spending,
    },
    /// What the program says that the run has cost.
    Charged(f64),
    /// See [`crate::history::RunSummary::has_unsound_cost`].
    UnsoundCost,
    /// Something that the program said, and neither the user nor the model.
    Notice(String),
    Failed(String),
    /// Where none is given, a run that stops at an answer ended well.
    Ended(RunStatus),
    /// The user took back this many of the latest runs.
    Undone(usize),
}

impl Activity {
    /// `request` is whatever tells it from all others, and is the same in a copy.
    pub fn spent_on(request: &str, spent: Spending) -> Self {
        Self::Spent { request: (!request.is_empty()).then(|| fnv(request)), spent }
    }

    pub fn is_about_cost(&self) -> bool {
        matches!(self, Self::Spent { .. } | Self::Charged(_) | Self::UnsoundCost)
    }
}

pub const COMPACTED: &str = "The conversation was compacted.";

pub struct CallEnding {
    pub id: String,
    pub text: String,
    pub status: CallStatus,
    pub exit_code: Option<i64>,
}

impl CallEnding {
    /// A command that exited non-zero has failed, whatever the program called it.
    pub fn new(id: String, text: String, status: CallStatus, exit_code: Option<i64>) -> Self {
        let has_failed = status == CallStatus::Ok && exit_code.is_some_and(|code| code != 0);
        Self { id, text, status: if has_failed { CallStatus::Error } else { status }, exit_code }
    }
}

/// Collects what one record tells.
#[derive(Default)]
pub struct Activities {
    /// The record's time.
    pub time: Option<DateTime<FixedOffset>>,
    pub told: Vec<TimedActivity>,
}

impl Activities {
    pub fn tell(&mut self, activity: Activity) {
        self.told.push(TimedActivity { time: self.time, activity });
    }

    /// A run that begins with a typed prompt.
    pub fn prompt(&mut self, run: String, text: String) {
        self.tell(Activity::Began { run, cause: None });
        self.tell(Activity::Typed(text));
    }

    pub fn answer(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.tell(Activity::Answer(text));
        }
    }

    pub fn reasoning(&mut self, text: String) {
        if !text.trim().is_empty() {
            self.tell(Activity::Reasoning(text));
        }
    }
}

/// Why a record tells nothing, where that is worth a warning.
pub enum BadRecord {
    Damaged(LineError),
    /// It is part of the conversation, in a form that is not known. This names the form.
    Unknown(&'static str),
}

impl From<LineError> for BadRecord {
    fn from(error: LineError) -> Self {
        Self::Damaged(error)
    }
}
