use std::time::Duration;

use super::cortexfs;
use crate::abi::extension::{Batch, Control, Env, SendOptions};
use crate::abi::{Event, MAX_CORTEXFS_INPUT_BYTES, Name, Request, Scope, SendRequest, SessionArea};
use crate::app::host::HostLink;
use crate::app::{Caller, Place, Result, error, host, select};
use crate::client;
use crate::client::ClientError;
use crate::history::{Agent, Session, Tree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    Local,
    CortexFs,
}

impl Runtime {
    /// An agent of the local host says so in its control files.
    pub fn of(agent: &Agent) -> Self {
        if agent.announcement().is_some() { Self::Local } else { Self::CortexFs }
    }

    pub fn of_tree(caller: &dyn Caller, tree: &Tree) -> Self {
        if select::is_local(caller, &tree.layout) { Self::Local } else { Self::CortexFs }
    }

    /// Has the agents' sockets served. CortexFS is the user's to start.
    pub fn wake(self, caller: &dyn Caller) -> Result<()> {
        match self {
            Self::Local => host::ensure_running(caller),
            Self::CortexFs => Ok(()),
        }
    }

    /// Makes the agent ready for a send, and gives what that send may carry beyond v1.
    pub fn prepare(self, caller: &dyn Caller, agent: &Agent, options: SendOptions) -> Result<Option<SendOptions>> {
        if self == Self::CortexFs {
            return Ok(None);
        }
        let env = host::send_env(caller, agent)?;
        let link = HostLink::new(caller)?;
        link.wake(|_| false)?;
        link.require_current()?;
        Ok(Some(SendOptions { env, shell: caller.identity(), ends_with_client: !options.detach, ..options }))
    }

    /// Cancels the run that was asked for, or the one that is going in the session. `None` means that none is.
    pub fn cancel(
        self,
        tree: &Tree,
        agent: &Agent,
        session: &Session,
        asked: Option<&Name>,
    ) -> std::result::Result<Option<Cancelled>, CancelError> {
        match self {
            Self::Local => cancel_hosted(agent, session, asked),
            Self::CortexFs => cortexfs::cancel(tree, agent, session, asked),
        }
    }

    /// Cancels a run that its client has left, or says why the agent may still be running.
    /// `run` is the id that the server gave it, if it had got so far.
    pub fn abandon(
        self,
        tree: &Tree,
        agent: &Agent,
        sent: &SendRequest,
        run: Option<&str>,
    ) -> std::result::Result<(), String> {
        match self {
            Self::Local => abandon_hosted(agent, &sent.id),
            Self::CortexFs => {
                let session = tree.session(&SessionArea::Own, &agent.name, sent.session.clone());
                cortexfs::abandon(tree, agent, &session, sent.scope, run)
            }
        }
    }

    /// Whether a run goes on with no client, and keeps its text when it is cancelled.
    pub fn keeps_runs(self) -> bool {
        self == Self::Local
    }

    pub fn check_detach(self, scope: Scope, place: Place) -> Result<()> {
        if !self.keeps_runs() {
            let next_step = "Use `job spawn { agent send ... }`, which keeps the connection open.";
            Err(error("CortexFS ends a run when its client disconnects", "needs the local host", place, next_step))
        } else if scope == Scope::Temp {
            Err(error("A detached temp run would keep its answer nowhere", "here", place, "Leave out --scope temp."))
        } else {
            Ok(())
        }
    }

    /// Whether requests may carry more than v1 has.
    pub fn has_extension(self) -> bool {
        self == Self::Local
    }

    /// `what` is something that a send would carry, such as "a model".
    pub fn require_extension(self, what: &str, place: Place) -> Result<()> {
        if self.has_extension() {
            return Ok(());
        }
        let next_step = "A CortexFS agent takes only text, and has its model and settings in its own control files.";
        Err(error(format!("CortexFS's v1 ABI has no way to send {what}"), "needs the local host", place, next_step))
    }

    pub fn require_watching(self, place: Place) -> Result<()> {
        if self.keeps_runs() {
            return Ok(());
        }
        let next_step = "`agent events --follow` shows what a run stores.";
        Err(error("CortexFS has no detached runs to watch", "needs the local host", place, next_step))
    }

    pub fn require_children(self, caller: &dyn Caller, place: Place) -> Result<()> {
        if self == Self::Local {
            return Ok(());
        }
        let next_step = format!("Select the local root first: $env.CTX_ROOT = {:?}", select::local_root(caller)?);
        Err(error("CortexFS's v1 ABI has no request that creates a child", "needs the local host", place, next_step))
    }

    /// Starts a batch of children. `tasks` has a line for each.
    pub fn spawn(self, caller: &dyn Caller, batch: Batch, env: Env, tasks: &[u8]) -> Result<()> {
        self.require_children(caller, Place::Command)?;
        HostLink::new(caller)?.ask_current(&Control::Spawn { batch: Box::new(batch), env }, tasks).map(drop)
    }

    /// The next step for an agent whose socket nothing serves.
    pub fn how_to_start(self, agent: &Name) -> String {
        match self {
            Self::Local => "Send again to restart the local host.".to_owned(),
            Self::CortexFs => format!("Start it with `ctx agent start {agent}`."),
        }
    }

    /// Whether a prompt is too long for the runtime to pass on, though it takes the request.
    pub fn chokes_on(self, prompt: &str) -> bool {
        self == Self::CortexFs && prompt.len() > MAX_CORTEXFS_INPUT_BYTES
    }
}

/// How long a client that is leaving waits for its cancel to be answered.
pub const PARTING_WAIT: Duration = Duration::from_millis(400);

pub struct Cancelled {
    pub run: Name,
    pub status: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CancelError {
    /// No cancel was sent, as it might have hit something else.
    #[error("{reason}")]
    Unsafe { run: Name, reason: String },
    #[error("the cancel failed: {0}")]
    Client(#[from] ClientError),
}

pub fn send(agent: &Agent, run: Name, wait: Duration) -> std::result::Result<Cancelled, ClientError> {
    match client::ask(&agent.socket, &Request::Cancel { id: run.clone() }, wait)?.event {
        Event::Done { status } => Ok(Cancelled { run, status }),
        _ => Err(ClientError::Unfinished),
    }
}

/// The host answers once the run has stopped and is recorded.
const CANCEL_WAIT: Duration = Duration::from_secs(10);

fn cancel_hosted(
    agent: &Agent,
    session: &Session,
    asked: Option<&Name>,
) -> std::result::Result<Option<Cancelled>, CancelError> {
    let Some(run) = asked.cloned().or_else(|| session.open_runs().into_iter().next()) else { return Ok(None) };
    match send(agent, run, CANCEL_WAIT) {
        // With no host, nothing runs.
        Err(ClientError::Missing | ClientError::Dead) => Ok(None),
        Err(ClientError::Refused { code, .. }) if code == "ENOENT" => Ok(None),
        sent => Ok(Some(sent?)),
    }
}

fn abandon_hosted(agent: &Agent, request_id: &Name) -> std::result::Result<(), String> {
    match send(agent, request_id.clone(), PARTING_WAIT) {
        // A refusal means that the host knows no such run, so it has ended.
        Ok(_) | Err(ClientError::Refused { .. }) => Ok(()),
        // The host has the request, and answers once the agent has stopped and the run is recorded.
        Err(ClientError::Silent(_)) if client::ping(&agent.socket, PARTING_WAIT).is_ok() => Ok(()),
        Err(problem) => Err(CancelError::from(problem).to_string()),
    }
}
