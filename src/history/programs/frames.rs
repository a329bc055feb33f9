//! A program's runs as the messages and events that a v1 tree would hold.

use std::collections::HashMap;

use chrono::{DateTime, FixedOffset};
use serde_json::{Value, json};

use super::format::Activity;
use super::turns::RunPart;
use crate::abi::{CallStatus, Content, Event, Failure, Message, Spending, ToolCall, ToolResult};
use crate::history::entry::{Entry, Form, Log};
use crate::text::scrub;

pub struct Framer {
    log: Log,
    form: Form,
    run: String,
    is_undone: bool,
    /// The tool of each call that has had no result.
    tools: HashMap<String, String>,
}

impl Framer {
    pub fn new(log: Log, form: Form) -> Self {
        Self { log, form, run: String::new(), is_undone: false, tools: HashMap::new() }
    }

    /// The entry that the log has for this, if any. It is not numbered.
    pub fn entry(&mut self, part: RunPart) -> Option<Entry> {
        let (time, activity) = match part {
            RunPart::Opened { run, time, is_undone } => {
                (self.run, self.is_undone) = (run.clone(), is_undone);
                return self.event(
                    time,
                    String::new(),
                    Event::Start { fork: None, id: Some(run), cwd: None, input: None },
                );
            }
            RunPart::Closed(run) => {
                let done = self.event(run.ended, String::new(), Event::Done { status: run.status.clone()? })?;
                return Some(Entry { status: run.status, ..done });
            }
            RunPart::During(timed) => (timed.time, timed.activity),
        };
        match activity {
            Activity::Typed(text) => self.message("user", time, text, |text| Message::new("user", Content::of(text))),
            Activity::Answer(text) => {
                self.message("assistant", time, text, |text| Message::new("assistant", Content::parts(text, &[])))
            }
            Activity::Returned(ending) => {
                let (tool, failed, denied) = (
                    self.tools.remove(&ending.id),
                    ending.status != CallStatus::Ok,
                    ending.status == CallStatus::Denied,
                );
                let result = ToolResult {
                    call_id: Some(ending.id),
                    text: String::new(),
                    failed,
                    denied,
                    exit_code: ending.exit_code,
                };
                let entry = self.message("tool", time, ending.text, |text| {
                    ToolResult { text: text.to_owned(), ..result }.message(tool.clone())
                })?;
                Some(Entry { tool: tool.map(|tool| scrub(tool).into_owned()), ..entry })
            }
            Activity::Reasoning(text) => self.event(
                time,
                text.clone(),
                Event::Reasoning(Message { text: Some(text), ..Message::default() }.into()),
            ),
            Activity::Failed(message) => {
                self.event(time, message.clone(), Event::Error(Failure { message, ..Failure::default() }.into()))
            }
            Activity::Spent { spent, .. } => self.event(time, String::new(), Event::Usage(spent.into())),
            Activity::Charged(cost) => self.event(
                time,
                String::new(),
                Event::Usage(Spending { cost: Some(cost), ..Spending::default() }.into()),
            ),
            Activity::Notice(text) => self.event(time, text.clone(), Event::Notice { text }),
            Activity::Call { id, tool, arguments } => {
                self.tools.insert(id.clone(), tool.clone());
                let call = ToolCall { id: Some(id), name: Some(tool), arguments, ..ToolCall::default() };
                self.event(time, (self.log == Log::Events).then(|| call.summary())?, Event::ToolCall(call.into()))
            }
            Activity::Began { .. } | Activity::Ended(_) | Activity::Undone(_) | Activity::UnsoundCost => None,
        }
    }

    /// The message is built only if more than its text is wanted, as it may be large.
    fn message(
        &self,
        role: &str,
        time: Option<DateTime<FixedOffset>>,
        text: String,
        whole: impl FnOnce(&str) -> Message,
    ) -> Option<Entry> {
        let message = if self.form == Form::Text { Message::default() } else { whole(&text) };
        match self.log {
            Log::Events => self.event(time, text, Event::Message(message.into())),
            Log::Messages if self.is_undone => None,
            Log::Messages => Some(Entry {
                data: self.data(&message),
                ..self.framed(role, time, text, Event::Message(message.into()))
            }),
        }
    }

    fn event(&self, time: Option<DateTime<FixedOffset>>, text: String, event: Event) -> Option<Entry> {
        (self.log == Log::Events)
            .then(|| Entry { data: self.data(&event), ..self.framed(event.kind(), time, text, event) })
    }

    fn data(&self, record: &impl serde::Serialize) -> Value {
        if self.form != Form::Data {
            return Value::Null;
        }
        let mut data = json!(record);
        data["run"] = self.run.as_str().into();
        data
    }

    fn framed(&self, kind: &str, time: Option<DateTime<FixedOffset>>, text: String, event: Event) -> Entry {
        let (kind, run) = (Some(kind.to_owned()), Some(scrub(&self.run).into_owned()));
        Entry {
            seq: 0,
            kind,
            text: scrub(text).into_owned(),
            tool: None,
            run,
            status: None,
            time,
            data: Value::Null,
            event,
        }
    }
}
