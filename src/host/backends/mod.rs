//! What answers prompts. A new kind needs a `Backend`, a `BackendSettings` variant, and an arm in `build`.

mod acp;
mod chat;
mod earlier_turns;
mod json;

use std::cell::RefCell;
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use super::fault::Result;
use super::store::{BackendSettings, Definition, Ending, Root};
use super::turn::HostTurn;
use crate::abi::extension::{Env, Offer};
use acp::AcpBackend;
use chat::ChatBackend;

pub use acp::guard;
pub use chat::{Endpoint, NETWORK_VARIABLES};

fn build(settings: BackendSettings) -> Rc<dyn Backend> {
    match settings {
        BackendSettings::Acp { command } => Rc::new(AcpBackend::new(command)),
        BackendSettings::Chat(settings) => Rc::new(ChatBackend::new(settings)),
    }
}

/// One agent's back end, and those of its earlier definitions, which may still have runs to finish.
#[derive(Default)]
pub struct Backends(RefCell<Vec<(BackendSettings, Rc<dyn Backend>)>>);

impl Backends {
    pub fn retire_unused(&self, patience: Duration) {
        self.all().iter().for_each(|backend| backend.retire_unused(patience));
    }

    pub async fn stop(&self) {
        for backend in self.all() {
            backend.stop(None).await;
        }
    }

    /// Ends what works in a directory that no run will use again.
    pub async fn leave(&self, cwd: &str) {
        for backend in self.all() {
            backend.stop(Some(cwd)).await;
        }
    }

    pub fn serving(&self, settings: &BackendSettings) -> Rc<dyn Backend> {
        let mut built = self.0.borrow_mut();
        if let Some((_, backend)) = built.iter().find(|(known, _)| known == settings) {
            return backend.clone();
        }
        built.iter().for_each(|(_, outdated)| outdated.retire_unused(Duration::ZERO));
        let backend = build(settings.clone());
        built.push((settings.clone(), backend.clone()));
        backend
    }

    fn all(&self) -> Vec<Rc<dyn Backend>> {
        self.0.borrow().iter().map(|(_, backend)| backend.clone()).collect()
    }
}

/// A future that a trait object can return. The host has one thread, so it need not be `Send`.
pub type Eventually<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// What answers an agent's prompts. One value serves all of its runs, several at a time.
pub trait Backend {
    /// Performs one run. It must return soon after the run is halted, with the ending that was asked for.
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>>;

    /// The models, options and commands that a run in `cwd` could choose from.
    fn offer<'a>(
        &'a self,
        root: &'a Root,
        definition: &'a Definition,
        cwd: &'a str,
        env: &'a Env,
    ) -> Eventually<'a, Result<Offer>>;

    /// Whether the project must be recorded around this run.
    fn can_change_files(&self, _turn: &HostTurn) -> bool {
        false
    }

    /// Lets go of what it has kept warm, and has not used, for longer than `patience`.
    fn retire_unused(&self, _patience: Duration) {}

    /// Ends what it started in one directory, or everywhere.
    fn stop<'a>(&'a self, _cwd: Option<&'a str>) -> Eventually<'a, ()> {
        Box::pin(async {})
    }
}
