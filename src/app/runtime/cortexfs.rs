//! On CortexFS a `cancel` marks whichever session is current, whether or not the run is there,
//! so one is sent only when it is sure to hit.

use std::time::Duration;

use super::kind;
use super::kind::{CancelError, Cancelled, PARTING_WAIT};
use crate::abi::{Name, Scope, SessionArea, State, file};
use crate::client;
use crate::client::ClientError;
use crate::history::{Agent, Log, Session, Tree, files};
use crate::sys::socket::is_serving;

const PING_WAIT: Duration = Duration::from_millis(250);
const CANCEL_WAIT: Duration = Duration::from_secs(2);
/// CortexFS looks for a cancel only in a log up to this size.
const MAX_CANCELLABLE_LOG: u64 = 1 << 20;

pub fn cancel(
    tree: &Tree,
    agent: &Agent,
    session: &Session,
    asked: Option<&Name>,
) -> Result<Option<Cancelled>, CancelError> {
    let mut candidates = vec![session.clone()];
    // A run that is named may be in any session.
    if asked.is_some() {
        candidates.extend(tree.sessions(&SessionArea::Own, std::slice::from_ref(&agent.name)).unwrap_or_default());
    }
    let running = candidates.iter().find_map(|session| Some((session, open_run(session, asked)?)));
    let Some((session, run)) = running else { return Ok(None) };
    // A failed run leaves its session `active` for good. Newer runtimes record every ending.
    if session.control(file::CURRENT_RUN).is_none() && is_serving(&agent.socket) == Some(false) {
        return Ok(None);
    }
    match blocker(tree, agent, session)? {
        Some(reason) => Err(CancelError::Unsafe { run, reason }),
        None => Ok(Some(kind::send(agent, run, CANCEL_WAIT)?)),
    }
}

pub fn abandon(tree: &Tree, agent: &Agent, session: &Session, scope: Scope, run: Option<&str>) -> Result<(), String> {
    if scope == Scope::Temp {
        return Err("CortexFS can't cancel a temp run".to_owned());
    }
    let run = run.and_then(|run| Name::new(run).ok()).ok_or("it had not yet said that the run had started")?;
    if let Some(reason) = blocker(tree, agent, session).map_err(|problem| problem.to_string())? {
        return Err(reason);
    }
    // It may have ended by itself in the meantime.
    if session.has_ended(&run) {
        return Ok(());
    }
    kind::send(agent, run, PARTING_WAIT).map(drop).map_err(|problem| CancelError::from(problem).to_string())
}

fn open_run(session: &Session, asked: Option<&Name>) -> Option<Name> {
    let is_active = session.control(file::STATE).as_deref().and_then(State::parse) == Some(State::Active);
    let open = if is_active { session.open_runs() } else { Vec::new() };
    open.into_iter().rfind(|run| asked.is_none_or(|asked| asked == run))
}

/// Why a `cancel` for a run in this session must not be sent.
fn blocker(tree: &Tree, agent: &Agent, session: &Session) -> Result<Option<String>, ClientError> {
    match client::ping(&agent.socket, PING_WAIT) {
        Err(ClientError::Silent(_)) => return Ok(Some("its server takes no other request during a run".to_owned())),
        answered => answered?,
    }
    let current = tree.current_session(&SessionArea::Own, &agent.name).unwrap_or_else(Name::default_session);
    Ok(if current != session.name {
        Some(format!("a cancel would mark the current session `{current}`, not `{}`", session.name))
    } else if files::size(&session.log_path(Log::Events)).is_some_and(|size| size > MAX_CANCELLABLE_LOG) {
        Some("CortexFS ignores a cancel once a session's events are over 1 MiB".to_owned())
    } else {
        None
    })
}
