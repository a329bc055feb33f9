use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

use super::worker::{AcpWorker, Workplace};
use crate::abi::extension::Env;
use crate::host::fault::{Fault, Result};
use crate::presets::Preset;
use crate::sys::file::find_program;

/// An agent's processes, one for each directory that it works in. Some agents resolve paths and
/// settings against their process's directory, whatever a session says.
pub struct Workers {
    pub command: Vec<String>,
    running: RefCell<Vec<Rc<AcpWorker>>>,
}

impl Workers {
    pub fn new(command: Vec<String>) -> Self {
        Self { command, running: RefCell::default() }
    }

    pub fn at(&self, place: Workplace, env: &Env) -> Result<Rc<AcpWorker>> {
        if let Workplace::Directory(cwd, _) = &place
            && !Path::new(cwd).is_dir()
        {
            return Err(Fault::new("ENOENT", format!("the agent can't work in {cwd}: there is no such directory"))
                .help("Send from a directory that exists, or name one with --cwd."));
        }
        if env.is_empty() {
            return Err(Fault::invalid("the request brought no environment to start the agent in")
                .help("Send to this agent once from Nushell, or run `nu_plugin_agent host` by hand."));
        }
        // After a failure the user may have set the missing key, or signed in.
        self.retire(|worker| worker.place == place && worker.has_failed_without(env));
        let mut running = self.running.borrow_mut();
        if let Some(worker) = running.iter().find(|worker| worker.place == place && worker.process.is_usable()) {
            return Ok(worker.clone());
        }
        self.check_program(env)?;
        let worker = Rc::new(AcpWorker::start(&self.command, place, env)?);
        running.push(worker.clone());
        Ok(worker)
    }

    fn check_program(&self, env: &Env) -> Result<()> {
        let (Some(program), Some(path)) = (self.command.first(), env.get("PATH")) else { return Ok(()) };
        match Preset::started_by(&self.command[..1]).and_then(Preset::how_to_install) {
            Some(help) if !program.contains('/') && find_program(program, std::env::split_paths(path)).is_none() => {
                Err(Fault::new("ENOENT", format!("{program} is not on PATH")).help(help))
            }
            _ => Ok(()),
        }
    }

    /// Stops the chosen processes, unless a turn is using them.
    pub fn retire(&self, is_chosen: impl Fn(&AcpWorker) -> bool) {
        let mut running = self.running.borrow_mut();
        running.retain(|worker| !worker.process.is_dead());
        for worker in running.iter().filter(|worker| Rc::strong_count(worker) == 1 && is_chosen(worker)) {
            worker.process.stop();
        }
    }

    pub async fn stop(&self, cwd: Option<&str>) {
        let mut chosen = self.running.borrow().clone();
        chosen.retain(|worker| cwd.is_none_or(|cwd| worker.cwd == cwd));
        chosen.iter().for_each(|worker| worker.process.stop());
        for worker in chosen {
            worker.process.dead().await;
        }
        self.retire(|_| false);
    }
}
