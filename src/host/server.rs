use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::fs::{File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde_json::json;
use tokio::io::BufReader;
use tokio::net::{UnixListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::task::{JoinHandle, spawn_local};
use tokio::time::sleep;

use super::fault::{Fault, Result, report};
use super::recorder::sweep_in_the_background;
use super::requests::{Client, check_session};
use super::spawn::Spawned;
use super::store::{Definition, Ending, Root, files};
use super::wire::{line, read_request};
use super::workload::Workload;
use super::{requests, retry};
use crate::abi::extension::{Batch, Build, Control, ControlReply, Env, REVISION};
use crate::abi::{MAX_REQUEST_BYTES, Name};
use crate::sys;

/// The running host: its sockets and its life. It lives on one thread, so nothing in it needs a lock.
pub struct Server {
    pub work: Workload,
    root: Root,
    build: Build,
    listeners: RefCell<HashMap<PathBuf, JoinHandle<()>>>,
    connections: Cell<usize>,
    last_busy: Cell<Instant>,
    /// If not, the next host has to look again.
    has_recovered: bool,
    closing: Cell<bool>,
    closed: Notify,
}

impl Server {
    /// Recovers from a crash, if there was one, and then listens. The caller holds the root's lock.
    pub fn open(root: Root, build: Build) -> Result<Rc<Self>> {
        let work = Workload::new(root.clone());
        let has_recovered = !root.pid_file().exists() || work.recover_runs();
        // On a full disk the file stays empty, and still marks a crash.
        report(root.write_pid());
        report(root.clear_launch_folders());
        report(root.inbox().clear());
        root.expire_tables();
        work.recover_batches();
        let server = Rc::new(Self {
            work,
            root,
            build,
            listeners: RefCell::default(),
            connections: Cell::new(0),
            last_busy: Cell::new(Instant::now()),
            has_recovered,
            closing: Cell::new(false),
            closed: Notify::new(),
        });
        server.listen_for_agents()?;
        server.listen(server.root.control_socket(), None)?;
        Ok(server)
    }

    /// Serves until it is stopped, has been idle for `patience`, or its root is deleted.
    pub async fn serve(&self, lock: &File, patience: Duration) -> std::io::Result<()> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        sweep_in_the_background(&self.root, &Env::new());
        let unneeded = async {
            while lock.metadata().is_ok_and(|lock| lock.nlink() > 0) && self.last_busy.get().elapsed() < patience {
                sleep(Duration::from_secs(1).min(patience / 4)).await;
                if !self.is_idle(0) {
                    self.last_busy.set(Instant::now());
                }
                self.work.roster.all().iter().for_each(|agent| agent.backends.retire_unused(patience));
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
        self.work.stop(&Ending::interrupted(), None, None).await;
        if lock.metadata()?.nlink() > 0 && self.has_recovered {
            report(self.root.remove_pid());
        }
        Ok(())
    }

    /// Whether nothing is going on, beyond the connections that the caller accounts for.
    fn is_idle(&self, own_connections: usize) -> bool {
        self.connections.get() <= own_connections && self.work.is_idle()
    }

    /// Stops listening and ends everything. The process exits soon after.
    async fn shut_down(&self, ending: Ending) -> usize {
        self.closing.set(true);
        for (path, listener) in self.listeners.take() {
            listener.abort();
            let _ = std::fs::remove_file(self.relative(&path));
        }
        let count = self.work.stop(&ending, None, None).await;
        self.closed.notify_one();
        count
    }

    fn listen_for_agents(self: &Rc<Self>) -> Result<()> {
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
        let server = self.clone();
        let accepting = spawn_local(async move {
            loop {
                match listener.accept().await {
                    Ok((stream, _)) => {
                        server.connections.update(|count| count + 1);
                        spawn_local(server.clone().answer(stream, agent.clone()));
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
        let owner = stream.peer_cred().ok().filter(|peer| peer.uid() == sys::process::uid());
        let (reader, writer) = stream.into_split();
        let mut client = Client { reader: BufReader::new(reader), writer, pid: owner.and_then(|peer| peer.pid()) };
        let served = match agent {
            _ if owner.is_none() => Err(Fault::new("EACCES", "this host serves only the user who started it")),
            Some(agent) => requests::serve(&self.work.roster.agent(&agent), &mut client).await,
            None => self.control(&mut client).await,
        };
        if let Err(fault) = served {
            client.write(&line(&fault.frame())).await;
        }
        self.connections.update(|count| count - 1);
        self.last_busy.set(Instant::now());
    }

    /// Answers a request on the host's own socket.
    async fn control(self: &Rc<Self>, client: &mut Client) -> Result<()> {
        let reply = match read_request(&mut client.reader, MAX_REQUEST_BYTES).await? {
            Control::Hello { build } if build > self.build && self.is_idle(1) => {
                self.shut_down(Ending::interrupted()).await;
                ControlReply::Retiring
            }
            Control::Hello { .. } => {
                self.listen_for_agents()?;
                ControlReply::Ready { waiting: self.work.waiting_agents(), revision: REVISION }
            }
            Control::Supply { agent, env } => supply(&self.work, &agent, &env),
            Control::Spawn { batch, env } => spawn(&self.work, *batch, &env, client).await?,
            Control::CancelChildren { names } => cancel_children(&self.work, names).await,
            Control::Lent { token } => return super::mcp::serve(&token, client).await,
            Control::Answer { id, answer } => {
                let mut runs = self.work.roster.all().into_iter().flat_map(|agent| agent.runs());
                if runs.any(|run| run.requests.answer_listed(&id, &answer)) {
                    ControlReply::Accepted
                } else {
                    ControlReply::Gone
                }
            }
            Control::Retry { parent_agent, parent_session, names, approve, approve_all, follow_up, env } => {
                let parent = self.root.session(&parent_agent, &parent_session);
                retry::retry(&self.work, &parent, names, (approve.as_deref(), approve_all), follow_up, &env).await?
            }
            Control::Offer { agent, cwd, env } => offer(&self.work, &agent, &cwd, &env).await?,
            Control::RemoveSession { agent, session } => remove_session(&self.work, &agent, &session).await?,
            Control::Stop { agent: None, .. } => {
                ControlReply::Stopped { cancelled: self.shut_down(Ending::Cancelled).await }
            }
            Control::Stop { agent: Some(agent), session } => {
                let cancelled = self.work.stop(&Ending::Cancelled, Some(&agent), session.as_ref()).await;
                ControlReply::Stopped { cancelled }
            }
        };
        client.write(&line(&json!(reply))).await;
        Ok(())
    }
}

pub fn supply(work: &Workload, agent: &Name, env: &Env) -> ControlReply {
    for spawned in work.batches().iter().filter(|spawned| spawned.is_waiting() && spawned.batch.agent == *agent) {
        spawned.start(env);
    }
    ControlReply::Accepted
}

pub async fn spawn(work: &Workload, batch: Batch, env: &Env, client: &mut Client) -> Result<ControlReply> {
    let spawned = Spawned::receive(&work.roster, batch, env, &mut client.reader).await?;
    spawned.start(env);
    work.add_batch(spawned);
    Ok(ControlReply::Accepted)
}

pub async fn cancel_children(work: &Workload, names: Vec<Name>) -> ControlReply {
    let (names, batches) = (HashSet::<Name>::from_iter(names), work.batches());
    let cancelled = batches.iter().map(|spawned| spawned.halt(&Ending::Cancelled, |name| names.contains(name))).sum();
    for spawned in &batches {
        spawned.settled().await;
    }
    ControlReply::Stopped { cancelled }
}

pub async fn offer(work: &Workload, agent: &Name, cwd: &str, env: &Env) -> Result<ControlReply> {
    let definition = Definition::load(&work.roster.root, agent)?;
    definition.follow_log(env);
    let backend = work.roster.agent(agent).backends.serving(&definition.backend);
    backend.offer(&work.roster.root, &definition, cwd, env).await.map(ControlReply::Offered)
}

pub async fn remove_session(work: &Workload, agent: &Name, session: &Name) -> Result<ControlReply> {
    check_session(session)?;
    let mut cancelled = 0;
    // A send may come while earlier runs are being ended.
    loop {
        cancelled += work.stop(&Ending::Cancelled, Some(agent), Some(session)).await;
        if !work.roster.agent(agent).runs().iter().any(|run| run.is_in(session)) {
            return work.roster.root.remove_session(agent, session).map(|()| ControlReply::Stopped { cancelled });
        }
    }
}
