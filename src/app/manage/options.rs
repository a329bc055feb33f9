use crate::abi::extension::{Control, ControlReply, Offer};
use crate::app::host::{HostLink, send_env};
use crate::app::runtime::Runtime;
use crate::app::{Caller, Place, Result};
use crate::history::Agent;

/// What an agent lets its user choose for work in `cwd`. It starts the agent, or asks its server.
pub fn offer(caller: &dyn Caller, agent: &Agent, cwd: &str) -> Result<Offer> {
    Runtime::of(agent).require_extension("options", Place::Command)?;
    let request = Control::Offer { agent: agent.name.clone(), cwd: cwd.to_owned(), env: send_env(caller, agent)? };
    match HostLink::new(caller)?.ask_current(&request, &[])? {
        ControlReply::Offered(offer) => Ok(offer),
        _ => Ok(Offer::default()),
    }
}
