use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::session::SessionStage;
use super::worker::{AcpWorker, Workplace};
use crate::abi::extension::Env;
use crate::host::fault::{Fault, Result};
use crate::presets::{Launch, Preset};
use crate::sys::file::find_program;

/// An agent's processes, one for each directory that it works in. Some agents resolve paths and
/// settings against their process's directory, whatever a session says.
pub struct Workers {
    command: Vec<String>,
    running: RefCell<Vec<Rc<AcpWorker>>>,
}

impl Workers {
    pub fn new(command: Vec<String>) -> Self {
        Self { command, running: RefCell::default() }
    }

    /// `own_folder` is for the files that the process is pointed to.
    pub async fn at(&self, place: Workplace, env: &Env, own_folder: PathBuf) -> Result<Rc<AcpWorker>> {
        let cwd = &place.cwd;
        if !Path::new(cwd).is_dir() {
            return Err(Fault::new("ENOENT", format!("the agent can't work in {cwd}: there is no such directory"))
                .help("Send from a directory that exists, or name one with --cwd."));
        }
        if env.is_empty() {
            return Err(Fault::invalid("the request brought no environment to start the agent in")
                .help("Send to this agent once from Nushell, or run `nu_plugin_agent host` by hand."));
        }
        self.retire(|worker| worker.place == place && worker.is_outdated_by(env));
        let find = || {
            self.running.borrow().iter().find(|worker| worker.place == place && worker.process.is_responsive()).cloned()
        };
        if let Some(worker) = find() {
            return Ok(worker);
        }
        self.check_program(env)?;
        let own_folder =
            tempfile::tempdir_in(&own_folder).map_err(|error| Fault::file("write in", &own_folder, &error))?.into();
        let launch = Launch { command: self.command.clone(), env: env.clone(), cwd: cwd.into(), own_folder };
        let launch = place.clone().set_up(launch).await?;
        // Another run may have started one meanwhile.
        if let Some(worker) = find() {
            return Ok(worker);
        }
        let worker = Rc::new(AcpWorker::start(launch, place, env)?);
        self.running.borrow_mut().push(worker.clone());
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

    /// Has a session reloaded by whichever process takes it next.
    pub fn forget_session(&self, id: &str) {
        self.retire(|worker| worker.process.session(id).stage == SessionStage::Open);
        self.running.borrow().iter().for_each(|worker| worker.process.session(id).stage = SessionStage::Closed);
    }

    pub async fn stop(&self, cwd: Option<&str>) {
        let mut chosen = self.running.borrow().clone();
        chosen.retain(|worker| cwd.is_none_or(|cwd| worker.place.cwd == cwd));
        chosen.iter().for_each(|worker| worker.process.stop());
        for worker in chosen {
            worker.process.dead().await;
        }
        self.retire(|_| false);
    }
}
