//! Brings the store up to date with the histories.

use std::collections::HashMap;

use std::sync::mpsc;

use chrono::Utc;

use super::projects::Projects;
use super::store::{Outcome, RunUsage, SessionUsage, UsageStore};
use crate::abi::{Name, SessionArea, Spending, fnv};
use crate::app::tables::{Tolerance, Warnings};
use crate::app::turn::Turn;
use crate::app::{Caller, Result};
use crate::history::{BilledRequest, Conversation, Library, TreeError};
use crate::parallel::{in_batches, in_parallel};

/// So many sessions are stored at a time, so that an interrupted reading keeps what it has done.
const BATCH: usize = 500;
const READ_TOGETHER: usize = 32;

/// The oldest first, so that an origin is stored before its forks. With an agent, only those that are its own.
pub fn sessions(caller: &dyn Caller, library: &Library, agent: Option<&Name>) -> Result<Vec<Conversation>> {
    // Agents that run the same program share its history, and each session must always go to the same one.
    let all = library.conversations(&SessionArea::Own, &library.tree.agents_with_history(&SessionArea::Own)?)?;
    let mut warnings = Warnings::new(caller, Tolerance::Files);
    all.problems.iter().for_each(|problem| warnings.warn(problem));
    Ok(all.found.into_iter().rev().filter(|session| agent.is_none_or(|agent| *agent == session.agent)).collect())
}

/// Reads the sessions that have changed.
pub fn update(
    caller: &dyn Caller,
    store: &mut UsageStore,
    projects: &Projects,
    sessions: &[Conversation],
) -> Outcome<()> {
    // A later release may find more in the same files.
    let version = |session: &Conversation| session.source.version(&session.name) ^ fnv(env!("CARGO_PKG_VERSION"));
    let (known, versions) = (store.versions()?, in_parallel(sessions, 64, version));
    let has_changed = |(session, version): &(&Conversation, u64)| {
        known.get(&(session.agent.to_string(), session.name.to_string())) != Some(version)
    };
    let changed: Vec<_> = sessions.iter().zip(versions).filter(has_changed).collect();
    let mut warnings = Warnings::new(caller, Tolerance::Files);
    for batch in changed.chunks(BATCH) {
        // The store writes some while the next are read.
        let (found, to_store) = mpsc::sync_channel(2 * READ_TOGETHER);
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let read = in_batches(batch.to_vec(), READ_TOGETHER, 1, |(session, version)| {
                    read(session, *version, projects)
                });
                read.take_while(|_| caller.stop().is_none()).try_for_each(|usage| found.send(usage).ok())
            });
            store.add(to_store.into_iter().map(|(usage, problems)| {
                problems.iter().for_each(|problem| warnings.warn(problem));
                usage
            }))
        })?;
        caller.check_interrupt()?;
    }
    Ok(())
}

fn read(session: &Conversation, version: u64, projects: &Projects) -> (SessionUsage, Vec<TreeError>) {
    let Conversation { agent, name, source, .. } = session;
    let usual = source.summary(name).ok().flatten().and_then(|summary| summary.cwd);
    let mut known = HashMap::new();
    let mut project = |cwd: Option<String>| {
        let cwd = cwd.or_else(|| usual.clone()).unwrap_or_default();
        known.entry(cwd).or_insert_with_key(|cwd| projects.of(cwd)).clone()
    };
    let (mut runs, mut problems) = (Vec::new(), Vec::new());
    for run in source.runs(name) {
        match run {
            Ok(run) => runs.push(RunUsage {
                run: run.id.clone(),
                project: project(run.cwd.clone()),
                requests: run.into_requests(),
            }),
            Err(problem) => problems.push(problem),
        }
    }
    runs.push(RunUsage { run: String::new(), project: project(None), requests: source.side_requests(name) });
    let is_spent = |request: &BilledRequest| request.spent.total() > Some(0) || request.spent.cost > Some(0.0);
    runs.iter_mut().for_each(|run| run.requests.retain(is_spent));
    // What could not be read is said again the next time, as the figures still lack it.
    let version = problems.is_empty().then_some(version);
    (SessionUsage { agent: agent.clone(), session: name.to_string(), version, runs }, problems)
}

/// Stores what a turn spent that no history will hold, such as an analysis. `place` tells it from the turn's others.
pub fn note_unstored(caller: &dyn Caller, turn: &Turn, run: &Name, place: usize, spent: &Spending) {
    let (id, time) = (fnv(&format!("{run} {place}")), Some(Utc::now().into()));
    let requests = vec![BilledRequest { id, time, spent: spent.clone(), is_from_tree: true }];
    let runs = vec![RunUsage { run: run.to_string(), project: Projects::in_tree(&turn.tree).of(&turn.cwd), requests }];
    let usage = SessionUsage { agent: turn.agent.name.clone(), session: String::new(), version: None, runs };
    if let Err(problem) = UsageStore::with(caller, |store| store.add([usage.clone()])) {
        caller.warn(&format!("`agent usage` will lack this turn. {}", problem.describe()));
    }
}
