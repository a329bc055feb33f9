//! Finds a run by its id.

use super::agents::agent_with_history;
use crate::abi::{Name, Shelf};
use crate::app::{Caller, Error, Given, Result, error};
use crate::history::{Conversation, Library, Session, Tree};

/// A run that an argument or a piped row names.
#[derive(Clone)]
pub struct RunAddress {
    pub agent: Option<Given<Name>>,
    pub run: Given<Name>,
}

fn agents(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Result<Vec<Name>> {
    match asked {
        Some(_) => Ok(vec![agent_with_history(caller, tree, &Shelf::Own, asked)?]),
        None => Ok(tree.agents_with_history(&Shelf::Own)?),
    }
}

fn unknown(run: &Given<Name>) -> Error {
    error(format!("There is no run `{}`", run.item), "no such run", run.place, "`agent runs --all` lists the runs.")
}

/// The session of a run that went through a socket. It may still wait for its turn.
pub fn run(caller: &dyn Caller, tree: &Tree, agent: Option<&Given<Name>>, run: &Given<Name>) -> Result<Session> {
    let mut agents = agents(caller, tree, agent)?;
    if let Some(session) = agents.iter().find_map(|agent| tree.session_of_run(agent, &run.item)) {
        return Ok(session);
    }
    agents.retain(|agent| !tree.agent(agent.clone()).is_hosted());
    let has_it = |session: &Session| session.has_ended(&run.item) || session.open_runs().contains(&run.item);
    tree.sessions(&Shelf::Own, &agents)?.into_iter().find(has_it).ok_or_else(|| unknown(run))
}

/// As [`run`], for a run in any history.
pub fn conversation_of_run(caller: &dyn Caller, library: &Library, address: &RunAddress) -> Result<Conversation> {
    if let Ok(session) = run(caller, &library.tree, address.agent.as_ref(), &address.run) {
        return Ok(library.conversation(&Shelf::Own, &session.agent, session.name));
    }
    let has_it = |session: &Conversation| {
        session.source.runs(&session.name).flatten().any(|run| run.id == address.run.item.as_str())
    };
    let sessions = library.conversations(&Shelf::Own, &agents(caller, &library.tree, address.agent.as_ref())?)?;
    sessions.found.into_iter().find(has_it).ok_or_else(|| unknown(&address.run))
}
