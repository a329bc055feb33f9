//! What many runs are doing, a line at a time.

use std::collections::HashMap;

use crate::abi::{Event, RunStatus};
use crate::app::Caller;
use crate::app::sink::Progress;
use crate::history::{Entries, Query, Session};
use crate::text::{counted, one_line};

pub struct Narration(Vec<Narrated>);

struct Narrated {
    label: String,
    /// If there is one, the session's other runs are left out.
    run: Option<String>,
    events: Box<dyn Entries>,
    /// The calls that have no result yet.
    calls: HashMap<Option<String>, String>,
}

impl Narration {
    /// Each has a label, and a session with perhaps one run of it.
    pub fn of(runs: impl Iterator<Item = (String, Session, Option<String>)>) -> Self {
        let narrated = |(label, session, run): (String, Session, _)| Narrated {
            label,
            run,
            events: Box::new(session.scan(Query::events())),
            calls: HashMap::new(),
        };
        Self(runs.map(narrated).collect())
    }

    /// Tells what has been stored since the last time.
    pub fn tell(&mut self, caller: &dyn Caller, progress: &mut dyn Progress) {
        for Narrated { label, run, events, calls } in &mut self.0 {
            for entry in events.by_ref().flatten().filter(|entry| run.is_none() || entry.run == *run) {
                let line = match entry.event {
                    Event::ToolCall(call) => {
                        calls.insert(call.id.clone(), call.headline());
                        continue;
                    }
                    Event::Message(message) => match message.tool_results().first() {
                        Some(result) => format!(
                            "▸ {} {}",
                            one_line(&calls.remove(&result.call_id).unwrap_or_default(), 44),
                            result.ending()
                        ),
                        None => entry.text,
                    },
                    Event::Changes { count, .. } => format!("changed {}", counted(count, "file")),
                    Event::Notice { .. } | Event::Error(_) => format!("! {}", entry.text),
                    Event::Done { status } => {
                        RunStatus::parse(&status).unwrap_or(RunStatus::Error).state().as_str().to_owned()
                    }
                    _ => continue,
                };
                progress.make_way();
                caller.hint(&format!("{label} {line}"));
            }
            events.resume();
        }
    }
}
