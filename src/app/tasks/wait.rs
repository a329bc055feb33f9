//! Waiting for children, and for runs that were detached.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::address::{ChildAddress, ChildRef, Family};
use super::checks::check;
use super::inbox::Attendant;
use super::narration::Narration;
use crate::abi::extension::WaitingRequest;
use crate::abi::{Name, RunStatus, SessionArea};
use crate::app::host::HostLink;
use crate::app::runtime::Runtime;
use crate::app::select::{RunAddress, SessionRequest};
use crate::app::turn::{Approvals, Until};
use crate::app::{Caller, Result, select};
use crate::history::transcript::{TurnPart, turns};
use crate::history::{Conversation, Entries, Library, Log, Query, RunSummary, Session, Tree};

/// How often the host is looked for. Children wait in vain if it has been killed.
const HOST_CHECK: Duration = Duration::from_secs(1);

pub enum Awaited {
    Children(Vec<ChildAddress>),
    /// Those of a session that are unfinished now.
    UnfinishedOf(SessionRequest),
}

#[derive(Default)]
pub struct WaitRequest {
    pub limit: Option<Duration>,
    pub approvals: Approvals,
    /// Runs for each child that is done.
    pub until: Option<Until>,
    /// Says what each one does.
    pub narrates: bool,
}

impl WaitRequest {
    /// A wait that may end first, or that the user does not see, leaves every request to the inbox.
    fn attendant<'a>(&self, caller: &'a dyn Caller, tree: &Tree) -> Result<Option<Attendant<'a>>> {
        let answers =
            self.limit.is_none() && !caller.is_in_background() && Runtime::of_tree(caller, tree) == Runtime::Local;
        answers.then(|| Attendant::new(caller, self.approvals.clone())).transpose()
    }
}

/// Gives the children once they have all ended, or as they are when the time is up, and whether each passed the check.
pub fn wait(caller: &dyn Caller, awaited: Awaited, request: &WaitRequest) -> Result<(Family, Vec<Option<bool>>)> {
    let tree = select::existing_tree(caller)?;
    let children: Vec<_> = match awaited {
        Awaited::Children(addresses) => addresses.into_iter().map(|address| ChildRef::at(&tree, address)).collect(),
        Awaited::UnfinishedOf(request) => {
            let parent = select::stored_session(caller, &tree, &SessionArea::Own, &request)?;
            let children = parent.child_names()?.into_iter().map(|name| ChildRef { parent: parent.clone(), name });
            children.filter(ChildRef::is_unfinished).collect()
        }
    };
    let mut passed = vec![None; children.len()];
    let unfinished = poll(caller, &tree, &children, request, &mut passed)?;
    if unfinished > 0 {
        caller.warn(&format!("{unfinished} of {} children are unfinished, and go on.", children.len()));
    }
    let runtime = Runtime::of_tree(caller, &tree);
    // CortexFS writes a child's status just before its result.
    let lacks_result = |child: &ChildRef| child.read().is_ok_and(|child| child.has_ended() && child.result.is_empty());
    if runtime == Runtime::CortexFs && children.iter().any(lacks_result) {
        caller.pause(Duration::from_millis(200));
    }
    Ok((Family::read(runtime, children)?, passed))
}

/// FUSE reports no changes, so they are looked for. It gives how many are unfinished when the time is up.
fn poll(
    caller: &dyn Caller,
    tree: &Tree,
    children: &[ChildRef],
    request: &WaitRequest,
    passed: &mut [Option<bool>],
) -> Result<usize> {
    let (start, limit) = (Instant::now(), request.limit);
    let (mut progress, mut attendant) = (caller.progress(), request.attendant(caller, tree)?);
    let (mut open, mut tried) = (Vec::from_iter(0..children.len()), vec![0; children.len()]);
    let own_sessions = children.iter().map(|child| Ok(child.read()?.own_session())).collect::<Result<Vec<_>>>()?;
    let own_sessions = Vec::from_iter(own_sessions.into_iter().flatten());
    let is_ours = |asking: &WaitingRequest| {
        own_sessions.iter().any(|(agent, name)| (agent, name) == (&asking.agent, &asking.session))
    };
    let labelled = |(agent, name): &(Name, Name)| {
        (
            format!("{agent} {}", name.rsplit('-').next().unwrap_or(name)),
            tree.session(&SessionArea::Own, agent, name.clone()),
            None,
        )
    };
    let mut narration = Narration::of(own_sessions.iter().filter(|_| request.narrates).map(labelled));
    let mut next_host_check = start;
    loop {
        let poll = Instant::now();
        let ended = Vec::from_iter(open.extract_if(.., |at| !children[*at].is_unfinished()));
        let cost = poll.elapsed();
        narration.tell(caller, &mut *progress);
        for (at, until) in ended.into_iter().zip(request.until.iter().cycle()) {
            progress.make_way();
            tried[at] += 1;
            passed[at] = check(caller, &children[at], until, tried[at])?;
            open.extend(passed[at].is_none().then_some(at));
        }
        let unfinished = Vec::from_iter(open.iter().map(|at| &children[*at]));
        let Some(first) = unfinished.first() else { return Ok(0) };
        if poll >= next_host_check {
            // A child that has been deleted would never end.
            for child in unfinished.iter().filter(|child| child.parent.child_status(&child.name).is_none()) {
                child.read()?;
            }
            if Runtime::of(&tree.agent(first.parent.agent.clone())) == Runtime::Local {
                HostLink::new(caller)?.wake(|agent| own_sessions.iter().any(|(own, _)| own == agent))?;
            }
            next_host_check = Instant::now() + HOST_CHECK;
        }
        attendant.iter_mut().try_for_each(|attendant| attendant.attend(is_ours, &mut *progress).map(drop))?;
        let left = limit.map_or(Duration::MAX, |limit| limit.saturating_sub(start.elapsed()));
        if left.is_zero() {
            return Ok(unfinished.len());
        }
        progress.show(
            children.len() - unfinished.len(),
            children.len(),
            &format!("children, {}s", start.elapsed().as_secs()),
        );
        // Quick children are seen at once, and polling many leaves most of a core to the host.
        let pause = (start.elapsed() / 8).clamp(Duration::from_millis(2), Duration::from_millis(100)).max(cost * 4);
        caller.pause(pause.min(left).min(Duration::from_millis(400)));
        caller.check_interrupt()?;
    }
}

