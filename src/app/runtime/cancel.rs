use std::time::Duration;

use crate::abi::{Event, Name, Request};
use crate::client::{self, ClientError};
use crate::history::Agent;

/// How long a client that is leaving waits for its cancel to be answered.
pub const PARTING_WAIT: Duration = Duration::from_millis(400);

pub struct Cancelled {
    pub run: Name,
    pub status: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CancelError {
    /// No cancel was sent, as it might have hit something else.
    #[error("{reason}")]
    Unsafe { run: Name, reason: String },
    #[error("the cancel failed: {0}")]
    Client(#[from] ClientError),
}

pub fn send(agent: &Agent, run: Name, wait: Duration) -> Result<Cancelled, ClientError> {
    match client::ask(&agent.socket, &Request::Cancel { id: run.clone() }, wait)?.event {
        Event::Done { status } => Ok(Cancelled { run, status }),
        _ => Err(ClientError::Unfinished),
    }
}
