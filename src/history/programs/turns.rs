//! Groups a session's moments into runs.

use std::collections::HashSet;

use chrono::{DateTime, FixedOffset};

use super::format::{Happening, Moment};
use crate::abi::{CallStatus, Name, RunStatus};
use crate::history::problem::{Reading, TreeError};
use crate::history::runs::{REWOUND, RunSummary};

/// The moments of one run come between its `Opened` and its `Closed`.
pub enum RunPart {
    Opened { run: String, time: Option<DateTime<FixedOffset>>, is_undone: bool },
    During(Moment),
    Closed(Box<RunSummary>),
}

/// The places, among all runs, of those that the user took back.
pub fn undone_runs(moments: Reading<Moment>) -> HashSet<usize> {
    let (mut live, mut undone, mut count) = (Vec::new(), HashSet::new(), 0);
    for moment in moments.flatten() {
        match moment.happening {
            Happening::Undone(runs) => undone.extend(live.drain(live.len().saturating_sub(runs)..)),
            happening if count == 0 || matches!(happening, Happening::Began { .. }) => {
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
    moments: Reading<Moment>,
    undone: HashSet<usize>,
    count: usize,
    open: Option<RunSummary>,
    /// A moment that was met while a run had first to be closed or opened.
    waiting: Option<Moment>,
}

impl RunParts {
    pub fn new(session: Name, moments: Reading<Moment>, undone: HashSet<usize>) -> Self {
        Self { session, moments: Box::new(moments.fuse()), undone, count: 0, open: None, waiting: None }
    }

    fn open(&mut self, moment: Moment) -> RunPart {
        let time = moment.time;
        let (id, prompt) = match moment.happening {
            Happening::Began { run, cause } => (run, cause),
            // The record of its start is missing.
            _ => {
                self.waiting = Some(moment);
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
            let moment = match self.waiting.take().map(Ok).or_else(|| self.moments.next()) {
                Some(Ok(moment)) => moment,
                Some(Err(problem)) => return Some(Err(problem)),
                None => return self.close().map(Ok),
            };
            return match (&mut self.open, &moment.happening) {
                (_, Happening::Undone(_)) => continue,
                (None, _) => Some(Ok(self.open(moment))),
                (Some(_), Happening::Began { .. }) => {
                    self.waiting = Some(moment);
                    self.close().map(Ok)
                }
                (Some(run), _) => {
                    record(run, &moment);
                    Some(Ok(RunPart::During(moment)))
                }
            };
        }
    }
}

fn record(run: &mut RunSummary, moment: &Moment) {
    let one_more = |count: &mut Option<i64>| *count.get_or_insert(0) += 1;
    let has_failed = run.status.as_deref() == Some(RunStatus::Error.as_str());
    let status = match &moment.happening {
        Happening::Typed(text) => {
            run.prompt.get_or_insert_with(|| text.clone());
            None
        }
        Happening::Call { .. } => {
            one_more(&mut run.tool_calls);
            None
        }
        Happening::Returned(ending) => {
            if ending.status == CallStatus::Denied {
                one_more(&mut run.denied);
            }
            None
        }
        Happening::Answer(_) => Some(RunStatus::Ok),
        Happening::Failed(_) => Some(RunStatus::Error),
        Happening::Ended(RunStatus::Ok) if has_failed => Some(RunStatus::Error),
        Happening::Ended(status) => Some(*status),
        Happening::Spent(spending) => return run.spent.add(spending),
        Happening::Began { .. } | Happening::Reasoning(_) | Happening::Undone(_) => return,
    };
    run.status = status.map(|status| status.as_str().to_owned());
    run.ended = moment.time.or(run.ended);
}
