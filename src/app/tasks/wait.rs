use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::address::{ChildAddress, ChildRef, Family};
use crate::abi::Shelf;
use crate::app::host::HostLink;
use crate::app::runtime::Runtime;
use crate::app::select::{self, SessionRequest};
use crate::app::{Caller, Result};
use crate::history::Tree;

/// How often the host is looked for. Children wait in vain if it has been killed.
const HOST_CHECK: Duration = Duration::from_secs(1);

pub enum Awaited {
    Children(Vec<ChildAddress>),
    /// Those of a session that are unfinished now.
    UnfinishedOf(SessionRequest),
}

/// Gives the children once they have all ended, or as they are when the time is up.
pub fn wait(caller: &dyn Caller, awaited: Awaited, limit: Option<Duration>) -> Result<Family> {
    let tree = select::existing_tree(caller)?;
    let children: Vec<_> = match awaited {
        Awaited::Children(addresses) => addresses.into_iter().map(|address| ChildRef::at(&tree, address)).collect(),
        Awaited::UnfinishedOf(request) => {
            let parent = select::stored_session(caller, &tree, &Shelf::Own, &request)?;
            let children = parent.child_names()?.into_iter().map(|name| ChildRef { parent: parent.clone(), name });
            children.filter(ChildRef::is_unfinished).collect()
        }
    };
    let unfinished = poll(caller, &tree, &children, limit)?;
    if unfinished > 0 {
        caller.warn(&format!("{unfinished} of {} children are unfinished, and go on.", children.len()));
    }
    let runtime = Runtime::of_tree(caller, &tree);
    // CortexFS writes a child's status just before its result.
    let lacks_result = |child: &ChildRef| child.read().is_ok_and(|child| child.has_ended() && child.result.is_empty());
    if runtime == Runtime::CortexFs && children.iter().any(lacks_result) {
        caller.pause(Duration::from_millis(200));
    }
    Family::read(runtime, children)
}

/// FUSE reports no changes, so they are looked for. It gives how many are unfinished when the time is up.
fn poll(caller: &dyn Caller, tree: &Tree, children: &[ChildRef], limit: Option<Duration>) -> Result<usize> {
    let start = Instant::now();
    let mut progress = caller.progress();
    let mut unfinished: Vec<_> = children.iter().collect();
    let agents = children.iter().map(|child| Ok(child.read()?.agent)).collect::<Result<HashSet<_>>>()?;
    let mut next_host_check = start;
    loop {
        let poll = Instant::now();
        unfinished.retain(|child| child.is_unfinished());
        let Some(first) = unfinished.first() else { return Ok(0) };
        let cost = poll.elapsed();
        if poll >= next_host_check {
            // A child that has been deleted would never end.
            for child in unfinished.iter().filter(|child| child.parent.child_status(&child.name).is_none()) {
                child.read()?;
            }
            if Runtime::of(&tree.agent(first.parent.agent.clone())) == Runtime::Local {
                HostLink::new(caller)?.wake(|agent| agents.contains(&Some(agent.to_string())))?;
            }
            next_host_check = Instant::now() + HOST_CHECK;
        }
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
