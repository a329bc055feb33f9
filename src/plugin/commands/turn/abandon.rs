//! Ending a run early. On CortexFS a `cancel` marks whichever session is current, whether or not
//! the run is there, so one is sent only when it is sure to hit.

use std::time::Duration;

use super::Turn;
use crate::abi::{Name, Request, Scope, Shelf};
use crate::client::{self, ClientError};
use crate::history::{Agent, Log, Tree, files};

const PING_WAIT: Duration = Duration::from_millis(250);
pub const CANCEL_WAIT: Duration = Duration::from_millis(400);
/// CortexFS looks for a cancel only in a log up to this size.
const MAX_CANCELLABLE_LOG: u64 = 1 << 20;

/// Why a `cancel` for a run in this session must not be sent to CortexFS.
pub fn cancel_blocker(tree: &Tree, agent: &Agent, session: &Name) -> Result<Option<String>, ClientError> {
    match client::ping(&agent.socket, PING_WAIT) {
        Err(ClientError::Silent(_)) => return Ok(Some("its server takes no other request during a run".to_owned())),
        answered => answered?,
    }
    let current = tree.current_session(&Shelf::Own, &agent.name).unwrap_or_else(Name::default_session);
    let events = tree.session(&Shelf::Own, &agent.name, session.clone()).log_path(Log::Events);
    Ok(if current != *session {
        Some(format!("a cancel would mark the current session `{current}`, not `{session}`"))
    } else if files::size(&events).is_some_and(|size| size > MAX_CANCELLABLE_LOG) {
        Some("CortexFS ignores a cancel once a session's events are over 1 MiB".to_owned())
    } else {
        None
    })
}

/// Cancels a run that the client has disconnected from, or says why the agent may still be running.
pub fn cancel(turn: &Turn, request_id: &Name, run_id: Option<&str>) -> Result<(), String> {
    let id = if turn.agent.is_hosted() {
        request_id.clone()
    } else if turn.scope == Scope::Temp {
        return Err("CortexFS can't cancel a temp run".to_owned());
    } else {
        let id = run_id.and_then(|id| Name::new(id).ok()).ok_or("it had not yet said that the run had started")?;
        if let Some(blocker) =
            cancel_blocker(&turn.tree, &turn.agent, &turn.session).map_err(|problem| problem.to_string())?
        {
            return Err(blocker);
        }
        // It may have ended by itself in the meantime.
        if turn.tree.session(&Shelf::Own, &turn.agent.name, turn.session.clone()).has_ended(&id) {
            return Ok(());
        }
        id
    };
    match client::ask(&turn.agent.socket, &Request::Cancel { id }, CANCEL_WAIT) {
        Ok(_) => Ok(()),
        // The host knows no such run, so it has ended.
        Err(ClientError::Refused { .. }) if turn.agent.is_hosted() => Ok(()),
        Err(problem) => Err(format!("the cancel failed: {problem}")),
    }
}
