use std::path::{Component, PathBuf};
use std::time::Duration;

use super::approvals::Approvals;
use crate::abi::extension::SendOptions;
use crate::abi::{Name, Scope, Shelf, check_cwd, file};
use crate::app::runtime::Runtime;
use crate::app::{Caller, Given, Place, Result, error, select};
use crate::history::{Agent, Session, Tree};

#[derive(Clone, Default)]
pub enum SessionChoice {
    /// `CORTEX_SESSION`, else the agent's current one.
    #[default]
    Current,
    Named(Name),
    Fresh,
}

/// What the user asked of a turn. The default is a private one in the current session, with every tool denied.
#[derive(Clone, Default)]
pub struct TurnRequest {
    /// Where errors about the agent point.
    pub place: Place,
    pub session: SessionChoice,
    pub scope: Scope,
    pub cwd: Option<Given<String>>,
    /// The longest silence. Zero means no limit.
    pub timeout: Option<Duration>,
    pub approvals: Approvals,
}

/// Everything about a send but its prompt.
#[derive(Clone)]
pub struct Turn {
    pub tree: Tree,
    pub agent: Agent,
    pub runtime: Runtime,
    pub place: Place,
    pub session: Name,
    pub scope: Scope,
    pub cwd: String,
    pub idle_limit: Option<Duration>,
    pub approvals: Approvals,
    /// For the local host. Approvals and the environment are filled in at each send.
    pub options: SendOptions,
}

impl Turn {
    pub fn new(caller: &dyn Caller, tree: Tree, agent: Agent, request: TurnRequest) -> Result<Self> {
        let session = match request.session {
            SessionChoice::Current => select::session(caller, &tree, &Shelf::Own, &agent.name, None)?.name,
            SessionChoice::Named(name) => name,
            SessionChoice::Fresh => Name::fresh_session(),
        };
        Ok(Self {
            runtime: Runtime::of(&agent),
            place: request.place,
            session,
            scope: request.scope,
            cwd: working_directory(caller, &agent, request.cwd.as_ref())?,
            idle_limit: idle_limit(caller, request.timeout)?,
            approvals: request.approvals,
            options: SendOptions::default(),
            tree,
            agent,
        })
    }

    /// A turn with the agent that was asked for, else the default one.
    pub fn with_agent(caller: &dyn Caller, asked: Option<&Given<Name>>, request: TurnRequest) -> Result<Self> {
        let tree = select::tree(caller)?;
        let agent = select::agent(caller, &tree, asked)?;
        Self::new(caller, tree, agent, TurnRequest { place: Given::place_of(asked), ..request })
    }

    /// Where the turn is stored. It need not exist yet.
    pub fn stored_session(&self) -> Session {
        self.tree.session(&Shelf::Own, &self.agent.name, self.session.clone())
    }
}

/// An agent with a `cwd` control file lives in a sandbox, where the shell's paths mean nothing.
pub fn working_directory(caller: &dyn Caller, agent: &Agent, asked: Option<&Given<String>>) -> Result<String> {
    let cwd = match (asked, agent.control(file::CWD)) {
        (Some(asked), Some(_)) => asked.item.clone(),
        (None, Some(in_sandbox)) => in_sandbox,
        (Some(asked), None) => plain_path(caller, &asked.item)?,
        (None, None) => plain_path(caller, ".")?,
    };
    check_cwd(&cwd).map_err(|rule| {
        let next_step = "Give --cwd a plain absolute path, such as /workspace.";
        error(format!("The agent can't work in `{cwd}`"), rule, Given::place_of(asked), next_step)
    })?;
    Ok(cwd)
}

/// An absolute path with no `.` or `..`.
fn plain_path(caller: &dyn Caller, path: &str) -> Result<String> {
    let mut plain = PathBuf::new();
    for part in caller.absolute(path)?.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            _ => plain.push(part),
        }
    }
    Ok(plain.to_string_lossy().into_owned())
}

fn idle_limit(caller: &dyn Caller, asked: Option<Duration>) -> Result<Option<Duration>> {
    let limit = match asked {
        Some(limit) => Some(limit),
        None => caller.env_duration("CORTEX_SOCKET_TIMEOUT")?,
    };
    Ok(limit.filter(|limit| !limit.is_zero()))
}
