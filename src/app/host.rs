//! Supervising the local host: starting it, asking it, and what it needs from the caller's shell.

use std::cell::Cell;
use std::io;
use std::io::Read;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;

use super::{Caller, Error, Place, Result, error, select};
use crate::abi::Name;
use crate::abi::extension::{Control, ControlReply, Env, REVISION};
use crate::client::{ClientError, Connection, Step};
use crate::history::Agent;
use crate::host;
use crate::host::store::{BackendSettings, Definition, Root, files};
use crate::host::{Fault, NETWORK_VARIABLES};

/// The variables that a hosted agent's back end needs from the caller's shell.
pub fn send_env(caller: &dyn Caller, agent: &Agent) -> Result<Env> {
    env_for(caller, &Root::new(select::tree(caller)?.layout.root), &agent.name)
}

pub fn env_for(caller: &dyn Caller, root: &Root, agent: &Name) -> Result<Env> {
    let definition = Definition::load(root, agent)?;
    let mut env = caller.exported_env()?;
    if let BackendSettings::Chat(chat) = definition.backend {
        env.retain(|name, _| {
            NETWORK_VARIABLES.contains(&name.as_str())
                || crate::debug_log::VARIABLES.contains(&name.as_str())
                || name == "OLLAMA_HOST"
                || chat.variables().any(|own| own == name)
        });
        chat.credentials(&env)?;
    }
    Ok(env)
}

pub fn host_error(fault: Fault, place: Place) -> Error {
    let mut what = fault.message;
    if let Some(first) = what.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    error(what, "needed here", place, fault.help.as_deref().unwrap_or("`agent doctor` checks the set-up."))
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        host_error(fault, Place::Command)
    }
}

/// How long the host may take to start, or to answer. Recovery and a large spawn take a while.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct HostLink<'a> {
    caller: &'a dyn Caller,
    pub root: Root,
    /// That of the host that last answered.
    revision: Cell<u32>,
}

/// Makes sure that the host serves every hosted agent's socket.
pub fn ensure_running(caller: &dyn Caller) -> Result<()> {
    HostLink::new(caller)?.wake(|_| false)
}

impl<'a> HostLink<'a> {
    pub fn new(caller: &'a dyn Caller) -> Result<Self> {
        Ok(Self { caller, root: Root::new(select::tree(caller)?.layout.root), revision: Cell::new(REVISION) })
    }

    /// After an upgrade, a host that has work to finish stays, and would pass over what it does not know.
    pub fn require_current(&self) -> Result<()> {
        if self.revision.get() >= REVISION {
            return Ok(());
        }
        let fault = Fault::new("ENOSYS", "a local host from before the upgrade is still at work, and can't do this");
        Err(fault.help("Try again when its runs have ended, or end them with `agent stop`.").into())
    }

    /// Has a host of this version answer a request.
    pub fn ask_current(&self, request: &Control, more: &[u8]) -> Result<ControlReply> {
        self.wake(|_| false)?;
        self.require_current()?;
        self.ask(request, more)
    }

