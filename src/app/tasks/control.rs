//! Cancelling children, and running them again.

use std::collections::BTreeMap;

use super::address::{ChildAddress, ChildRef, Family};
use crate::abi::extension::Control;
use crate::abi::{Name, State, file};
use crate::app::host::{HostLink, send_env};
use crate::app::runtime::Runtime;
use crate::app::turn::Approvals;
use crate::app::{Caller, Place, Result, error, select};

/// As many names as are sure to fit one request.
pub const NAMES_PER_REQUEST: usize = 15_000;

/// Cancels those that are unfinished, and gives all of them as they are afterwards.
pub fn cancel(caller: &dyn Caller, addresses: Vec<ChildAddress>) -> Result<Family> {
    let tree = select::tree(caller)?;
    let children: Vec<_> = addresses.into_iter().map(|address| ChildRef::at(&tree, address)).collect();
    let mut names = Vec::new();
    for reference in &children {
        let (child, agent) = (reference.read()?, &reference.parent.agent);
        if child.has_ended() {
            continue;
        }
        if Runtime::of(&tree.agent(agent.clone())) == Runtime::CortexFs {
            let what = "CortexFS's v1 ABI has no request that cancels a child";
            let next_step = "Cancel the child's run instead: `agent cancel <agent> --session <session>`.";
            return Err(error(what, "here", Place::Command, next_step));
        }
        if let Some(run) = child.control(file::PARENT_RUN) {
            let what = format!("`{}` is a sub-agent inside a run", child.name);
            return Err(error(what, "here", Place::Command, format!("Cancel that run: `agent cancel {agent} {run}`.")));
        }
        names.push(child.name);
    }
    if !names.is_empty() {
        let link = HostLink::new(caller)?;
        link.start()?;
        // The last go first, or they would start in the places of those before them.
        for names in names.rchunks(NAMES_PER_REQUEST) {
            link.ask(&Control::CancelChildren { names: names.to_vec() }, &[])?;
        }
        link.wake(|_| false)?;
    }
    Family::read(Runtime::of_tree(caller, &tree), children)
}

/// Runs those that failed or were cancelled again, and gives them. The others are left out.
pub fn retry(caller: &dyn Caller, addresses: Vec<ChildAddress>, approvals: &Approvals) -> Result<Family> {
    let tree = select::tree(caller)?;
    let mut retried = Vec::new();
    let (link, env) = (HostLink::new(caller)?, caller.exported_env()?);
    let mut groups = BTreeMap::<(Name, Name, Name), Vec<Name>>::new();
    for reference in addresses.into_iter().map(|address| ChildRef::at(&tree, address)) {
        let (child, parent) = (reference.read()?, &reference.parent);
        Runtime::of(&tree.agent(parent.agent.clone())).require_children(caller, Place::Command)?;
        if !matches!(child.status.as_deref().and_then(State::parse), Some(State::Error | State::Cancelled)) {
            continue;
        }
        let Some((agent, _)) = child.own_session().filter(|_| child.control(file::PARENT_RUN).is_none()) else {
            let next_step = "Only the agent can start it again. Ask it to, with `agent send`.";
            return Err(error(
                format!("`{}` is a sub-agent inside a run", child.name),
                "nothing was started",
                Place::Command,
                next_step,
            ));
        };
        if let Some(cwd) = child.control(file::CWD) {
            approvals.settle_trust(caller, &link.root, &agent, (&child.name, cwd.as_ref()), &env)?;
        }
        groups.entry((parent.agent.clone(), parent.name.clone(), agent)).or_default().push(child.name);
        retried.push(reference);
    }

    for ((parent_agent, parent_session, agent), names) in groups {
        let approvals = approvals.clone().checked_for(&link.root, &agent)?;
        let env = send_env(caller, &tree.agent(agent))?;
        for names in names.chunks(NAMES_PER_REQUEST / 2) {
            let request = Control::Retry {
                parent_agent: parent_agent.clone(),
                parent_session: parent_session.clone(),
                names: names.to_vec(),
                approve: approvals.list.as_ref().map(|list| list.item.clone()),
                approve_all: approvals.all,
                follow_up: None,
                env: env.clone(),
            };
            link.ask_current(&request, &[])?;
        }
    }
    Family::read(Runtime::Local, retried)
}
