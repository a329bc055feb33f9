//! What is read from a history: entries, runs, and the problems met.

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use crate::abi::{Event, Message, ToolCall, content_text, file};
use crate::cost::{Cost, Prices};
use crate::jsonl::{Fields, LineError, Search, parse_json};
use crate::text::scrub;

pub use crate::abi::Spending;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Messages,
    Events,
}

impl Log {
    pub fn file_name(self) -> &'static str {
        match self {
            Self::Messages => file::MESSAGES,
            Self::Events => file::EVENTS,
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
    /// The same. A line of the messages is an `Event::Message`.
    pub event: Event,
}

/// Which lines of a log are wanted.
#[derive(Clone, Debug)]
pub struct Query {
    pub log: Log,
    pub kind: Option<String>,
    pub search: Option<Search>,
    pub last: Option<usize>,
    pub form: Form,
    /// Parse every line, even one that can't match, so that all damage is found.
    pub thorough: bool,
}

/// What an entry holds beside its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Data,
    Event,
}

impl Query {
    /// Every line.
    pub fn all(log: Log, form: Form) -> Self {
        Self { log, kind: None, search: None, last: None, form, thorough: false }
    }

    pub fn events() -> Self {
        Self::all(Log::Events, Form::Event)
    }

    /// The text of the lines with this role or type.
    pub fn of_kind(log: Log, kind: &str) -> Self {
        Self { kind: Some(kind.to_owned()), ..Self::all(log, Form::Text) }
    }

    /// The entry on a line, if it is wanted.
    pub fn entry(&self, seq: u64, line: &str) -> Result<Option<Entry>, LineError> {
        let fields = Fields::parse(line)?;
        let kind = fields.string(self.log.kind_field());
        if self.kind.as_deref().is_some_and(|wanted| Some(wanted) != kind.as_deref()) {
            return Ok(None);
        }
        let text = match self.log {
            Log::Messages => fields.raw("content").map(content_text).or_else(|| fields.string("text")),
            Log::Events if matches!(kind.as_deref(), Some("tool_call" | "tool.call")) => {
                Some(ToolCall::read(&fields).summary().into())
            }
            Log::Events => (fields.string("text"))
                .or_else(|| fields.raw("content").map(content_text))
                .or_else(|| fields.string("message")),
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
            // A value with an unpaired surrogate, or nested over 128 deep, has no JSON form here, and only its text is kept.
            data: if self.form == Form::Data { parse_json(line).unwrap_or_default() } else { Value::Null },
            event: match (self.form, self.log) {
                (Form::Event, Log::Events) => Event::read(&fields),
                (Form::Event, Log::Messages) => Event::Message(Message::read(&fields).into()),
                _ => Event::Other,
            },
        }))
    }
}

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

/// The status of a run that the user took back in the agent's own interface.
pub const REWOUND: &str = "rewound";

pub const CUT: &str = "The reply was cut short.";

/// One prompt and what came of it. `None` stands for what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct RunSummary {
    pub id: String,
    pub status: Option<String>,
    pub prompt: Option<String>,
    pub started: Option<DateTime<FixedOffset>>,
    pub ended: Option<DateTime<FixedOffset>>,
    pub spent: Spending,
    /// What `spent` is made of. Its cost may be known for the run alone.
    pub requests: Vec<BilledRequest>,
    /// Whatever cost the agent reported is not this run's alone, or is for a model that it had no price for.
    pub has_unsound_cost: bool,
    /// Where it is not the session's.
    pub cwd: Option<String>,
    pub tool_calls: Option<i64>,
    /// How many of its calls were refused.
    pub denied: Option<i64>,
}

impl RunSummary {
    /// A request may be told in several parts.
    pub fn bill(&mut self, request: BilledRequest) {
        self.spent.add(&request.spent);
        match self.requests.iter_mut().rev().take(8).find(|known| known.id == request.id) {
            Some(known) => known.spent.add(&request.spent),
            None => self.requests.push(request),
        }
    }

    pub fn cost(&self, prices: &Prices) -> Cost {
        let mut cost = Cost::default();
        match self.has_cost_of_its_own() {
            true => _ = cost.add(&self.spent, prices),
            false => self.requests.iter().for_each(|request| _ = cost.add(&request.spent, prices)),
        }
        cost
    }

    fn has_cost_of_its_own(&self) -> bool {
        self.spent.cost.is_some() && self.requests.iter().all(|request| request.spent.cost.is_none())
    }

    /// A cost that was reported for the run is shared among them by their tokens.
    pub fn into_requests(self) -> Vec<BilledRequest> {
        let whole = self.spent.cost.filter(|_| self.has_cost_of_its_own());
        let (mut requests, tokens) = (self.requests, self.spent.total().unwrap_or(0).max(1));
        // Tokens are no measure between one model and another.
        if let Some(whole) = whole.filter(|_| requests.iter().all(|request| request.spent.model == self.spent.model)) {
            for BilledRequest { spent, .. } in &mut requests {
                spent.cost = Some(whole * spent.total().unwrap_or(0) as f64 / tokens as f64);
            }
        }
        requests
    }
}

/// One request to a model, or a turn's where the agent tells only their sum.
#[derive(Clone, Debug)]
pub struct BilledRequest {
    /// The same in every file that repeats it. It is stored, so the way that it is made must not change.
    pub id: u64,
    pub time: Option<DateTime<FixedOffset>>,
    pub spent: Spending,
    /// It is what the agent told the socket, for which its own history may have the single requests.
    pub is_from_tree: bool,
}
