//! What is worked out from whole sessions.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::entries::SessionTable;
use super::warnings::Warnings;
use crate::abi::{Name, SessionArea};
use crate::app::select::SessionRequest;
use crate::app::{Caller, Given, Result, select};
use crate::history::{Agent, CallSummary, RunSummary, Session, Tool};
use crate::parallel::in_batches;

/// Those of all sessions are in order of time.
pub fn runs(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionTable<RunSummary>> {
    let mut selection = select::sessions(caller, request)?;
    let warnings = Warnings::for_sessions(caller, &selection);
    if request.all {
        // The runs of CortexFS have no times, and keep the order of their sessions.
        selection.sessions.reverse();
    }
    let sessions = selection.sessions.into_iter().map(Arc::new).collect();
    let runs = in_batches(sessions, 512, 1, |session| {
        Vec::from_iter(session.source.runs(&session.name).map(|run| (session.clone(), run)))
    })
    .flatten();
    if !request.all {
        return Ok(SessionTable::new(selection.is_many, warnings, runs));
    }
    let mut runs: Vec<_> = runs.take_while(|_| caller.stop().is_none()).collect();
    caller.check_interrupt()?;
    runs.sort_by_key(|(_, run)| run.as_ref().ok().and_then(|run| run.started));
    Ok(SessionTable::new(true, warnings, runs.into_iter()))
}

pub fn calls(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionTable<CallSummary>> {
    let selection = select::sessions(caller, request)?;
    let warnings = Warnings::for_sessions(caller, &selection);
    let sessions = selection.sessions.into_iter().map(Arc::new);
    let calls =
        sessions.flat_map(move |session| session.source.calls(&session.name).map(move |call| (session.clone(), call)));
    Ok(SessionTable::new(selection.is_many, warnings, calls))
}

pub fn latest(caller: &dyn Caller, request: &SessionRequest) -> Result<String> {
    let selection = select::sessions(caller, request)?;
    let session = selection.only()?;
    Ok(session.source.latest(&session.name)?)
}

pub fn pack(caller: &dyn Caller, request: &SessionRequest) -> Result<String> {
    Ok(in_tree(caller, request)?.pack()?)
}

pub fn pack_items(caller: &dyn Caller, request: &SessionRequest) -> Result<Vec<Value>> {
    Ok(in_tree(caller, request)?.pack_items()?)
}

/// Only a tree has context packs.
fn in_tree(caller: &dyn Caller, request: &SessionRequest) -> Result<Session> {
    let selection = select::sessions(caller, request)?;
    let session = selection.only()?;
    Ok(selection.library.tree.session(&session.area, &session.agent, session.name.clone()))
}

pub fn agents(caller: &dyn Caller) -> Result<Vec<Agent>> {
    let tree = select::existing_tree(caller)?;
    let agents = tree.agents()?;
    if agents.is_empty() && caller.has_terminal() && select::is_local(caller, &tree.layout) {
        caller.warn(&format!(
            "there are no agents yet.\n  {}",
            crate::presets::suggestion(|program| caller.has_program(program))
        ));
    }
    Ok(agents)
}

pub struct AgentStatus {
    pub agent: Agent,
    pub session: Session,
    pub root: PathBuf,
}

pub fn status(caller: &dyn Caller, agent: Option<&Given<Name>>, session: Option<&Given<Name>>) -> Result<AgentStatus> {
    let tree = select::tree(caller)?;
    let agent = select::agent(caller, &tree, agent)?;
    let session = select::session(caller, &tree, &SessionArea::Own, &agent.name, session)?;
    Ok(AgentStatus { agent, session, root: tree.layout.root })
}

/// The tools on `CTX_PATH` and on the agent's own path, in search order.
pub fn tools(caller: &dyn Caller, asked: Option<&Given<Name>>) -> Result<Vec<Tool>> {
    let tree = select::existing_tree(caller)?;
    // With no agent to choose, CTX_PATH alone is still worth listing.
    let has_agent = asked.is_some() || select::default_agent_name(caller, &tree)?.is_some();
    let agent = has_agent.then(|| select::agent(caller, &tree, asked)).transpose()?;
    let tiers = caller.env_paths("CTX_PATH")?.unwrap_or_else(|| tree.layout.tool_tiers());
    let mut tools = tree.tools(&tiers, agent.as_ref())?;
    let called = agent.map(|agent| select::library(caller, tree).source(&SessionArea::Own, &agent.name).tools());
    for name in called.into_iter().flatten().filter_map(|name| Name::new(&name).ok()) {
        if tools.iter().all(|tool| tool.name != name) {
            let description = Some("One of the agent's own tools, from its history".to_owned());
            tools.push(Tool { name, tier: "agent", description, status: None, shadowed: false, path: PathBuf::new() });
        }
    }
    Ok(tools)
}
