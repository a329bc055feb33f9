//! How a run begins and ends.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::abi::{Name, RunStatus, State};
use crate::host::fault::Fault;
use crate::host::text::stamped;

/// What is recorded when a run begins.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub run: Name,
    pub input: String,
    pub cwd: String,
    /// The names of the images that came with the prompt. Their bytes are not kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
}

/// The code of a fault that is only the reason for a cancel.
pub const CANCELLED: &str = "ECANCELED";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    Ok,
    Cancelled,
    Failed(Fault),
}

impl Ending {
    pub fn interrupted() -> Self {
        Self::Failed(Fault::new("EINTR", "the local host ended before this run did").help("Send the prompt again."))
    }

    pub fn status(&self) -> RunStatus {
        match self {
            Self::Ok => RunStatus::Ok,
            Self::Cancelled => RunStatus::Cancelled,
            Self::Failed(fault) if fault.code == CANCELLED => RunStatus::Cancelled,
            Self::Failed(_) => RunStatus::Error,
        }
    }

    pub fn state(&self) -> State {
        self.status().state()
    }

    pub fn done(&self) -> Value {
        json!({"type": "done", "status": self.status().as_str()})
    }

    /// The lines that close a run.
    pub fn lines(&self, run: &Name) -> Vec<u8> {
        let error = if let Self::Failed(fault) = self { stamped(fault.frame(), run) } else { Vec::new() };
        [error, stamped(self.done(), run)].concat()
    }
}

impl Opening {
    pub fn new(run: Name, input: String, cwd: String) -> Self {
        Self { run, input, cwd, images: Vec::new() }
    }

    /// The prompt as a message's `content`.
    pub(super) fn content(&self) -> Value {
        if self.images.is_empty() {
            return self.input.as_str().into();
        }
        let images = self.images.iter().map(|name| json!({"type": "image", "path": name}));
        std::iter::once(json!({"type": "text", "text": self.input})).chain(images).collect()
    }

    pub fn start(&self) -> Vec<u8> {
        stamped(self.start_frame(), &self.run)
    }

    pub(super) fn start_frame(&self) -> Value {
        json!({"type": "start", "id": self.run, "cwd": self.cwd})
    }
}
