//! Tool calls, joined with their results from a session's events.

use std::collections::VecDeque;

use serde_json::Value;

use super::entry::{Entry, Reading, TreeError};
use crate::abi::{CallStatus, Decision, Event};
use crate::text::scrub;

/// `None` stands for what was not recorded.
#[derive(Clone, Debug, Default)]
pub struct CallSummary {
    pub run: Option<String>,
    pub id: Option<String>,
    pub tool: Option<String>,
    pub arguments: Value,
    pub status: Option<CallStatus>,
    pub result: Option<String>,
    pub exit_code: Option<i64>,
}

/// The calls in some events, in order. Each is held only until its result has come.
pub fn calls_in(mut events: impl Iterator<Item = Result<Entry, TreeError>> + Send + 'static) -> Reading<CallSummary> {
    let mut joiner = CallJoiner::default();
    Box::new(std::iter::from_fn(move || {
        loop {
            if let Some(call) = joiner.take_settled() {
                return Some(Ok(call));
            }
            match events.next() {
                Some(Ok(event)) => joiner.record(&event),
                Some(Err(problem)) => return Some(Err(problem)),
                None => return joiner.held.pop_front().map(|held| Ok(held.call)),
            }
        }
    }))
}

/// Joins calls with their results. CortexFS stores only the results, and its denials.
#[derive(Default)]
pub struct CallJoiner {
    held: VecDeque<HeldCall>,
    count: usize,
    denied: usize,
}

struct HeldCall {
    call: CallSummary,
    awaits_result: bool,
}

impl CallJoiner {
    /// How many calls there have been.
    pub fn count(&self) -> usize {
        self.count
    }

    pub fn denied(&self) -> usize {
        self.denied
    }

    /// The oldest call, if nothing more will be said of it.
    pub fn take_settled(&mut self) -> Option<CallSummary> {
        self.held.pop_front_if(|held| !held.awaits_result).map(|held| held.call)
    }

    pub fn record(&mut self, event: &Entry) {
        let safe = |text: Option<&str>| text.map(|text| scrub(text).into_owned());
        let call = |id, tool| CallSummary { run: event.run.clone(), id, tool: safe(tool), ..CallSummary::default() };
        match &event.event {
            Event::ToolCall(made) => {
                self.hold(
                    CallSummary { arguments: made.arguments.clone(), ..call(safe(made.id.as_deref()), made.name()) },
                    true,
                );
            }
            Event::Error(failure) if failure.tool.is_some() => {
                let (status, result) = (Some(CallStatus::Denied), Some(event.text.clone()));
                self.hold(CallSummary { status, result, ..call(None, failure.tool.as_deref()) }, false);
                self.denied += 1;
            }
            Event::ApprovalResult(result) if result.decision == Some(Decision::Deny) => {
                self.denied += 1;
                if let Some(index) = self.awaiting(event, Some(&scrub(&result.id))) {
                    self.held[index].call.status = Some(CallStatus::Denied);
                }
            }
            Event::Message(message) => {
                for result in message.tool_results() {
                    let id = result.call_id.map(|id| scrub(id).into_owned());
                    let index = self
                        .awaiting(event, id.as_deref())
                        .unwrap_or_else(|| self.hold(call(id, message.name.as_deref()), true));
                    let held = &mut self.held[index];
                    held.awaits_result = false;
                    let status = if result.denied {
                        CallStatus::Denied
                    } else if result.failed {
                        CallStatus::Error
                    } else {
                        CallStatus::Ok
                    };
                    held.call.status.get_or_insert(status);
                    held.call.exit_code = result.exit_code;
                    held.call.result = Some(scrub(result.text).into_owned());
                }
            }
            Event::Done { .. } => {
                for held in self.held.iter_mut().filter(|held| held.call.run == event.run) {
                    held.awaits_result = false;
                }
            }
            _ => {}
        }
    }

    fn awaiting(&self, event: &Entry, id: Option<&str>) -> Option<usize> {
        (self.held.iter())
            .rposition(|held| held.awaits_result && held.call.run == event.run && held.call.id.as_deref() == id)
    }

    fn hold(&mut self, call: CallSummary, awaits_result: bool) -> usize {
        self.count += 1;
        self.held.push_back(HeldCall { call, awaits_result });
        self.held.len() - 1
    }
}