    /// Starts a host if there is none, and has it go on with the children that the last one left.
    /// If this shell lacks an agent's key they stay pending, which is an error where `is_awaited`.
    pub fn wake(&self, is_awaited: impl Fn(&Name) -> bool) -> Result<()> {
        for agent in self.start()? {
            match env_for(self.caller, &self.root, &agent) {
                Ok(env) => drop(self.ask(&Control::Supply { agent, env }, &[])?),
                Err(problem) if is_awaited(&agent) => return Err(problem),
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Starts a host if there is none, and gives the agents whose children wait for variables.
    pub fn start(&self) -> Result<Vec<Name>> {
        let executable = crate::sys::process::installed_program().map_err(|error| self.cannot_start(&error))?;
        let deadline = Instant::now() + PATIENCE;
        let (mut starting, mut pause) = (Starting(None), Duration::from_millis(1));
        loop {
            if let Some(waiting) = self.greet(&executable)? {
                return Ok(waiting);
            }
            match starting.0.as_mut().map(Child::try_wait) {
                Some(Ok(None)) => {}
                Some(Ok(Some(exit))) if !exit.success() && exit.code() != Some(host::ALREADY_RUNNING.into()) => {
                    return Err(starting.fault().map_or_else(|| self.cannot_start(&exit), Error::from));
                }
                // The host that has the lock may be on its way out.
                _ => starting.0 = Some(self.launch(&executable).map_err(|error| self.cannot_start(&error))?),
            }
            self.check_time(deadline)?;
            std::thread::sleep(pause);
            pause = (pause * 3 / 2).min(Duration::from_millis(100));
        }
    }

    /// Has a running host notice new agents.
    pub fn refresh(&self) -> Result<()> {
        self.greet(&crate::sys::process::installed_program().map_err(|error| self.cannot_start(&error))?).map(drop)
    }

    fn greet(&self, executable: &std::path::Path) -> Result<Option<Vec<Name>>> {
        Ok(match self.try_ask(&Control::Hello { build: host::build_of(executable) }, &[])? {
            Some(ControlReply::Ready { waiting, revision }) => {
                self.revision.set(revision);
                Some(waiting)
            }
            _ => None,
        })
    }

    /// Ends runs and children, and counts them. What a crashed host left is ended too.
    pub fn stop(&self, agent: Option<Name>, session: Option<Name>) -> Result<usize> {
        let is_whole_host = agent.is_none();
        let request = Control::Stop { agent, session };
        let reply = match self.try_ask(&request, &[])? {
            None if self.root.pid_file().exists() || !self.root.batches().is_empty() => {
                self.start()?;
                self.try_ask(&request, &[])?
            }
            reply => reply,
        };
        let Some(ControlReply::Stopped { cancelled }) = reply else { return Ok(0) };
        // Another shell may start the next host at once, so this wait is short and may end unmet.
        let deadline = Instant::now() + Duration::from_secs(3);
        while is_whole_host && matches!(self.root.try_lock(), Ok(None)) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(cancelled)
    }

    /// Sends a request, and the lines that follow it, to a host that was just seen running.
    pub fn ask(&self, request: &Control, more: &[u8]) -> Result<ControlReply> {
        let gone = || Fault::new("EIO", "the local host stopped before it answered").help("Try again.");
        self.try_ask(request, more)?.ok_or_else(|| Error::from(gone()))
    }

    /// None if no host is there to answer.
    fn try_ask(&self, request: &Control, more: &[u8]) -> Result<Option<ControlReply>> {
        let lines = [json!(request).to_string().as_bytes(), b"\n", more].concat();
        let socket = self.root.control_socket();
        let unusable = |problem: &dyn std::fmt::Display| {
            Error::from(Fault::new("EIO", format!("can't use the local host at {}: {problem}", socket.display())))
        };
        let mut connection = match Connection::open(&socket, lines) {
            Err(ClientError::Missing | ClientError::Dead | ClientError::NotASocket) => return Ok(None),
            opened => opened.map_err(|problem| unusable(&problem))?,
        };
        // These wait for an agent to start, or for a whole project to be read.
        let is_slow = matches!(request, Control::Offer { .. } | Control::Spawn { .. });
        let deadline = Instant::now() + if is_slow { PATIENCE * 5 } else { PATIENCE };
        let line = loop {
            match connection.next(Duration::from_millis(50)).map_err(|problem| unusable(&problem))? {
                Step::Frame(frame) => break frame.line,
                Step::End => return Ok(None),
                Step::Idle => self.check_time(deadline)?,
            }
        };
        match serde_json::from_str::<Fault>(&line) {
            Ok(fault) if fault.code == "EAGAIN" => Ok(None),
            Ok(fault) => Err(Error::from(fault)),
            Err(_) => serde_json::from_str(&line).map(Some).map_err(|problem| unusable(&problem)),
        }
    }

    /// Beyond the home folder, the host gets no variable, directory, terminal or open file of this shell.
    fn launch(&self, executable: &std::path::Path) -> io::Result<Child> {
        let mut command = Command::new(executable);
        command.args(["host", "--background", "--root"]).arg(self.root.path()).env_clear().current_dir("/");
        command.envs(std::env::home_dir().map(|home| ("HOME", home)));
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        crate::sys::process::detach(&mut command).spawn()
    }

    fn check_time(&self, deadline: Instant) -> Result<()> {
        self.caller.check_interrupt()?;
        if Instant::now() < deadline {
            return Ok(());
        }
        let (pid, log) = (files::value(&self.root.pid_file()), self.root.log_file());
        let help = format!("Look in {}. If it is stuck, end it with `kill --force {pid}`.", log.display());
        Err(Error::from(Fault::new("ETIMEDOUT", "the local host did not answer in time").help(help)))
    }

    fn cannot_start(&self, why: &dyn std::fmt::Display) -> Error {
        let fault = Fault::new("EIO", format!("can't start the local host: {why}"));
        Error::from(fault.help("Run `nu_plugin_agent host` to see more."))
    }
}

/// A host that this process started, and so must collect when it exits.
struct Starting(Option<Child>);

impl Starting {
    fn fault(&mut self) -> Option<Fault> {
        let mut report = Vec::new();
        self.0.as_mut()?.stdout.take()?.read_to_end(&mut report).ok()?;
        serde_json::from_slice(&report).ok()
    }
}

impl Drop for Starting {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            std::thread::spawn(move || child.wait());
        }
    }
}
