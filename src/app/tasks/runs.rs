//! Waiting for runs that were detached.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use crate::abi::{Name, RunStatus, Shelf};
use crate::app::runtime::Runtime;
use crate::app::select::{self, RunAddress};
use crate::app::{Caller, Result};
use crate::history::transcript::{TurnPart, turns};
use crate::history::{Conversation, Entries, Library, Log, Query, RunSummary, Session};

const POLL: Duration = Duration::from_millis(50);
/// How often the host is looked for. The next one closes the runs of one that was killed.
const HOST_CHECK: Duration = Duration::from_secs(1);

pub struct EndedRun {
    pub session: Conversation,
    pub summary: RunSummary,
    pub result: Option<String>,
    pub error: Option<String>,
}

/// Gives the runs once they have all ended, or as they are when the time is up.
pub fn wait_for_runs(caller: &dyn Caller, addresses: &[RunAddress], limit: Option<Duration>) -> Result<Vec<EndedRun>> {
    let tree = select::existing_tree(caller)?;
    let find = |address: &RunAddress| {
        Ok((select::run(caller, &tree, address.agent.as_ref(), &address.run)?, address.run.item.clone()))
    };
    let runs: Vec<(Session, Name)> = addresses.iter().map(find).collect::<Result<_>>()?;
    let endings = Query::of_kind(Log::Events, "done");
    let mut logs: HashMap<&Session, _> =
        runs.iter().map(|(session, _)| (session, session.scan(endings.clone()))).collect();
    let mut open: HashSet<(&Session, String)> = runs.iter().map(|(session, run)| (session, run.to_string())).collect();
    let (start, total) = (Instant::now(), open.len());
    let (mut progress, mut next_host_check) = (caller.progress(), start);
    loop {
        for (session, log) in &mut logs {
            log.by_ref().flatten().filter_map(|done| done.run).for_each(|run| _ = open.remove(&(*session, run)));
            log.resume();
        }
        open.retain(|(session, _)| session.exists());
        let Some((session, _)) = open.iter().next() else { break };
        if limit.is_some_and(|limit| start.elapsed() >= limit) {
            caller.warn(&format!("{} of {total} runs are unfinished, and go on.", open.len()));
            break;
        }
        if Instant::now() >= next_host_check {
            Runtime::of(&tree.agent(session.agent.clone())).wake(caller)?;
            next_host_check = Instant::now() + HOST_CHECK;
        }
        progress.show(total - open.len(), total, &format!("runs, {}s", start.elapsed().as_secs()));
        caller.pause(POLL);
        caller.check_interrupt()?;
    }
    let (library, mut read) = (select::library(caller, tree), HashMap::new());
    let outcome = |(session, run): &(Session, Name)| {
        let conversation = library.conversation(&Shelf::Own, &session.agent, session.name.clone());
        let known = read.entry(session.clone()).or_insert_with(|| outcomes(&library, session));
        let (summary, result, error) = known.get(run.as_str()).cloned().unwrap_or_default();
        EndedRun { session: conversation, summary: RunSummary { id: run.to_string(), ..summary }, result, error }
    };
    Ok(runs.iter().map(outcome).collect())
}

/// Each run of a session, with its answer if it ended well, and its error if it did not.
fn outcomes(library: &Library, session: &Session) -> HashMap<String, (RunSummary, Option<String>, Option<String>)> {
    let conversation = library.conversation(&Shelf::Own, &session.agent, session.name.clone());
    let answer = |part: TurnPart| if let TurnPart::Answer(text) = part { Some(text) } else { None };
    let answers = turns(&conversation)
        .flatten()
        .filter_map(|turn| Some((turn.run?, Vec::from_iter(turn.parts.into_iter().filter_map(answer)).join("\n\n"))));
    let errors = session.scan(Query::of_kind(Log::Events, "error"));
    let mut answers: HashMap<_, _> = answers.collect();
    let mut errors: HashMap<_, _> = errors.flatten().filter_map(|error| Some((error.run?, error.text))).collect();
    let outcome = |run: RunSummary| {
        let is_ok = run.status.as_deref() == Some(RunStatus::Ok.as_str());
        let (result, error) = (answers.remove(&run.id).filter(|_| is_ok), errors.remove(&run.id).filter(|_| !is_ok));
        (run.id.clone(), (run, result, error))
    };
    conversation.source.runs(&session.name).flatten().map(outcome).collect()
}