const POLL: Duration = Duration::from_millis(50);

pub struct EndedRun {
    pub session: Conversation,
    pub summary: RunSummary,
    pub result: Option<String>,
    pub error: Option<String>,
}

/// Gives the runs once they have all ended, or as they are when the time is up.
pub fn wait_for_runs(caller: &dyn Caller, addresses: &[RunAddress], request: &WaitRequest) -> Result<Vec<EndedRun>> {
    let (tree, limit) = (select::existing_tree(caller)?, request.limit);
    let find = |address: &RunAddress| {
        Ok((select::run(caller, &tree, address.agent.as_ref(), &address.run)?, address.run.item.clone()))
    };
    let runs: Vec<(Session, Name)> = addresses.iter().map(find).collect::<Result<_>>()?;
    let endings = Query::of_kind(Log::Events, "done");
    let mut logs: HashMap<&Session, _> =
        runs.iter().map(|(session, _)| (session, session.scan(endings.clone()))).collect();
    let mut open: HashSet<(&Session, String)> = runs.iter().map(|(session, run)| (session, run.to_string())).collect();
    let (start, total) = (Instant::now(), open.len());
    let mut attendant = request.attendant(caller, &tree)?;
    let labelled = |((session, run), number): (&(Session, Name), usize)| {
        (format!("{} {number}", session.agent), session.clone(), Some(run.to_string()))
    };
    let mut narration = Narration::of(runs.iter().zip(1..).filter(|_| request.narrates).map(labelled));
    let (mut progress, mut next_host_check) = (caller.progress(), start);
    loop {
        for (session, log) in &mut logs {
            log.by_ref().flatten().filter_map(|done| done.run).for_each(|run| _ = open.remove(&(*session, run)));
            log.resume();
        }
        open.retain(|(session, _)| session.exists());
        narration.tell(caller, &mut *progress);
        let Some((session, _)) = open.iter().next() else { break };
        if limit.is_some_and(|limit| start.elapsed() >= limit) {
            caller.warn(&format!("{} of {total} runs are unfinished, and go on.", open.len()));
            break;
        }
        if Instant::now() >= next_host_check {
            Runtime::of(&tree.agent(session.agent.clone())).wake(caller)?;
            next_host_check = Instant::now() + HOST_CHECK;
        }
        // A run that is queued waits for those ahead of it too.
        let is_ours = |asking: &WaitingRequest| {
            open.iter().any(|(session, _)| (&session.agent, &session.name) == (&asking.agent, &asking.session))
        };
        attendant.iter_mut().try_for_each(|attendant| attendant.attend(is_ours, &mut *progress).map(drop))?;
        progress.show(total - open.len(), total, &format!("runs, {}s", start.elapsed().as_secs()));
        caller.pause(POLL);
        caller.check_interrupt()?;
    }
    let (library, mut read) = (select::library(caller, tree), HashMap::new());
    let outcome = |(session, run): &(Session, Name)| {
        let conversation = library.conversation(&SessionArea::Own, &session.agent, session.name.clone());
        let known = read.entry(session.clone()).or_insert_with(|| outcomes(&library, session));
        let (summary, result, error) = known.get(run.as_str()).cloned().unwrap_or_default();
        EndedRun { session: conversation, summary: RunSummary { id: run.to_string(), ..summary }, result, error }
    };
    Ok(runs.iter().map(outcome).collect())
}

/// Each run of a session, with its answer if it ended well, and its error if it did not.
fn outcomes(library: &Library, session: &Session) -> HashMap<String, (RunSummary, Option<String>, Option<String>)> {
    let conversation = library.conversation(&SessionArea::Own, &session.agent, session.name.clone());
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
