//! Listing child tasks, and following their statuses.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::entries::POLL;
use super::warnings::{Tolerance, Warnings};
use crate::app::select::{SessionRequest, SessionSelection};
use crate::app::{Caller, Result, select};
use crate::history::{Child, Descendant, Descendants};

#[derive(Default)]
pub struct ChildrenRequest {
    pub sessions: SessionRequest,
    pub is_long: bool,
    pub is_recursive: bool,
    pub follows: bool,
}

pub struct ChildTable {
    /// The local host records more of a child than CortexFS does.
    pub is_hosted: bool,
    pub rows: Box<dyn Iterator<Item = FoundChild> + Send>,
}

pub struct FoundChild {
    pub descendant: Descendant,
    /// Read only for a long table, as `artifacts` are.
    pub refs: Vec<Value>,
    pub artifacts: Vec<PathBuf>,
}

pub fn children(caller: &dyn Caller, request: ChildrenRequest) -> Result<ChildTable> {
    let ChildrenRequest { sessions, is_long, is_recursive, follows } = request;
    let SessionSelection { library, sessions, problems, .. } =
        select::sessions(caller, &SessionRequest { may_be_missing: follows, ..sessions })?;
    let is_hosted = select::is_local(caller, &library.tree.layout)
        || sessions.first().is_some_and(|first| library.tree.agent(first.agent.clone()).is_hosted());
    let walks = rounds(caller.share(), follows)
        .flat_map(move |()| Descendants::new(library.clone(), sessions.clone(), is_recursive));
    let (mut statuses, mut warnings) = (GivenStatuses::default(), Warnings::new(caller, Tolerance::Files));
    problems.iter().for_each(|problem| warnings.warn(problem));
    let caller = caller.share();
    let rows = walks.filter_map(move |found| {
        let descendant = warnings.keep(found).filter(|found| !follows || statuses.has_changed(&found.child))?;
        let child = &descendant.child;
        if let Some(problem) = &child.problem {
            caller.warn(&format!("warning: {problem}"));
        }
        let (mut refs, mut artifacts) = (Vec::new(), Vec::new());
        if is_long {
            refs.extend(child.refs().into_iter().filter_map(|line| warnings.keep(line)));
            artifacts = warnings.keep(child.artifacts()).unwrap_or_default();
        }
        Some(FoundChild { descendant, refs, artifacts })
    });
    Ok(ChildTable { is_hosted, rows: Box::new(rows) })
}

/// One round at once. A follower gets another after each pause, until the call ends.
fn rounds(caller: Arc<dyn Caller>, follows: bool) -> impl Iterator<Item = ()> + Send {
    let mut began = Instant::now();
    let later = std::iter::from_fn(move || {
        // Thousands of children are polled less often, so that following never takes a core.
        let due = Instant::now() + (began.elapsed() * 3).min(Duration::from_secs(2));
        while follows && caller.pause(POLL) && Instant::now() < due {}
        began = Instant::now();
        (follows && caller.stop().is_none()).then_some(())
    });
    std::iter::once(()).chain(later)
}

/// The status last given for each child, and whether its result is being waited for.
#[derive(Default)]
struct GivenStatuses(HashMap<PathBuf, (Option<String>, bool)>);

impl GivenStatuses {
    fn has_changed(&mut self, child: &Child) -> bool {
        let (given, is_waiting) = self.0.entry(child.folder.clone()).or_default();
        if *given == child.status || child.status.is_none() {
            return false;
        }
        // The status is written just before the result, so the result is given one more round.
        *is_waiting = !*is_waiting && given.is_some() && child.has_ended() && child.result.is_empty();
        if !*is_waiting {
            given.clone_from(&child.status);
        }
        !*is_waiting
    }
}
