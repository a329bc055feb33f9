//! A turn in which an agent gives advice: it can only read, and by default nothing is stored.

use std::borrow::Borrow;
use std::path::Path;
use std::time::Duration;

use super::typed_ahead::pass_on;
use crate::abi::extension::Access;
use crate::abi::{Name, Scope, file};
use crate::app::select::{self, NameKind, parse_name};
use crate::app::turn::{Approvals, SessionChoice, Turn, TurnRequest};
use crate::app::{Caller, Given, Place, Result, error};
use crate::history::{Agent, Tree};
use crate::ui::Keyboard;
use crate::ui::card::{self, Card, CardKey};

pub fn how_to_add_one(caller: &dyn Caller) -> String {
    crate::presets::suggestion(|program| caller.has_program(program))
}

pub fn no_agent(caller: &dyn Caller) -> String {
    format!("No agent to ask. {}", how_to_add_one(caller))
}
/// Each has a digit.
const MOST_CHOICES: usize = 9;

#[derive(Default)]
pub struct AdviceRequest {
    /// By default the `analysis_agent` setting, else the default agent.
    pub agent: Option<Given<Name>>,
    /// Keeps the turn in this session, for follow-ups.
    pub session: Option<Name>,
    pub timeout: Option<Duration>,
}

pub enum Advisor {
    Ready(Box<Turn>),
    NoAgent,
    /// The user was asked to choose an agent, and did not.
    Declined,
}

/// If the turn could go to several agents, the user is asked on `keyboard`. An agent that can read files looks in
/// `folder`, or else in the shell's directory.
pub fn advisor<K: Borrow<Keyboard>>(
    caller: &dyn Caller,
    request: &AdviceRequest,
    folder: Option<&str>,
    keyboard: impl FnOnce() -> Option<K>,
) -> Result<Advisor> {
    let tree = select::tree(caller)?;
    let agent = match named_agent(caller, &tree, request)? {
        Some(name) => select::existing_agent(caller, &tree, &name)?,
        None => match tree.agents()? {
            agents if agents.is_empty() => return Ok(Advisor::NoAgent),
            agents => match choose(caller, agents, keyboard().as_ref().map(K::borrow))? {
                Some(agent) => agent,
                None => return Ok(Advisor::Declined),
            },
        },
    };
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
    let mut turn = Turn::new(caller, tree, agent, request)?;
    turn.options.access = Access::Reading;
    Ok(Advisor::Ready(Box::new(turn)))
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

fn choose(caller: &dyn Caller, agents: Vec<Agent>, keyboard: Option<&Keyboard>) -> Result<Option<Agent>> {
    let names = agents.iter().take(MOST_CHOICES).map(|agent| agent.name.as_str());
    let Some(keyboard) = keyboard.filter(|keyboard| !card::has_typed_ahead(keyboard)) else {
        let what = format!("Which agent? There are {}", names.collect::<Vec<_>>().join(", "));
        let next_step = "Name one with --agent, or set $env.config.plugins.agent.analysis_agent.";
        return Err(error(what, "no agent is named", Place::Command, next_step));
    };
    let choices: Vec<_> = names.zip(1..).map(|(name, digit)| format!("[{digit}] {name}")).collect();
    let card = Card {
        title: "Which agent?".into(),
        cause: &choices.join(" "),
        facts: Vec::new(),
        fix: None,
        colour: caller.colour(),
    };
    let keys = format!("1-{} choose · Esc skip · set analysis_agent to always use one", choices.len());
    let key = match card.ask(keyboard, &keys, None) {
        CardKey::Typed(key) => key,
        CardKey::Other(key) => return pass_on(caller, keyboard, &key).map(|()| None),
        _ => return Ok(None),
    };
    let chosen = agents.into_iter().zip('1'..='9').find_map(|(agent, digit)| (digit == key).then_some(agent));
    if chosen.is_none() {
        caller.place_on_line(&key.to_string())?;
    }
    Ok(chosen)
}
