use super::names::{NameKind, listing, parse_name};
use super::tree::{is_local, no_root};
use crate::abi::{Name, Shelf};
use crate::app::{Caller, Error, Given, Result, error};
use crate::history::{Agent, Tree};
use crate::presets;

/// The agent that was asked for, else the default agent. It must exist.
pub fn agent(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Result<Agent> {
    existing_agent(caller, tree, &agent_name(caller, tree, asked)?)
}

pub fn existing_agent(caller: &dyn Caller, tree: &Tree, name: &Given<Name>) -> Result<Agent> {
    let agent = tree.agent(name.item.clone());
    if agent.exists() { Ok(agent) } else { Err(not_one_agent(caller, tree, Some(name))) }
}

/// As `agent`, but one that was removed and left its history will do.
pub fn agent_with_history(
    caller: &dyn Caller,
    tree: &Tree,
    shelf: &Shelf,
    asked: Option<&Given<Name>>,
) -> Result<Name> {
    let name = agent_name(caller, tree, asked)?;
    if tree.sessions_folder(shelf, &name.item).is_dir() {
        return Ok(name.item);
    }
    Ok(existing_agent(caller, tree, &name)?.name)
}

fn agent_name(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Result<Given<Name>> {
    match asked {
        Some(name) => Ok(name.clone()),
        None => default_agent_name(caller, tree)?.map(Given::unplaced).ok_or_else(|| not_one_agent(caller, tree, None)),
    }
}

/// The `default_agent` setting, else the only agent.
pub fn default_agent_name(caller: &dyn Caller, tree: &Tree) -> Result<Option<Name>> {
    if let Some(setting) = caller.setting("default_agent")? {
        let name = parse_name(NameKind::Agent, &Given::unplaced(setting))
            .map_err(|error| error.with_next_step("Correct $env.config.plugins.agent.default_agent."))?;
        return Ok(Some(name.item));
    }
    let mut agents = tree.agents()?;
    Ok(agents.pop().filter(|_| agents.is_empty()).map(|agent| agent.name))
}

fn not_one_agent(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Error {
    let known: Vec<Name> = match tree.agents() {
        Ok(agents) => agents.into_iter().map(|agent| agent.name).collect(),
        Err(problem) => return problem.into(),
    };
    let is_local = is_local(caller, &tree.layout);
    if !is_local && !tree.layout.root.is_dir() {
        return no_root(tree);
    }
    let next_step = match (known.is_empty(), is_local) {
        (true, true) => presets::suggestion(|program| caller.has_program(program)),
        (true, false) => format!("{} has no agents. Check $env.CTX_ROOT.", tree.layout.root.display()),
        _ if asked.is_some() => format!("The agents are: {}.", listing(&known)),
        _ => format!("Name one of {}, or set $env.config.plugins.agent.default_agent.", listing(&known)),
    };
    let place = Given::place_of(asked);
    match asked {
        Some(name) => error(format!("Unknown agent `{}`", name.item), "no such agent", place, next_step),
        None if known.is_empty() => error("There are no agents", "needs one", place, next_step),
        None => error(format!("Which agent? There are {}", listing(&known)), "no agent is named", place, next_step),
    }
}
