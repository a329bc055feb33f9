//! What is known of agents, apart from their sessions.

use std::path::PathBuf;

use crate::abi::{Name, Shelf};
use crate::app::{Caller, Given, Result, select};
use crate::history::{Agent, Session, Tool};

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
    let session = select::session(caller, &tree, &Shelf::Own, &agent.name, session)?;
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
    let called = agent.map(|agent| select::library(caller, tree).source(&Shelf::Own, &agent.name).tools());
    for name in called.into_iter().flatten().filter_map(|name| Name::new(&name).ok()) {
        if tools.iter().all(|tool| tool.name != name) {
            let description = Some("One of the agent's own tools, from its history".to_owned());
            tools.push(Tool { name, tier: "agent", description, status: None, shadowed: false, path: PathBuf::new() });
        }
    }
    Ok(tools)
}
