//! A turn in which an agent gives advice: it can only read, and by default nothing is stored.

use std::path::Path;
use std::time::Duration;

use crate::abi::extension::Access;
use crate::abi::{Name, Scope, file};
use crate::app::select::{self, NameKind, parse_name};
use crate::app::turn::{Approvals, SessionChoice, Turn, TurnRequest};
use crate::app::{Caller, Given, Result};
use crate::history::{Agent, Tree};

pub fn how_to_add_one(caller: &dyn Caller) -> String {
    crate::presets::suggestion(|program| caller.has_program(program))
}

pub fn no_agent(caller: &dyn Caller) -> String {
    format!("No agent to ask. {}", how_to_add_one(caller))
}

#[derive(Default)]
pub struct AdviceRequest {
    /// By default the `analysis_agent` setting, else the default agent.
    pub agent: Option<Given<Name>>,
    /// Keeps the turn in this session, for follow-ups.
    pub session: Option<Name>,
    pub timeout: Option<Duration>,
}

/// The agent that was named, else all that there are.
pub fn candidates(caller: &dyn Caller, request: &AdviceRequest) -> Result<Vec<Agent>> {
    let tree = select::tree(caller)?;
    Ok(match named_agent(caller, &tree, request)? {
        Some(name) => vec![select::existing_agent(caller, &tree, &name)?],
        None => tree.agents()?,
    })
}

/// An agent that can read files looks in `folder`, or else in the shell's directory.
pub fn advice_turn(caller: &dyn Caller, agent: Agent, request: &AdviceRequest, folder: Option<&str>) -> Result<Turn> {
    let (session, scope) = match &request.session {
        Some(session) => (SessionChoice::Named(session.clone()), Scope::Private),
        None => (SessionChoice::Fresh, Scope::Temp),
    };
    // An agent with a directory of its own lives in a sandbox.
    let cwd = folder.filter(|folder| agent.control(file::CWD).is_none() && Path::new(folder).is_dir());
    let request = TurnRequest {
        place: Given::place_of(request.agent.as_ref()),
        session,
        scope,
        cwd: cwd.map(|folder| Given::unplaced(folder.to_owned())),
        timeout: request.timeout,
        approvals: Approvals::default(),
    };
    let mut turn = Turn::new(caller, select::tree(caller)?, agent, request)?;
    turn.options.access = Access::Reading;
    Ok(turn)
}

fn named_agent(caller: &dyn Caller, tree: &Tree, request: &AdviceRequest) -> Result<Option<Given<Name>>> {
    if request.agent.is_some() {
        return Ok(request.agent.clone());
    }
    match caller.setting("analysis_agent")? {
        Some(setting) => parse_name(NameKind::Agent, &Given::unplaced(setting)).map(Some),
        None => Ok(select::default_agent_name(caller, tree)?.map(Given::unplaced)),
    }
}
