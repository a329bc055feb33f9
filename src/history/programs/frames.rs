//! A program's runs as the messages and events that a v1 tree would hold.

use std::collections::HashMap;

use chrono::{DateTime, FixedOffset};
use serde_json::{Value, json};

use super::format::{CallEnding, Happening};
use super::turns::RunPart;
use crate::abi::{CallStatus, arguments_summary};
use crate::history::entry::{Entry, Log};
use crate::text::scrub;

pub struct Framer {
    log: Log,
    with_data: bool,
    run: String,
    is_undone: bool,
    /// The tool of each call that has had no result.
    tools: HashMap<String, String>,
}

impl Framer {
    pub fn new(log: Log, with_data: bool) -> Self {
        Self { log, with_data, run: String::new(), is_undone: false, tools: HashMap::new() }
    }

    /// The entry that the log has for this, if any. It is not numbered.
    pub fn entry(&mut self, part: RunPart) -> Option<Entry> {
        let (time, happening) = match part {
            RunPart::Opened { run, time, is_undone } => {
                (self.run, self.is_undone) = (run, is_undone);
                return self.event("start", time, String::new(), |_| json!({"id": self.run}));
            }
            RunPart::Closed(run) => {
                let status = run.status?;
                let done = self.event("done", run.ended, String::new(), |_| json!({"status": status}))?;
                return Some(Entry { status: Some(status), ..done });
            }
            RunPart::During(moment) => (moment.time, moment.happening),
        };
        match happening {
            Happening::Typed(text) => self.message("user", time, text, |text| json!({"content": text})),
            Happening::Answer(text) => {
                self.message("assistant", time, text, |text| json!({"content": [{"type": "text", "text": text}]}))
            }
            Happening::Returned(ending) => self.result(time, ending),
            Happening::Reasoning(text) => self.event("reasoning_message", time, text, |text| json!({"text": text})),
            Happening::Failed(text) => self.event("error", time, text, |text| json!({"message": text})),
            Happening::Spent(spending) => self.event("usage", time, String::new(), |_| json!(spending)),
            Happening::Call { id, tool, arguments } => {
                self.tools.insert(id.clone(), tool.clone());
                let text = (self.log == Log::Events).then(|| format!("{tool} {}", arguments_summary(&arguments)))?;
                self.event("tool_call", time, text, |_| json!({"id": id, "name": tool, "arguments": arguments}))
            }
            Happening::Began { .. } | Happening::Ended(_) | Happening::Undone(_) => None,
        }
    }

    fn result(&mut self, time: Option<DateTime<FixedOffset>>, ending: CallEnding) -> Option<Entry> {
        let tool = self.tools.remove(&ending.id);
        let entry = self.message("tool", time, ending.text, |text| {
            let part = json!({
                "type": "tool_result", "tool_call_id": ending.id, "content": text, "exit_code": ending.exit_code,
                "is_error": ending.status != CallStatus::Ok, "denied": ending.status == CallStatus::Denied,
            });
            json!({"name": tool, "content": [part]})
        })?;
        Some(Entry { tool: tool.map(|tool| scrub(tool).into_owned()), ..entry })
    }

    fn message(
        &self,
        role: &str,
        time: Option<DateTime<FixedOffset>>,
        text: String,
        fields: impl FnOnce(&str) -> Value,
    ) -> Option<Entry> {
        match self.log {
            Log::Messages => (!self.is_undone).then(|| self.framed(role, time, text, fields)),
            Log::Events => self.event("message", time, text, |text| led_by("role", role, fields(text))),
        }
    }

    fn event(
        &self,
        kind: &str,
        time: Option<DateTime<FixedOffset>>,
        text: String,
        fields: impl FnOnce(&str) -> Value,
    ) -> Option<Entry> {
        (self.log == Log::Events).then(|| self.framed(kind, time, text, fields))
    }

    fn framed(
        &self,
        kind: &str,
        time: Option<DateTime<FixedOffset>>,
        text: String,
        fields: impl FnOnce(&str) -> Value,
    ) -> Entry {
        let mut data = Value::Null;
        if self.with_data {
            data = led_by(self.log.kind_field(), kind, fields(&text));
            data["run"] = self.run.as_str().into();
        }
        let (kind, run) = (Some(kind.to_owned()), Some(scrub(&self.run).into_owned()));
        Entry { seq: 0, kind, text: scrub(text).into_owned(), tool: None, run, status: None, time, data }
    }
}

fn led_by(key: &str, value: &str, mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.shift_insert(0, key.to_owned(), value.into());
    }
    object
}
