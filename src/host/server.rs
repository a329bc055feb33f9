use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use tokio::io::BufReader;
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::sleep;

use super::agent::Agent;
use super::fault::{Fault, Result};
use super::requests::Client;
use super::spawn::Spawned;
use super::store::{Ending, Root, files};
use super::text::line;
use super::{control, report, requests};
use crate::abi::Name;
use crate::abi::extension::Build;

/// The running host. It lives on one thread, so nothing in it needs a lock.
pub struct Host {
    pub root: Root,
    pub build: Build,
    agents: RefCell<HashMap<Name, Rc<Agent>>>,
    batches: RefCell<Vec<Rc<Spawned>>>,
    listeners: RefCell<HashMap<PathBuf, JoinHandle<()>>>,
    connections: Cell<usize>,
    last_busy: Cell<Instant>,
    /// Recovery could not write everything, so the next host has to look again.
    recovery_failed: Cell<bool>,
    closing: Cell<bool>,
    closed: Notify,
}

impl Host {
    /// Recovers from a crash, if there was one, and then listens. The caller holds the root's lock.
    pub fn open(root: Root, build: Build) -> Result<Rc<Self>> {
        let (agents, batches, listeners, connections, recovery_failed, closing, closed) = Default::default();
        let last_busy = Cell::new(Instant::now());
        let host = Rc::new(Self {
            root,
            build,
            agents,
            batches,
            listeners,
            connections,
            last_busy,
            recovery_failed,
            closing,
            closed,
        });
        if host.root.pid_file().exists() {
            for session in host.root.sessions() {
                report(session.recover().inspect_err(|_| host.recovery_failed.set(true)));
            }
            host.root.agents().iter().for_each(|name| host.agent(name).write_status());
        }
        // On a full disk the file stays empty, and still marks a crash.
        report(files::create(&host.root.pid_file(), format!("{}\n", std::process::id())));
        for folder in host.root.batches() {
            report(Spawned::recover(&host, folder).map(|spawned| host.batches.borrow_mut().extend(spawned)));
        }
        host.listen_for_agents()?;
        host.listen(host.root.control_socket(), None)?;
        Ok(host)
    }

    /// Serves until it is stopped, has been idle for `patience`, or its root is deleted.
    pub async fn serve(&self, lock: &File, patience: Duration) -> std::io::Result<()> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let unneeded = async {
            while lock.metadata().is_ok_and(|lock| lock.nlink() > 0) && self.last_busy.get().elapsed() < patience {
                sleep(Duration::from_secs(1).min(patience / 4)).await;
                if !self.is_idle(0) {
                    self.last_busy.set(Instant::now());
                }
                self.agents().iter().for_each(|agent| agent.backends.retire_unused(patience));
            }
        };
        tokio::select! {
            () = self.closed.notified() => {}
            () = unneeded => {}
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        self.shut_down(Ending::interrupted()).await;
        // Clients get a moment to read their last frames.
        let deadline = Instant::now() + Duration::from_secs(1);
        while self.connections.get() > 0 && Instant::now() < deadline {
            sleep(Duration::from_millis(2)).await;
        }
        self.stop(&Ending::interrupted(), None, None).await;
        if lock.metadata()?.nlink() > 0 && !self.recovery_failed.get() {
            report(files::remove(&self.root.pid_file()));
        }
        Ok(())
    }

    pub fn agent(&self, name: &Name) -> Rc<Agent> {
        let new = || Rc::new(Agent::new(self.root.clone(), name.clone()));
        self.agents.borrow_mut().entry(name.clone()).or_insert_with(new).clone()
    }

    fn agents(&self) -> Vec<Rc<Agent>> {
        self.agents.borrow().values().cloned().collect()
    }

    pub fn batches(&self) -> Vec<Rc<Spawned>> {
        self.batches.borrow_mut().retain(|spawned| !spawned.is_over());
        self.batches.borrow().clone()
    }

    pub fn add_batch(&self, spawned: Rc<Spawned>) {
        self.batches.borrow_mut().push(spawned);
    }

