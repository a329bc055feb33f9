use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Child, Log, files, record};
use crate::abi::{Name, Scope};
use crate::host::fault::{Fault, Result};
use crate::host::text::stamped;

/// One session's folder.
///
/// A run sets `state` to active before it writes anything else, and sets it again after
/// everything else. So after a crash only active sessions need a look.
#[derive(Clone)]
pub struct Session {
    pub agent: Name,
    pub name: Name,
    pub path: PathBuf,
}

/// What is recorded when a run begins.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub run: Name,
    pub input: String,
    pub cwd: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Ok,
    Cancelled,
    Failed(Fault),
}

impl Ending {
    pub fn interrupted() -> Self {
        Self::Failed(Fault::new("EINTR", "the local host ended before this run did").help("Send the prompt again."))
    }

    /// The word for a session's `state` and a child's `status`.
    pub fn state(&self) -> &'static str {
        match self {
            Self::Ok => "done",
            Self::Cancelled => "cancelled",
            Self::Failed(_) => "error",
        }
    }

    pub fn done(&self) -> Value {
        json!({"type": "done", "status": if *self == Self::Ok { "ok" } else { self.state() }})
    }

    /// The lines that close a run.
    pub fn lines(&self, run: &Name) -> Vec<u8> {
        let error = if let Self::Failed(fault) = self { stamped(fault.frame(), run) } else { Vec::new() };
        [error, stamped(self.done(), run)].concat()
    }
}

impl Opening {
    pub fn start(&self) -> Vec<u8> {
        stamped(self.start_frame(), &self.run)
    }

    fn start_frame(&self) -> Value {
        json!({"type": "start", "id": self.run, "cwd": self.cwd})
    }
}

impl Session {
    pub fn messages(&self) -> Log {
        Log(self.path.join("messages.jsonl"))
    }

    pub fn events(&self) -> Log {
        Log(self.path.join("events.jsonl"))
    }

    pub fn children(&self) -> PathBuf {
        self.path.join("context/child")
    }

    pub fn child(&self, name: &Name) -> Child {
        Child(self.children().join(name))
    }

    /// Makes the folder, unless it is there.
    pub fn create(&self, model: &str, scope: Scope, cwd: &str) -> Result<()> {
        if self.path.is_dir() {
            return Ok(());
        }
        let now = chrono::Utc::now().timestamp().to_string();
        let meta = json!({"client": "nu_plugin_agent", "model": model, "scope": scope}).to_string();
        let pack = json!({"items": [], "session": self.name}).to_string();
        files::publish_folder(&self.path, |folder| {
            for name in ["child", "pinned", "swap", "dedup"] {
                files::make_folder(&folder.join("context").join(name))?;
            }
            let values = [("state", "idle"), ("cwd", cwd), ("created_at", &now), ("updated_at", &now)];
            let more = [("meta.json", meta.as_str()), ("context/pack.json", &pack), ("context/budget", "0")];
            for (name, value) in values.into_iter().chain(more) {
                files::create(&folder.join(name), format!("{value}\n"))?;
            }
            EMPTY_FILES.iter().try_for_each(|name| files::create(&folder.join(name), ""))
        })
    }

    /// Records the start of a run, and gives the length that `events.jsonl` had before it.
    pub fn begin(&self, opening: &Opening) -> Result<u64> {
        self.close_broken_run()?;
        let events_before = self.events().size();
        self.set_state("active")?;
        files::set(&self.path.join("current_run"), &opening.run)?;
        files::set(&self.path.join("cwd"), &opening.cwd)?;
        self.events().append(&opening.start())?;
        self.add_prompt(opening)?;
        self.dequeue(&opening.run)?;
        Ok(events_before)
    }

    pub(super) fn add_prompt(&self, opening: &Opening) -> Result<()> {
        self.messages().append(&stamped(json!({"role": "user", "content": opening.input}), &opening.run))
    }

    /// Closes a run whose `begin` failed, as far as the disk allows.
    pub fn abandon(&self, run: &Name, fault: &Fault) {
        let _ = self.dequeue(run);
        if self.last_event(run).is_some() {
            let _ = self.events().append(&Ending::Failed(fault.clone()).lines(run));
        }
        let _ = self.set_state("error");
    }

