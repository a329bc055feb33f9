//! Groups a session's activities into runs.

use std::collections::HashSet;
use std::iter::Fuse;

use chrono::{DateTime, FixedOffset};

use super::format::{Activity, TimedActivity};
use crate::abi::{CallStatus, Name, RunStatus, fnv};
use crate::history::entry::{BilledRequest, REWOUND, Reading, RunSummary, TreeError};

/// The activities of one run come between its `Opened` and its `Closed`.
pub enum RunPart {
    Opened { run: String, time: Option<DateTime<FixedOffset>>, is_undone: bool },
    During(TimedActivity),
    Closed(Box<RunSummary>),
}

/// The places, among all runs, of those that the user took back.
pub fn undone_runs(activities: Reading<TimedActivity>) -> HashSet<usize> {
    let (mut live, mut undone, mut count) = (Vec::new(), HashSet::new(), 0);
    for timed in activities.flatten() {
        match timed.activity {
            Activity::Undone(runs) => undone.extend(live.drain(live.len().saturating_sub(runs)..)),
            activity if count == 0 || matches!(activity, Activity::Began { .. }) => {
                live.push(count);
                count += 1;
            }
            _ => {}
        }
    }
    undone
}

pub struct RunParts {
    session: Name,
    activities: Fuse<Reading<TimedActivity>>,
    undone: HashSet<usize>,
    count: usize,
    open: Option<RunSummary>,
    /// An activity that was met while a run had first to be closed or opened.
    waiting: Option<TimedActivity>,
}

impl RunParts {
    pub fn new(session: Name, activities: Reading<TimedActivity>, undone: HashSet<usize>) -> Self {
        Self { session, activities: activities.fuse(), undone, count: 0, open: None, waiting: None }
    }

    fn open(&mut self, timed: TimedActivity) -> RunPart {
        let time = timed.time;
        let (id, prompt) = match timed.activity {
            Activity::Began { run, cause } => (run, cause),
            // The record of its start is missing.
            _ => {
                self.waiting = Some(timed);
                (String::new(), None)
            }
        };
        let is_undone = self.undone.contains(&self.count);
        self.count += 1;
        let id = if id.is_empty() { format!("{}-{}", self.session, self.count) } else { id };
        let (tool_calls, denied) = (Some(0), Some(0));
        self.open =
            Some(RunSummary { id: id.clone(), prompt, started: time, tool_calls, denied, ..Default::default() });
        RunPart::Opened { run: id, time, is_undone }
    }

    fn close(&mut self) -> Option<RunPart> {
        let mut run = self.open.take()?;
        run.ended = run.ended.filter(|_| run.status.is_some());
        if self.undone.contains(&(self.count - 1)) {
            run.status = Some(REWOUND.to_owned());
        }
        Some(RunPart::Closed(run.into()))
    }
}

impl Iterator for RunParts {
    type Item = Result<RunPart, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let timed = match self.waiting.take().map(Ok).or_else(|| self.activities.next()) {
                Some(Ok(timed)) => timed,
                Some(Err(problem)) => return Some(Err(problem)),
                None => return self.close().map(Ok),
            };
            return match (&mut self.open, &timed.activity) {
                (_, Activity::Undone(_)) => continue,
                (None, _) => Some(Ok(self.open(timed))),
                (Some(_), Activity::Began { .. }) => {
                    self.waiting = Some(timed);
                    self.close().map(Ok)
                }
                (Some(run), _) => {
                    record(run, &timed);
                    Some(Ok(RunPart::During(timed)))
                }
            };
        }
    }
}

fn record(run: &mut RunSummary, timed: &TimedActivity) {
    let one_more = |count: &mut Option<i64>| *count.get_or_insert(0) += 1;
    let has_failed = run.status.as_deref() == Some(RunStatus::Error.as_str());
    let status = match &timed.activity {
        Activity::Typed(text) => {
            run.prompt.get_or_insert_with(|| text.clone());
            None
        }
        Activity::Call { .. } => {
            one_more(&mut run.tool_calls);
            None
        }
        Activity::Returned(ending) => {
            if ending.status == CallStatus::Denied {
                one_more(&mut run.denied);
            }
            None
        }
        Activity::Answer(_) => Some(RunStatus::Ok),
        Activity::Failed(_) => Some(RunStatus::Error),
        Activity::Ended(RunStatus::Ok) if has_failed => Some(RunStatus::Error),
        Activity::Ended(status) => Some(*status),
        Activity::Spent { request, spent } => {
            let id = request.unwrap_or_else(|| fnv(&format!("{} {}", run.id, run.requests.len())));
            return run.bill(BilledRequest { id, time: timed.time, spent: spent.clone(), is_from_tree: false });
        }
        Activity::Charged(cost) => return *run.spent.cost.get_or_insert(0.0) += cost,
        Activity::UnsoundCost => return run.has_unsound_cost = true,
        Activity::Began { .. } | Activity::Notice(_) | Activity::Reasoning(_) | Activity::Undone(_) => return,
    };
    run.status = status.map(|status| status.as_str().to_owned());
    run.ended = timed.time.or(run.ended);
}