    /// Whether nothing is going on, beyond the connections that the caller accounts for.
    pub fn is_idle(&self, own_connections: usize) -> bool {
        self.connections.get() <= own_connections
            && self.agents().iter().all(|agent| agent.runs().is_empty())
            && self.batches().iter().all(|spawned| spawned.is_waiting())
    }

    /// Ends the runs and children of one session, one agent or all agents, and counts them.
    pub async fn stop(&self, ending: &Ending, agent: Option<&Name>, session: Option<&Name>) -> usize {
        let is_agent = |name: &Name| agent.is_none_or(|agent| agent == name);
        let is_meant = |of: &Name, name: &Name| is_agent(of) && session.is_none_or(|session| session == name);
        let agents: Vec<_> = self.agents().into_iter().filter(|agent| is_agent(&agent.name)).collect();
        let batches = self.batches();
        let mut count = 0;
        for spawned in &batches {
            let batch = &spawned.batch;
            let is_orphaned = session.is_some() && is_meant(&batch.parent_agent, &batch.parent_session);
            count += spawned.halt(ending, |child| is_orphaned || is_meant(&batch.agent, child));
        }
        let mut runs: Vec<_> = agents.iter().flat_map(|agent| agent.runs()).collect();
        runs.retain(|run| session.is_none_or(|session| run.is_in(session)));
        count += runs.iter().filter(|run| run.halt(ending.clone())).count();
        for run in runs {
            run.ended().await;
        }
        for spawned in batches {
            spawned.settled().await;
        }
        for agent in agents.iter().filter(|_| session.is_none()) {
            agent.release().await;
        }
        count
    }

    /// Stops listening and ends everything. The process exits soon after.
    pub async fn shut_down(&self, ending: Ending) -> usize {
        self.closing.set(true);
        for (path, listener) in self.listeners.take() {
            listener.abort();
            let _ = std::fs::remove_file(self.relative(&path));
        }
        let count = self.stop(&ending, None, None).await;
        self.closed.notify_one();
        count
    }

    pub fn listen_for_agents(self: &Rc<Self>) -> Result<()> {
        if self.closing.get() {
            return Err(Fault::new("EAGAIN", "the local host is stopping").help("Try again."));
        }
        self.root.agents().into_iter().try_for_each(|name| self.listen(self.root.layout.socket(&name), Some(name)))
    }

    /// The host works in its root, so a relative path fits a socket address however deep that is.
    fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        path.strip_prefix(self.root.path()).unwrap_or(path)
    }

    fn listen(self: &Rc<Self>, path: PathBuf, agent: Option<Name>) -> Result<()> {
        if self.listeners.borrow().contains_key(&path) && path.exists() {
            return Ok(());
        }
        files::remove(&path)?;
        let listener = UnixListener::bind(self.relative(&path))
            .and_then(|listener| std::fs::set_permissions(&path, Permissions::from_mode(0o600)).map(|()| listener))
            .map_err(|error| Fault::file("listen on", &path, &error))?;
        let host = self.clone();
        let accepting = spawn_local(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        host.connections.update(|count| count + 1);
                        spawn_local(host.clone().answer(stream, agent.clone()));
                    }
                    // Out of file descriptors, until some run ends.
                    Err(_) => sleep(Duration::from_millis(50)).await,
                }
            }
        });
        if let Some(replaced) = self.listeners.borrow_mut().insert(path, accepting) {
            replaced.abort();
        }
        Ok(())
    }

    async fn answer(self: Rc<Self>, stream: UnixStream, agent: Option<Name>) {
        let owner = stream.peer_cred().ok().filter(|peer| peer.uid() == rustix::process::getuid().as_raw());
        let (reader, writer) = stream.into_split();
        let mut client = Client { reader: BufReader::new(reader), writer, pid: owner.and_then(|peer| peer.pid()) };
        let served = match agent {
            _ if owner.is_none() => Err(Fault::new("EACCES", "this host serves only the user who started it")),
            Some(agent) => requests::serve(&self.agent(&agent), &mut client).await,
            None => control::serve(&self, &mut client).await,
        };
        if let Err(fault) = served {
            client.write(&line(&fault.frame())).await;
        }
        self.connections.update(|count| count - 1);
        self.last_busy.set(Instant::now());
    }
}
