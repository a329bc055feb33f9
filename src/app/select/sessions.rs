use std::collections::HashSet;
use std::sync::Arc;

use super::agents::agent_with_history;
use super::current::{chosen_session, newest, session};
use super::names::listing;
use super::tree::{existing_tree, library};
use crate::abi::{Name, Shelf, file};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::history::{Conversation, Library, Session, Tree, TreeError, files};

#[derive(Clone, Default)]
pub enum ShelfRequest {
    #[default]
    Own,
    Shared(Given<Name>),
    Archived,
}

/// A session that a piped row names. What it leaves out comes from the request.
#[derive(Clone)]
pub struct SessionAddress {
    pub agent: Option<Name>,
    pub shelf: Option<Shelf>,
    pub session: Name,
}

/// The sessions that the user asked for. The default is the default agent's current one.
#[derive(Clone, Default)]
pub struct SessionRequest {
    pub agent: Option<Given<Name>>,
    pub session: Option<Given<Name>>,
    pub shelf: ShelfRequest,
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

pub fn shelf(tree: &Tree, asked: &ShelfRequest) -> Result<Shelf> {
    let space = match asked {
        ShelfRequest::Own => return Ok(Shelf::Own),
        ShelfRequest::Archived => return Ok(Shelf::Archived),
        ShelfRequest::Shared(space) => space,
    };
    let spaces = files::folders(&tree.layout.root.join(file::SHARED))?;
    let next_step = match spaces.contains(&space.item) {
        true => return Ok(Shelf::Shared(space.item.clone())),
        false if spaces.is_empty() => "This tree has none.".to_owned(),
        false => format!("The spaces are: {}.", listing(&spaces)),
    };
    Err(error(format!("Unknown shared space `{}`", space.item), "no such space", space.place, next_step))
}

/// One session of the tree itself. An agent that has had no send yet has an empty one.
pub fn stored_session(caller: &dyn Caller, tree: &Tree, shelf: &Shelf, request: &SessionRequest) -> Result<Session> {
    let asked = request.session.as_ref();
    let agent = agent_with_history(caller, tree, shelf, request.agent.as_ref())?;
    let session = session(caller, tree, shelf, &agent, asked)?;
    if session.exists() || chosen_session(caller, asked)?.is_none() {
        return Ok(session);
    }
    let known = tree.sessions(shelf, std::slice::from_ref(&agent))?.into_iter().map(|session| session.name);
    Err(no_session(&session, known.collect(), Given::place_of(asked)))
}

/// The one session that a table is read from.
fn one_session(
    caller: &dyn Caller,
    library: &Library,
    shelf: &Shelf,
    request: &SessionRequest,
) -> Result<Conversation> {
    let asked = request.session.as_ref();
    let agent = agent_with_history(caller, &library.tree, shelf, request.agent.as_ref())?;
    let session = session(caller, &library.tree, shelf, &agent, asked)?;
    let conversation = library.conversation(shelf, &agent, session.name.clone());
    if request.may_be_missing || conversation.source.has(&session.name) {
        return Ok(conversation);
    }
    if chosen_session(caller, asked)?.is_none() {
        return Ok(newest(caller, library, shelf, &agent)?.unwrap_or(conversation));
    }
    let known = library.conversations(shelf, &[agent])?.found.into_iter().map(|session| session.name);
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
    let shelf = shelf(tree, &request.shelf)?;
    let sessions = if request.all {
        let agents = match asked {
            Some(_) => vec![agent_with_history(caller, tree, &shelf, asked)?],
            None => tree.agents_with_history(&shelf)?,
        };
        let listed = library.conversations(&shelf, &agents)?;
        problems = listed.problems;
        listed.found
    } else if let Some(addresses) = &request.piped {
        let find = |address| session_at(caller, &library, &shelf, request, address);
        let mut sessions = addresses.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        sessions.retain(|session| seen.insert(session.clone()));
        sessions
    } else {
        vec![one_session(caller, &library, &shelf, request)?]
    };
    Ok(SessionSelection { library, sessions, is_many: request.all || request.piped.is_some(), problems })
}

fn session_at(
    caller: &dyn Caller,
    library: &Library,
    shelf: &Shelf,
    request: &SessionRequest,
    address: &SessionAddress,
) -> Result<Conversation> {
    let (tree, shelf) = (&library.tree, address.shelf.as_ref().unwrap_or(shelf));
    let agent = match &address.agent {
        Some(agent) => agent.clone(),
        None => agent_with_history(caller, tree, shelf, request.agent.as_ref())?,
    };
    if !tree.agent(agent.clone()).exists() && !tree.sessions_folder(shelf, &agent).is_dir() {
        caller.warn(&format!("warning: a row names the unknown agent `{agent}`."));
    }
    Ok(library.conversation(shelf, &agent, address.session.clone()))
}
