//! The sessions and runs that a command means.

use std::collections::HashSet;
use std::sync::Arc;

use super::agents::{agent_with_history, existing_tree, library, listing};
use super::current::{chosen_session, newest, session};
use crate::abi::{Name, SessionArea, file};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::history::{Conversation, Library, Session, Tree, TreeError, files};

#[derive(Clone, Default)]
pub enum AreaRequest {
    #[default]
    Own,
    Shared(Given<Name>),
    Archived,
}

/// A session that a piped row names. What it leaves out comes from the request.
#[derive(Clone)]
pub struct SessionAddress {
    pub agent: Option<Name>,
    pub area: Option<SessionArea>,
    pub session: Name,
}

/// The sessions that the user asked for. The default is the default agent's current one.
#[derive(Clone, Default)]
pub struct SessionRequest {
    pub agent: Option<Given<Name>>,
    pub session: Option<Given<Name>>,
    pub area: AreaRequest,
    pub all: bool,
    pub piped: Option<Vec<SessionAddress>>,
    /// The session need not exist yet, as when it is followed.
    pub may_be_missing: bool,
}

/// The sessions that a table is read from.
pub struct SessionSelection {
    pub library: Arc<Library>,
    pub sessions: Vec<Conversation>,
    /// Rows can come from several sessions, and so must say which.
    pub is_many: bool,
    /// What hid some of the sessions that were asked for.
    pub problems: Vec<TreeError>,
}

impl SessionSelection {
    /// For a command that reads exactly one session.
    pub fn only(&self) -> Result<&Conversation> {
        let [session] = self.sessions.as_slice() else {
            let what = format!("{} sessions were piped in", self.sessions.len());
            return Err(error(what, "reads one", Place::Command, "Pipe in one row, or go through them with `each`."));
        };
        Ok(session)
    }
}

pub fn area(tree: &Tree, asked: &AreaRequest) -> Result<SessionArea> {
    let space = match asked {
        AreaRequest::Own => return Ok(SessionArea::Own),
        AreaRequest::Archived => return Ok(SessionArea::Archived),
        AreaRequest::Shared(space) => space,
    };
    let spaces = files::folders(&tree.layout.root.join(file::SHARED))?;
    let next_step = match spaces.contains(&space.item) {
        true => return Ok(SessionArea::Shared(space.item.clone())),
        false if spaces.is_empty() => "This tree has none.".to_owned(),
        false => format!("The spaces are: {}.", listing(&spaces)),
    };
    Err(error(format!("Unknown shared space `{}`", space.item), "no such space", space.place, next_step))
}

/// One session of the tree itself. An agent that has had no send yet has an empty one.
pub fn stored_session(
    caller: &dyn Caller,
    tree: &Tree,
    area: &SessionArea,
    request: &SessionRequest,
) -> Result<Session> {
    let asked = request.session.as_ref();
    let agent = agent_with_history(caller, tree, area, request.agent.as_ref())?;
    let session = session(caller, tree, area, &agent, asked)?;
    if session.exists() || chosen_session(caller, asked)?.is_none() {
        return Ok(session);
    }
    let known = tree.sessions(area, std::slice::from_ref(&agent))?.into_iter().map(|session| session.name);
    Err(no_session(&session, known.collect(), Given::place_of(asked)))
}

/// The one session that a table is read from.
fn one_session(
    caller: &dyn Caller,
    library: &Library,
    area: &SessionArea,
    request: &SessionRequest,
) -> Result<Conversation> {
    let asked = request.session.as_ref();
    let agent = agent_with_history(caller, &library.tree, area, request.agent.as_ref())?;
    let session = session(caller, &library.tree, area, &agent, asked)?;
    let conversation = library.conversation(area, &agent, session.name.clone());
    if request.may_be_missing || conversation.source.has(&session.name) {
        return Ok(conversation);
    }
    if chosen_session(caller, asked)?.is_none() {
        return Ok(newest(caller, library, area, &agent)?.unwrap_or(conversation));
    }
    let known = library.conversations(area, &[agent])?.found.into_iter().map(|session| session.name);
    Err(no_session(&session, known.collect(), Given::place_of(asked)))
}

fn no_session(session: &Session, known: Vec<Name>, place: Place) -> Error {
    let next_step = match known.is_empty() {
        true => "It has no sessions here yet: `agent send` starts one.".to_owned(),
        false => format!("Its sessions are: {}.", listing(&known)),
    };
    error(format!("`{}` has no session `{}`", session.agent, session.name), "no such session", place, next_step)
}

/// All sessions, else those piped in, else one.
pub fn sessions(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionSelection> {
    let library = Arc::new(library(caller, existing_tree(caller)?));
    let mut problems = Vec::new();
    let (tree, asked) = (&library.tree, request.agent.as_ref());
    let area = area(tree, &request.area)?;
    let sessions = if request.all {
        let agents = match asked {
            Some(_) => vec![agent_with_history(caller, tree, &area, asked)?],
            None => tree.agents_with_history(&area)?,
        };
        let listed = library.conversations(&area, &agents)?;
        problems = listed.problems;
        listed.found
    } else if let Some(addresses) = &request.piped {
        let find = |address| session_at(caller, &library, &area, request, address);
        let mut sessions = addresses.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        sessions.retain(|session| seen.insert(session.clone()));
        sessions
    } else {
        vec![one_session(caller, &library, &area, request)?]
    };
    Ok(SessionSelection { library, sessions, is_many: request.all || request.piped.is_some(), problems })
}

fn session_at(
    caller: &dyn Caller,
    library: &Library,
    area: &SessionArea,
    request: &SessionRequest,
    address: &SessionAddress,
) -> Result<Conversation> {
    let (tree, area) = (&library.tree, address.area.as_ref().unwrap_or(area));
    let agent = match &address.agent {
        Some(agent) => agent.clone(),
        None => agent_with_history(caller, tree, area, request.agent.as_ref())?,
    };
    if !tree.agent(agent.clone()).exists() && !tree.sessions_folder(area, &agent).is_dir() {
        caller.warn(&format!("warning: a row names the unknown agent `{agent}`."));
    }
    Ok(library.conversation(area, &agent, address.session.clone()))
}

/// A run that an argument or a piped row names.
#[derive(Clone)]
pub struct RunAddress {
    pub agent: Option<Given<Name>>,
    pub run: Given<Name>,
}

fn agents(caller: &dyn Caller, tree: &Tree, asked: Option<&Given<Name>>) -> Result<Vec<Name>> {
    match asked {
        Some(_) => Ok(vec![agent_with_history(caller, tree, &SessionArea::Own, asked)?]),
        None => Ok(tree.agents_with_history(&SessionArea::Own)?),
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
    tree.sessions(&SessionArea::Own, &agents)?.into_iter().find(has_it).ok_or_else(|| unknown(run))
}

/// As [`run`], for a run in any history.
pub fn conversation_of_run(caller: &dyn Caller, library: &Library, address: &RunAddress) -> Result<Conversation> {
    if let Ok(session) = run(caller, &library.tree, address.agent.as_ref(), &address.run) {
        return Ok(library.conversation(&SessionArea::Own, &session.agent, session.name));
    }
    let has_it = |session: &Conversation| {
        session.source.runs(&session.name).flatten().any(|run| run.id == address.run.item.as_str())
    };
    let sessions = library.conversations(&SessionArea::Own, &agents(caller, &library.tree, address.agent.as_ref())?)?;
    sessions.found.into_iter().find(has_it).ok_or_else(|| unknown(&address.run))
}
