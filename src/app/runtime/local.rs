//! The local host cancels a run by its id, in whichever session it is.

use std::time::Duration;

use super::cancel::{self, CancelError, Cancelled, PARTING_WAIT};
use crate::abi::Name;
use crate::client::{self, ClientError};
use crate::history::{Agent, Session};

/// The host answers once the run has stopped and is recorded.
const CANCEL_WAIT: Duration = Duration::from_secs(10);

pub fn cancel(agent: &Agent, session: &Session, asked: Option<&Name>) -> Result<Option<Cancelled>, CancelError> {
    let Some(run) = asked.cloned().or_else(|| session.open_runs().into_iter().next()) else { return Ok(None) };
    match cancel::send(agent, run, CANCEL_WAIT) {
        // With no host, nothing runs.
        Err(ClientError::Missing | ClientError::Dead) => Ok(None),
        Err(ClientError::Refused { code, .. }) if code == "ENOENT" => Ok(None),
        sent => Ok(Some(sent?)),
    }
}

pub fn abandon(agent: &Agent, request_id: &Name) -> Result<(), String> {
    match cancel::send(agent, request_id.clone(), PARTING_WAIT) {
        // A refusal means that the host knows no such run, so it has ended.
        Ok(_) | Err(ClientError::Refused { .. }) => Ok(()),
        // The host has the request, and answers once the agent has stopped and the run is recorded.
        Err(ClientError::Silent(_)) if client::ping(&agent.socket, PARTING_WAIT).is_ok() => Ok(()),
        Err(problem) => Err(CancelError::from(problem).to_string()),
    }
}
