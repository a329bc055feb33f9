use std::borrow::Cow;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::files::{self, Opened};
use super::lines::{self, Forward, Position};
use super::{Search, Session, TreeError};
use crate::abi::{Event, Fields, LineError, content_text, parse_json};
use crate::text::scrub;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Messages,
    Events,
}

impl Log {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Messages => "messages.jsonl",
            Self::Events => "events.jsonl",
        }
    }

    /// The field that says what a line is.
    pub fn kind_field(self) -> &'static str {
        match self {
            Self::Messages => "role",
            Self::Events => "type",
        }
    }
}

/// A message or an event.
#[derive(Clone, Debug)]
pub struct Entry {
    pub seq: u64,
    /// The role of a message, or the type of an event.
    pub kind: Option<String>,
    /// Safe to show: `data` has the exact text.
    pub text: String,
    pub tool: Option<String>,
    pub run: Option<String>,
    pub status: Option<String>,
    pub time: Option<DateTime<FixedOffset>>,
    /// The whole line, if the query asks for it.
    pub data: Value,
}

/// Which lines of a log are wanted.
#[derive(Clone, Debug)]
pub struct Query {
    pub log: Log,
    pub kind: Option<String>,
    pub search: Option<Search>,
    pub last: Option<usize>,
    pub with_data: bool,
    /// Parse every line, even one that can't match, so that all damage is found.
    pub thorough: bool,
}

impl Query {
    /// Every line, with its data.
    pub fn all(log: Log) -> Self {
        Self { log, kind: None, search: None, last: None, with_data: true, thorough: false }
    }

    /// The entry on a line, if it is wanted.
    pub fn entry(&self, seq: u64, line: &[u8]) -> Result<Option<Entry>, LineError> {
        let fields = Fields::parse(line)?;
        let kind = fields.string(self.log.kind_field());
        if self.kind.as_deref().is_some_and(|wanted| Some(wanted) != kind.as_deref()) {
            return Ok(None);
        }
        let text = match self.log {
            Log::Messages => fields.raw("content").map(content_text).or_else(|| fields.string("text")),
            Log::Events => Event::text(&fields),
        };
        let text = scrub(text.unwrap_or_default());
        if self.search.as_ref().is_some_and(|search| !search.is_match(&text)) {
            return Ok(None);
        }
        let label = |value: Option<Cow<str>>| value.map(|value| scrub(value).into_owned());
        Ok(Some(Entry {
            seq,
            tool: label(fields.string("name").filter(|_| kind.as_deref() == Some("tool"))),
            kind: label(kind),
            text: text.into_owned(),
            run: label(fields.string("run")),
            status: label(fields.string("status")),
            time: fields.time(),
            // A value with an unpaired surrogate has no JSON form in Rust, and only its text is kept.
            data: if self.with_data { parse_json(line).unwrap_or_default() } else { Value::Null },
        }))
    }
}

/// Streams the entries of one log as it stood when it was opened. It goes on after a damaged line.
pub struct Scan {
    path: PathBuf,
    query: Arc<Query>,
    reader: Forward,
    state: State,
    /// The inode that `reader` has its place in.
    inode: Option<u64>,
    /// `last` applies only to the first pass.
    is_first_pass: bool,
}

enum State {
    Due,
    Reading(Opened),
    Ended,
}

impl Session {
    pub fn scan(&self, query: impl Into<Arc<Query>>) -> Scan {
        let query = query.into();
        let path = self.log_path(query.log);
        Scan { path, query, reader: Forward::new(), state: State::Due, inode: None, is_first_pass: true }
    }

    /// Fails if the log is there but can't be read at all.
    pub fn check_log(&self, log: Log) -> Result<(), TreeError> {
        let path = self.log_path(log);
        if files::open(&path)?.is_some_and(|opened| is_utf16(&opened)) { Err(utf16_error(&path)) } else { Ok(()) }
    }
}

/// Scans sessions one after another. Finding each one's first entry, which is all the work where
/// a search finds nothing, is done for a batch of them in parallel.
pub fn scan_all(
    sessions: Vec<Session>,
    query: Arc<Query>,
) -> impl Iterator<Item = (Arc<Session>, Result<Entry, TreeError>)> + Send {
    // Each holds a file open, and the usual limit on macOS is 256.
    const BATCH: usize = 96;
    let mut sessions = sessions.into_iter().map(Arc::new);
    let batches = std::iter::from_fn(move || {
        Some(Vec::from_iter(sessions.by_ref().take(BATCH))).filter(|batch| !batch.is_empty())
    });
    let started = batches.flat_map(move |batch| {
        super::in_parallel(&batch, 8, |session| {
            let mut scan = session.scan(query.clone());
            (session.clone(), scan.next().into_iter().chain(scan))
        })
    });
    started.flat_map(|(session, entries)| entries.map(move |entry| (session.clone(), entry)))
}

impl Scan {
    /// Lets an ended scan go on with what has been appended since.
    pub fn resume(&mut self) {
        self.state = State::Due;
    }

    fn open(&mut self) -> Result<Option<Opened>, TreeError> {
        let is_first_pass = std::mem::take(&mut self.is_first_pass);
        let Some(opened) = files::open(&self.path)? else { return Ok(None) };
        if self.inode.replace(opened.inode) != Some(opened.inode) || opened.size < self.reader.offset() {
            self.reader.seek(Position::default());
        }
        if let Some(count) = self.query.last.filter(|_| is_first_pass) {
            let accept = |line: &[u8]| {
                self.query.search.as_ref().and_then(Search::raw).is_none_or(|raw| raw.is_match(line))
                    && matches!(self.query.entry(0, line), Ok(Some(_)))
            };
            let start = lines::start_of_last(&opened.file, opened.size, count.max(1), accept);
            self.reader.seek(start.map_err(|error| TreeError::unreadable(&self.path, error))?);
            // The last of none: read past the one entry, so that following starts at the end.
            while count == 0 && matches!(self.reader.next(&opened.file, opened.size, None), Ok(Some(_))) {}
        }
        Ok(Some(opened))
    }

    fn advance(&mut self) -> Result<Option<Entry>, TreeError> {
        if matches!(self.state, State::Due) {
            self.state = self.open()?.map_or(State::Ended, State::Reading);
        }
        let State::Reading(opened) = &self.state else { return Ok(None) };
        let wanted = self.query.search.as_ref().and_then(Search::raw).filter(|_| !self.query.thorough);
        let unreadable = |error| TreeError::unreadable(&self.path, error);
        while let Some(line) = self.reader.next(&opened.file, opened.size, wanted).map_err(unreadable)? {
            match line.bytes.and_then(|bytes| self.query.entry(line.seq, bytes)) {
                Ok(None) => {}
                Ok(entry) => return Ok(entry),
                Err(_) if is_utf16(opened) => return Err(utf16_error(&self.path)),
                Err(error) => return Err(TreeError::Damaged { path: self.path.clone(), line: line.seq + 1, error }),
            }
        }
        Ok(None)
    }
}

fn utf16_error(path: &Path) -> TreeError {
    TreeError::unreadable(path, io::Error::other("it is UTF-16, and a log must be saved as UTF-8"))
}

fn is_utf16(opened: &Opened) -> bool {
    let mut mark = [0; 2];
    opened.file.read_exact_at(&mut mark, 0).is_ok() && matches!(mark, [0xff, 0xfe] | [0xfe, 0xff])
}

impl Iterator for Scan {
    type Item = Result<Entry, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.advance().transpose();
        if matches!(item, None | Some(Err(TreeError::Unreadable { .. }))) {
            self.state = State::Ended;
            self.reader.release();
        }
        item
    }
}
