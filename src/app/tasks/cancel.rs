use super::address::{ChildAddress, ChildRef, Family};
use crate::abi::extension::Control;
use crate::abi::file;
use crate::app::host::HostLink;
use crate::app::runtime::Runtime;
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