    /// Records a run that ended while it was queued. No model saw its prompt, so that is no message.
    pub fn skip(&self, opening: &Opening, ending: &Ending) -> Result<()> {
        let mut start = opening.start_frame();
        start["input"] = opening.input.as_str().into();
        let stored = self.events().append(&[stamped(start, &opening.run), ending.lines(&opening.run)].concat());
        self.dequeue(&opening.run).and(stored)
    }

    /// Stores a message in both logs.
    pub fn add_message(&self, run: &Name, message: Value) -> Result<()> {
        self.messages().append(&stamped(message.clone(), run))?;
        self.events().append(&stamped(Self::message_frame(message), run))
    }

    pub fn message_frame(mut message: Value) -> Value {
        if let Some(fields) = message.as_object_mut() {
            fields.shift_insert(0, "type".to_owned(), "message".into());
        }
        message
    }

    /// Stores the answer and the ending. What can't be stored turns the ending into an error.
    pub fn finish(&self, run: &Name, answer: &str, ending: Ending) -> Ending {
        let or_failed = |ending: Ending, stored: Result<()>| match (ending, stored) {
            (ending @ Ending::Failed(_), _) | (ending, Ok(())) => ending,
            (_, Err(fault)) => Ending::Failed(fault),
        };
        let ending = or_failed(ending, self.add_answer(run, answer));
        let stored = self.events().append(&ending.lines(run));
        let ending = or_failed(ending, stored);
        // The logs have the ending by now, and it is too late to change it.
        let _ = self.set_state(ending.state());
        ending
    }

    fn add_answer(&self, run: &Name, answer: &str) -> Result<()> {
        if answer.is_empty() {
            return Ok(());
        }
        self.add_message(run, json!({"role": "assistant", "content": [{"type": "text", "text": answer}]}))?;
        files::replace(&self.path.join("latest.md"), format!("{answer}\n"))
    }

    pub(super) fn set_state(&self, state: &str) -> Result<()> {
        files::set_state(&self.path.join("updated_at"), &chrono::Utc::now().timestamp().to_string())?;
        files::set_state(&self.path.join("state"), state)
    }

    /// Asks the disk to keep the logs through a power cut. It may take a while.
    pub fn sync(&self) {
        for log in [self.messages(), self.events()] {
            let _ = log.open().and_then(|file| file.sync_data());
        }
    }

    /// Keeps the prompt of a run that waits for its turn, in case the host dies first.
    pub fn enqueue(&self, opening: &Opening) -> Result<()> {
        files::make_folder(&self.queue())?;
        files::replace(&self.queue().join(&opening.run), json!(opening).to_string())
    }

    pub(super) fn dequeue(&self, run: &Name) -> Result<()> {
        files::remove(&self.queue().join(run))
    }

    pub(super) fn queue(&self) -> PathBuf {
        self.path.join(".queue")
    }

    pub(super) fn last_event(&self, run: &Name) -> Option<Value> {
        self.events_of(run).next().and_then(|line| serde_json::from_slice(&line).ok())
    }

    /// A run's stored events, last first.
    pub fn events_of(&self, run: &Name) -> impl Iterator<Item = Vec<u8>> {
        let mut lines = self.events().backwards();
        let mut started = false;
        std::iter::from_fn(move || {
            while !started {
                let line = lines.next()?;
                let Some(fields) = record(&line).filter(|fields| fields.string("run").as_deref() == Some(run)) else {
                    continue;
                };
                started = fields.string("type").as_deref() == Some("start");
                return Some(line.strip_prefix(files::BOM.as_bytes()).unwrap_or(&line).trim_ascii().to_vec());
            }
            None
        })
    }
}

/// The rest of a v1 session, which other clients expect to find.
const EMPTY_FILES: [&str; 11] = [
    "messages.jsonl",
    "events.jsonl",
    "latest.md",
    "context/pack.md",
    "context/summary.md",
    "context/todo.md",
    "context/facts.jsonl",
    "context/decisions.jsonl",
    "context/refs.jsonl",
    "context/swap/index.jsonl",
    "context/dedup/index.jsonl",
];
