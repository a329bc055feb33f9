//! The ACP back end: any agent that speaks version 1 of the Agent Client Protocol.

mod call;
pub mod guard;
mod process;
mod prompt;
mod protocol;
mod report;
mod sub_agent;
mod worker;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use worker::AcpWorker;

use super::backend::{Backend, Eventually};
use crate::host::fault::{Fault, Result};
use crate::host::store::Ending;
use crate::host::turn::HostTurn;

/// An agent's processes, one for each directory that it works in. Some agents resolve paths and
/// settings against their process's directory, whatever a session says.
pub struct AcpBackend {
    command: Vec<String>,
    workers: RefCell<Vec<Rc<AcpWorker>>>,
}

impl Backend for AcpBackend {
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>> {
        Box::pin(self.perform(turn))
    }

    fn retire_unused(&self, patience: Duration) {
        self.retire(|worker| worker.unused_for() > patience);
    }

    fn stop(&self) -> Eventually<'_, ()> {
        let workers = self.workers.borrow().clone();
        workers.iter().for_each(|worker| worker.process.stop());
        Box::pin(async move {
            for worker in workers {
                worker.process.dead().await;
            }
        })
    }
}

impl AcpBackend {
    pub fn new(command: Vec<String>) -> Self {
        Self { command, workers: RefCell::default() }
    }

    async fn perform(&self, turn: &mut HostTurn) -> Result<Ending> {
        let run = turn.run.clone();
        let worker = self.worker(turn)?;
        let answered = async {
            let session = tokio::select! {
                biased;
                ending = run.halted() => return Ok(ending),
                session = worker.open_session(turn) => session?,
            };
            let ending = prompt::run(&worker.process, &session, turn).await;
            if turn.session().is_none() {
                worker.close_session(&session);
            }
            ending
        };
        let ending = answered.await;
        worker.note_use(ending.is_err());
        ending
    }

    fn worker(&self, turn: &HostTurn) -> Result<Rc<AcpWorker>> {
        let (cwd, env) = (&turn.run.opening.cwd, &turn.options.env);
        if !Path::new(cwd).is_dir() {
            return Err(Fault::new("ENOENT", format!("the agent can't work in {cwd}: there is no such directory"))
                .help("Send from a directory that exists, or name one with --cwd."));
        }
        if env.is_empty() {
            return Err(Fault::invalid("the request brought no environment to start the agent in")
                .help("Send to this agent once from Nushell, or run `nu_plugin_agent host` by hand."));
        }
        // After a failure the user may have set the missing key, or signed in.
        self.retire(|worker| worker.cwd == *cwd && worker.has_failed_without(env));
        let mut workers = self.workers.borrow_mut();
        let fits = |worker: &&Rc<AcpWorker>| worker.cwd == *cwd && worker.process.is_usable();
        if let Some(worker) = workers.iter().find(fits) {
            return Ok(worker.clone());
        }
        let worker = Rc::new(AcpWorker::start(&self.command, cwd, env)?);
        workers.push(worker.clone());
        Ok(worker)
    }

    /// Stops the chosen processes, unless a turn is using them.
    fn retire(&self, is_chosen: impl Fn(&AcpWorker) -> bool) {
        let mut workers = self.workers.borrow_mut();
        workers.retain(|worker| !worker.process.is_dead());
        for worker in workers.iter().filter(|worker| Rc::strong_count(worker) == 1 && is_chosen(worker)) {
            worker.process.stop();
        }
    }
}
