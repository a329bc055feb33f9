use std::collections::HashSet;
use std::sync::Arc;

use super::agents::agent_with_history;
use super::names::{NameKind, listing, parse_name};
use super::tree::existing_tree;
use crate::abi::{Name, Shelf, file};
use crate::app::{Caller, Given, Place, Result, error};
use crate::history::{Conversation, Library, Session, Tree, files};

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

/// The session that was asked for, else `CORTEX_SESSION`.
pub fn chosen_session(caller: &dyn Caller, asked: Option<&Given<Name>>) -> Result<Option<Name>> {
    if let Some(name) = asked {
        return Ok(Some(name.item.clone()));
    }
    let Some(variable) = caller.env_string("CORTEX_SESSION")? else { return Ok(None) };
    let name = parse_name(NameKind::Session, &Given::unplaced(variable))
        .map_err(|error| error.with_next_step("Correct or unset $env.CORTEX_SESSION."))?;
    Ok(Some(name.item))
}

/// The chosen session, else the agent's current one, else `default`. It need not exist.
pub fn session(
    caller: &dyn Caller,
    tree: &Tree,
    shelf: &Shelf,
    agent: &Name,
    asked: Option<&Given<Name>>,
) -> Result<Session> {
    let name = chosen_session(caller, asked)?.or_else(|| tree.current_session(shelf, agent));
    Ok(tree.session(shelf, agent, name.unwrap_or_else(Name::default_session)))
}

/// The one session that a table is read from. An agent that has had no send yet has an empty one.
pub fn stored_session(caller: &dyn Caller, tree: &Tree, shelf: &Shelf, request: &SessionRequest) -> Result<Session> {
    let asked = request.session.as_ref();
    let agent = agent_with_history(caller, tree, shelf, request.agent.as_ref())?;
    let session = session(caller, tree, shelf, &agent, asked)?;
    if session.exists() || request.may_be_missing {
        return Ok(session);
    }
    let known = tree.sessions(shelf, std::slice::from_ref(&agent))?;
    if chosen_session(caller, asked)?.is_none() {
        // Only the agent's own shelf has an index to say which session is current.
        return Ok(known.into_iter().next().filter(|_| *shelf != Shelf::Own).unwrap_or(session));
    }
    let names: Vec<&Name> = known.iter().map(|session| &session.name).collect();
    let next_step = match names.is_empty() {
        true => "It has no sessions here yet: `agent send` starts one.".to_owned(),
        false => format!("Its sessions are: {}.", listing(&names)),
    };
    Err(error(
        format!("`{agent}` has no session `{}`", session.name),
        "no such session",
        Given::place_of(asked),
        next_step,
    ))
}

/// All sessions, else those piped in, else one.
pub fn sessions(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionSelection> {
    let library = Arc::new(Library::new(existing_tree(caller)?));
    let (tree, asked) = (&library.tree, request.agent.as_ref());
    let shelf = shelf(tree, &request.shelf)?;
    let sessions = if request.all {
        let agents = match asked {
            Some(_) => vec![agent_with_history(caller, tree, &shelf, asked)?],
            None => tree.agents_with_history(&shelf)?,
        };
        library.conversations(&shelf, &agents)?
    } else if let Some(addresses) = &request.piped {
        let find = |address| session_at(caller, &library, &shelf, request, address);
        let mut sessions = addresses.iter().map(find).collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        sessions.retain(|session| seen.insert(session.clone()));
        sessions
    } else {
        let Session { agent, name, .. } = stored_session(caller, tree, &shelf, request)?;
        vec![library.conversation(&shelf, &agent, name)]
    };
    Ok(SessionSelection { library, sessions, is_many: request.all || request.piped.is_some() })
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
        crate::ui::warn(&format!("warning: a row names the unknown agent `{agent}`."));
    }
    Ok(library.conversation(shelf, &agent, address.session.clone()))
}
