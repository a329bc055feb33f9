use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tokio::task::spawn_local;

use super::process::AgentProcess;
use super::protocol::requests::{
    self, AgentCapabilities, CloseSession, Initialize, ListSessions, LoadSession, NewSession, PROTOCOL_VERSION,
    RpcMethod,
};
use crate::abi::extension::Env;
use crate::host::fault::{Fault, Result};
use crate::host::store::StoredSession;
use crate::host::turn::HostTurn;

/// How long an agent may take to start or to open a session. A launcher may download it first.
const SETUP_TIMEOUT: Duration = Duration::from_secs(120);

/// A warm process in one directory, and the sessions that it has open.
pub struct AcpWorker {
    pub process: Rc<AgentProcess>,
    pub cwd: String,
    env: Env,
    /// What the agent can do, once it has said.
    capabilities: watch::Receiver<Option<Result<AgentCapabilities>>>,
    open: RefCell<HashSet<String>>,
    last_used: Cell<Instant>,
    failed: Cell<bool>,
}

impl AcpWorker {
    pub fn start(command: &[String], cwd: &str, env: &Env) -> Result<Self> {
        let process = AgentProcess::start(command, cwd, env)?;
        let (sender, capabilities) = watch::channel(None);
        let starting = process.clone();
        // A task of its own, so that cancelling the first turn leaves the process fit for the next.
        spawn_local(async move { sender.send(Some(initialize(&starting).await.inspect_err(|_| starting.stop()))) });
        Ok(Self {
            process,
            cwd: cwd.to_owned(),
            env: env.clone(),
            capabilities,
            open: RefCell::default(),
            last_used: Cell::new(Instant::now()),
            failed: Cell::new(false),
        })
    }

    pub fn note_use(&self, failed: bool) {
        self.last_used.set(Instant::now());
        self.failed.set(failed);
    }

    pub fn unused_for(&self) -> Duration {
        self.last_used.get().elapsed()
    }

    /// Whether its last turn failed, and a new process with `env` might do better.
    pub fn has_failed_without(&self, env: &Env) -> bool {
        self.failed.get() && (self.env != *env || self.open.borrow().is_empty())
    }

    /// The agent's id for the turn's session in this directory: open already, reloaded, or new.
    pub async fn open_session(&self, turn: &HostTurn) -> Result<String> {
        let said = self.capabilities.clone().wait_for(Option::is_some).await.ok().and_then(|said| said.clone());
        let capabilities = said.unwrap_or_else(|| Err(self.process.fault("did not start")))?;
        let ids = turn.session().map(StoredSession::acp_sessions).unwrap_or_default();
        if let Some(id) = ids.get(&self.cwd) {
            if self.open.borrow().contains(id) || self.reload(id, &capabilities).await? {
                self.open.borrow_mut().insert(id.clone());
                return Ok(id.clone());
            }
            turn.notice("The agent could not reload this session, and starts without its earlier turns.")?;
        }
        let opened = setup(&self.process, NewSession { cwd: &self.cwd, mcp_servers: [] }).await?;
        let id = opened.session_id.as_deref().ok_or_else(|| self.process.fault("opened a session with no id"))?;
        self.open.borrow_mut().insert(id.to_owned());
        turn.session().map_or(Ok(()), |session| session.set_acp_session(&self.cwd, id))?;
        Ok(id.to_owned())
    }

    /// Lets the agent free a session that no turn will use again.
    pub fn close_session(&self, id: &str) {
        self.open.borrow_mut().remove(id);
        if matches!(&*self.capabilities.borrow(), Some(Ok(can)) if can.session_capabilities.close.is_some()) {
            let (process, id) = (self.process.clone(), id.to_owned());
            spawn_local(async move { process.call(CloseSession { session_id: &id }).await });
        }
    }

    async fn reload(&self, id: &str, capabilities: &AgentCapabilities) -> Result<bool> {
        // Qwen Code loads a session that it does not have without complaint, so the list comes first.
        let is_unknown = capabilities.session_capabilities.list.is_some() && self.is_unlisted(id).await;
        if !capabilities.load_session || is_unknown {
            return Ok(false);
        }
        // Nobody listens for this session yet, so the history that the agent replays is dropped.
        match setup(&self.process, LoadSession { session_id: id, cwd: &self.cwd, mcp_servers: [] }).await {
            Err(fault) if !self.process.is_usable() || fault.code == "EACCES" => Err(fault),
            loaded => Ok(loaded.is_ok()),
        }
    }

    async fn is_unlisted(&self, id: &str) -> bool {
        let Ok(list) = setup(&self.process, ListSessions { cwd: &self.cwd }).await else { return false };
        let is_whole = list.next_cursor.is_none();
        is_whole && list.sessions.is_some_and(|all| all.iter().all(|session| session.session_id.as_deref() != Some(id)))
    }
}

async fn initialize(process: &AgentProcess) -> Result<AgentCapabilities> {
    let (client_info, client_capabilities) = (&requests::client_info(), &requests::client_capabilities());
    let params = Initialize { protocol_version: PROTOCOL_VERSION, client_info, client_capabilities };
    let answer = setup(process, params).await?;
    if answer.protocol_version != PROTOCOL_VERSION {
        let message = format!("the agent speaks ACP version {}, and the host speaks 1", answer.protocol_version);
        return Err(Fault::new("ENOSYS", message).help("Use a release of the agent that offers version 1."));
    }
    Ok(answer.agent_capabilities)
}

async fn setup<M: RpcMethod>(process: &AgentProcess, params: M) -> Result<M::Answer> {
    tokio::time::timeout(SETUP_TIMEOUT, process.call(params)).await.unwrap_or_else(|_| {
        process.stop();
        Err(process
            .fault(&format!("did not answer `{}` within {} seconds", M::NAME, SETUP_TIMEOUT.as_secs()))
            .help("Check that its command has the flag that makes it speak ACP."))
    })
}
