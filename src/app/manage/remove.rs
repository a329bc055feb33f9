use super::local_root::writable_root;
use crate::abi::{Name, Shelf};
use crate::app::host::HostLink;
use crate::app::select::{self, SessionRequest};
use crate::app::{Caller, Given, Result};
use crate::host::store::Definition;

pub enum Removal {
    /// Its history stays.
    Agent,
    AgentAndHistory,
    Session(Given<Name>),
}

/// What is running there is cancelled first.
pub fn remove(caller: &dyn Caller, agent: Option<Given<Name>>, removal: Removal) -> Result<()> {
    let tree = select::tree(caller)?;
    let (root, link) = (writable_root(caller, &tree)?, HostLink::new(caller)?);
    let remove_agent = |name: &Name| {
        Definition::remove(&root, name)?;
        link.stop(Some(name.clone()), None).map(drop)
    };
    match removal {
        Removal::Agent => remove_agent(&select::agent(caller, &tree, agent.as_ref())?.name),
        Removal::AgentAndHistory => {
            let name = select::agent_with_history(caller, &tree, &Shelf::Own, agent.as_ref())?;
            remove_agent(&name)?;
            Ok(root.remove_history(&name)?)
        }
        Removal::Session(session) => {
            let request = SessionRequest { agent, session: Some(session), ..SessionRequest::default() };
            let session = select::stored_session(caller, &tree, &Shelf::Own, &request)?;
            link.stop(Some(session.agent.clone()), Some(session.name.clone()))?;
            Ok(root.remove_session(&session.agent, &session.name)?)
        }
    }
}

/// Stops one agent, or all of them and the host. It gives how many runs and children were cancelled.
pub fn stop(caller: &dyn Caller, agent: Option<Given<Name>>) -> Result<usize> {
    let tree = select::tree(caller)?;
    writable_root(caller, &tree)?;
    let agent = agent.map(|name| select::existing_agent(caller, &tree, &name)).transpose()?;
    HostLink::new(caller)?.stop(agent.map(|agent| agent.name), None)
}
