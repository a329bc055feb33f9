//! What answers prompts. A new kind needs a `Backend`, a `BackendSettings` variant, and an arm in `build`.

mod acp;
mod backend;
mod chat;
mod earlier_turns;
mod json;
mod tokens;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use acp::AcpBackend;
pub use acp::guard;
use backend::Backend;
use chat::ChatBackend;
pub use chat::{Endpoint, NETWORK_VARIABLES};

use super::store::BackendSettings;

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
