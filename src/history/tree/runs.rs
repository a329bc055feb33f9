//! Runs, pieced together from a session's two logs.

use std::collections::HashMap;

use super::session::Session;
use crate::abi::{Event, Name, RunStatus, fnv};
use crate::history::calls::CallJoiner;
use crate::history::entry::{BilledRequest, Entry, Log, Query, RunSummary, TreeError};

impl Session {
    /// The runs, oldest first.
    pub(super) fn runs(&self, problems: &mut Vec<TreeError>) -> Vec<RunSummary> {
        let mut runs: Vec<(RunSummary, CallJoiner)> = Vec::new();
        // CortexFS runs a repeated id again, so an id stands for its latest run.
        let mut latest = HashMap::new();
        for event in self.sound_entries(Query::events(), problems) {
            let Some(id) = event.run.clone() else { continue };
            if let Event::Start { input, cwd, .. } = &event.event {
                let prompt = input.as_deref().map(|input| crate::text::scrub(input).into_owned());
                latest.insert(id.clone(), runs.len());
                runs.push((
                    RunSummary { id, prompt, cwd: cwd.clone(), started: event.time, ..RunSummary::default() },
                    CallJoiner::default(),
                ));
            } else if let Some((run, calls)) = latest.get(&id).map(|index| &mut runs[*index]) {
                record(run, &event);
                calls.record(&event);
                (run.tool_calls, run.denied) = (Some(calls.count() as i64), Some(calls.denied() as i64));
                // Only the count is needed, and a session's results can be large.
                while calls.take_settled().is_some() {}
            }
        }
        let mut runs: Vec<RunSummary> = runs.into_iter().map(|(run, _)| run).collect();
        self.add_prompts(&mut runs, &latest, problems);
        runs
    }

    fn sound_entries(&self, query: Query, problems: &mut Vec<TreeError>) -> impl Iterator<Item = Entry> {
        self.scan(query).filter_map(|entry| entry.map_err(|problem| problems.push(problem)).ok())
    }

    fn add_prompts(&self, runs: &mut [RunSummary], by_id: &HashMap<String, usize>, problems: &mut Vec<TreeError>) {
        let query = Query::of_kind(Log::Messages, "user");
        let prompts: Vec<Entry> = self.sound_entries(query, problems).collect();
        // Messages without a run id can be paired by order, but only if none is missing.
        let in_step = prompts.len() == runs.len();
        for (position, message) in prompts.into_iter().enumerate() {
            let index = message.run.map_or(in_step.then_some(position), |id| by_id.get(&id).copied());
            if let Some(index) = index {
                runs[index].prompt.get_or_insert(message.text);
            }
        }
    }

    /// The runs that have a `start` and no `done`, oldest first. That does not prove them alive.
    pub fn open_runs(&self) -> Vec<Name> {
        let mut open = Vec::new();
        for event in self.scan(Query::events()).flatten() {
            match (event.event, event.run.and_then(|run| Name::new(&run).ok())) {
                (Event::Start { .. }, Some(run)) => open.push(run),
                (Event::Done { .. }, Some(run)) => open.retain(|id| *id != run),
                _ => {}
            }
        }
        open
    }

    pub fn is_fork(&self) -> bool {
        self.scan(Query::events())
            .flatten()
            .next()
            .is_some_and(|first| matches!(first.event, Event::Start { fork: Some(_), .. }))
    }

    pub fn has_ended(&self, run: &Name) -> bool {
        let endings = Query::of_kind(Log::Events, "done");
        self.scan(endings).flatten().any(|done| done.run.as_deref() == Some(run))
    }
}

fn record(run: &mut RunSummary, event: &Entry) {
    match &event.event {
        Event::Usage(spending) => {
            let started = run.started.map_or(0, |time| time.timestamp_millis());
            let id = fnv(&format!("{} {started} {}", run.id, event.seq));
            run.bill(BilledRequest { id, time: event.time, spent: *spending.clone(), is_from_tree: true });
        }
        // CortexFS writes `ok` after `cancelled` when the run had text, so the first bad ending stands.
        Event::Done { .. } if run.status.as_deref().is_none_or(|status| status == RunStatus::Ok.as_str()) => {
            (run.status, run.ended) = (event.status.clone(), event.time);
        }
        _ => {}
    }
}
