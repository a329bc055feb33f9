//! Runs and tool calls, pieced together from a session's two logs.

use std::collections::HashMap;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{Entry, Log, Query, Session, TreeError};
use crate::abi::{Name, tool_results};
use crate::text::scrub;

/// `None` stands for what the runtime did not record.
#[derive(Clone, Debug, Default)]
pub struct Run {
    pub id: String,
    pub status: Option<String>,
    pub prompt: Option<String>,
    pub started: Option<DateTime<FixedOffset>>,
    pub ended: Option<DateTime<FixedOffset>>,
    pub input_tokens: Option<i64>,
    pub output_tokens: Option<i64>,
    pub tool_calls: Option<i64>,
}

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub run: Option<String>,
    pub id: Option<String>,
    pub tool: Option<String>,
    pub arguments: Value,
    pub status: Option<&'static str>,
    pub result: Option<String>,
}

/// Gets each problem that is met. Returning it ends the reading.
pub type OnProblem<'a> = &'a mut dyn FnMut(TreeError) -> Result<(), TreeError>;

impl Session {
    fn each_entry(&self, query: Query, on_problem: OnProblem, mut visit: impl FnMut(Entry)) -> Result<(), TreeError> {
        self.scan(query).try_for_each(|entry| entry.map(&mut visit).or_else(&mut *on_problem))
    }

    /// The runs, oldest first.
    pub fn runs(&self, on_problem: OnProblem) -> Result<Vec<Run>, TreeError> {
        let mut runs: Vec<(Run, Calls)> = Vec::new();
        // CortexFS runs a repeated id again, so an id stands for its latest run.
        let mut latest = HashMap::new();
        self.each_entry(Query::all(Log::Events), on_problem, |event| {
            let Some(id) = event.run.clone() else { return };
            if event.kind.as_deref() == Some("start") {
                latest.insert(id.clone(), runs.len());
                runs.push((Run { id, started: event.time, ..Run::default() }, Calls::default()));
            } else if let Some((run, calls)) = latest.get(&id).map(|index| &mut runs[*index]) {
                run.record(&event);
                calls.record(&event);
                run.tool_calls = Some(calls.calls.len() as i64);
                if run.status.is_some() {
                    // Only the count is needed, and a session's results can be large.
                    calls.calls.fill(Call::default());
                }
            }
        })?;
        let mut runs: Vec<Run> = runs.into_iter().map(|(run, _)| run).collect();
        self.add_prompts(&mut runs, &latest, on_problem)?;
        Ok(runs)
    }

    fn add_prompts(
        &self,
        runs: &mut [Run],
        by_id: &HashMap<String, usize>,
        on_problem: OnProblem,
    ) -> Result<(), TreeError> {
        let mut prompts = Vec::new();
        let query = Query { kind: Some("user".to_owned()), with_data: false, ..Query::all(Log::Messages) };
        self.each_entry(query, on_problem, |message| prompts.push(message))?;
        // Messages without a run id can be paired by order, but only if none is missing.
        let in_step = prompts.len() == runs.len();
        for (position, message) in prompts.into_iter().enumerate() {
            let index = message.run.map_or(in_step.then_some(position), |id| by_id.get(&id).copied());
            if let Some(index) = index {
                runs[index].prompt.get_or_insert(message.text);
            }
        }
        Ok(())
    }

    /// The tool calls with their results, oldest first.
    pub fn calls(&self, on_problem: OnProblem) -> Result<Vec<Call>, TreeError> {
        let mut calls = Calls::default();
        self.each_entry(Query::all(Log::Events), on_problem, |event| calls.record(&event))?;
        Ok(calls.calls)
    }

    /// The runs that have a `start` and no `done`, oldest first. That does not prove them alive.
    pub fn open_runs(&self) -> Vec<Name> {
        let mut open = Vec::new();
        for event in self.scan(Query { with_data: false, ..Query::all(Log::Events) }).flatten() {
            match (event.kind.as_deref(), event.run.and_then(|run| Name::new(&run).ok())) {
                (Some("start"), Some(run)) => open.push(run),
                (Some("done"), Some(run)) => open.retain(|id| *id != run),
                _ => {}
            }
        }
        open
    }

    pub fn has_ended(&self, run: &Name) -> bool {
        let endings = Query { kind: Some("done".to_owned()), with_data: false, ..Query::all(Log::Events) };
        self.scan(endings).flatten().any(|done| done.run.as_deref() == Some(run))
    }
}

impl Run {
    fn record(&mut self, event: &Entry) {
        let add = |total: &mut Option<i64>, field: &str| {
            if let Some(count) = event.data[field].as_i64() {
                *total = Some(total.unwrap_or(0).saturating_add(count));
            }
        };
        match event.kind.as_deref() {
            Some("usage") => {
                add(&mut self.input_tokens, "input_tokens");
                add(&mut self.output_tokens, "output_tokens");
            }
            // CortexFS writes `ok` after `cancelled` when the run had text, so the first bad ending stands.
            Some("done") if self.status.as_deref().is_none_or(|status| status == "ok") => {
                (self.status, self.ended) = (event.status.clone(), event.time);
            }
            _ => {}
        }
    }
}

/// Joins calls with their results. CortexFS stores only the results, and its denials.
#[derive(Default)]
struct Calls {
    calls: Vec<Call>,
    unanswered: HashMap<(Option<String>, Option<String>), usize>,
}

impl Calls {
    fn record(&mut self, event: &Entry) {
        let field = |name: &str| event.data[name].as_str().map(|text| scrub(text).into_owned());
        let call = || Call { run: event.run.clone(), tool: field("name").or_else(|| field("tool")), ..Call::default() };
        match event.kind.as_deref() {
            Some("tool_call" | "tool.call") => {
                self.unanswered.insert((event.run.clone(), field("id")), self.calls.len());
                self.push(Call { id: field("id"), arguments: event.data["arguments"].clone(), ..call() });
            }
            Some("error") if field("tool").is_some() => {
                self.push(Call { status: Some("denied"), result: Some(event.text.clone()), ..call() });
            }
            Some("approval_result") if event.data["decision"] == "deny" => {
                let index = self.unanswered.get(&(event.run.clone(), field("id")));
                if let Some(call) = index.and_then(|index| self.calls.get_mut(*index)) {
                    call.status = Some("denied");
                }
            }
            Some("message") if event.data["role"] == "tool" => {
                let Ok(content) = serde_json::value::to_raw_value(&event.data["content"]) else { return };
                for result in tool_results(&content) {
                    let id = result.call_id.map(|id| scrub(id).into_owned());
                    let index = self.unanswered.remove(&(event.run.clone(), id.clone()));
                    let index = index.unwrap_or_else(|| self.push(Call { id, ..call() }));
                    if let Some(call) = self.calls.get_mut(index) {
                        call.status.get_or_insert(if result.failed { "error" } else { "ok" });
                        call.result = Some(scrub(result.text).into_owned());
                    }
                }
            }
            _ => {}
        }
    }

    fn push(&mut self, call: Call) -> usize {
        self.calls.push(call);
        self.calls.len() - 1
    }
}
