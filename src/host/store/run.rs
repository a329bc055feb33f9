//! How a run begins and ends.

use serde::{Deserialize, Serialize};

use crate::abi::{Content, Event, Name, RunStatus, State};
use crate::host::fault::Fault;
use crate::host::wire::stamped;

/// What is recorded when a run begins.
#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub run: Name,
    pub input: String,
    pub cwd: String,
    /// The names of the images that came with the prompt. Their bytes are not kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<String>,
    /// The session that this run's began as a copy of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<String>,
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

    pub fn interrupted_while_waiting() -> Self {
        let fault = Fault::new("EINTR", "the local host ended while this run waited for an answer");
        Self::Failed(fault.help("Nothing was allowed. Send the prompt again, or pipe the child into `agent retry`."))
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

    pub fn done(&self) -> Event {
        Event::Done { status: self.status().as_str().to_owned() }
    }

    /// The lines that close a run.
    pub fn lines(&self, run: &Name) -> Vec<u8> {
        let error = if let Self::Failed(fault) = self { stamped(&fault.frame(), run) } else { Vec::new() };
        [error, stamped(&self.done(), run)].concat()
    }
}

impl Opening {
    pub fn new(run: Name, input: String, cwd: String) -> Self {
        Self { run, input, cwd, images: Vec::new(), fork: None }
    }

    /// The prompt as a message's `content`.
    pub(super) fn content(&self) -> Content {
        if self.images.is_empty() { Content::of(&self.input) } else { Content::parts(&self.input, &self.images) }
    }

    pub fn start(&self) -> Vec<u8> {
        self.start_with(None)
    }

    pub fn start_with(&self, input: Option<String>) -> Vec<u8> {
        stamped(
            &Event::Start {
                id: Some(self.run.to_string()),
                cwd: Some(self.cwd.clone()),
                input,
                fork: self.fork.clone(),
            },
            &self.run,
        )
    }
}
