//! What is worked out from whole sessions.

use std::sync::Arc;

use serde_json::Value;

use super::table::SessionTable;
use super::warnings::Warnings;
use crate::app::select::{self, SessionRequest};
use crate::app::{Caller, Result};
use crate::history::{CallSummary, RunSummary, Session};
use crate::parallel::in_batches;

/// Those of all sessions are in order of time.
pub fn runs(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionTable<RunSummary>> {
    let mut selection = select::sessions(caller, request)?;
    let warnings = Warnings::for_sessions(caller, &selection);
    if request.all {
        // The runs of CortexFS have no times, and keep the order of their sessions.
        selection.sessions.reverse();
    }
    let sessions = selection.sessions.into_iter().map(Arc::new).collect();
    let runs = in_batches(sessions, 64, 1, |session| {
        Vec::from_iter(session.source.runs(&session.name).map(|run| (session.clone(), run)))
    })
    .flatten();
    if !request.all {
        return Ok(SessionTable::new(selection.is_many, warnings, runs));
    }
    let mut runs: Vec<_> = runs.take_while(|_| caller.stop().is_none()).collect();
    caller.check_interrupt()?;
    runs.sort_by_key(|(_, run)| run.as_ref().ok().and_then(|run| run.started));
    Ok(SessionTable::new(true, warnings, runs.into_iter()))
}

pub fn calls(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionTable<CallSummary>> {
    let selection = select::sessions(caller, request)?;
    let warnings = Warnings::for_sessions(caller, &selection);
    let sessions = selection.sessions.into_iter().map(Arc::new);
    let calls =
        sessions.flat_map(move |session| session.source.calls(&session.name).map(move |call| (session.clone(), call)));
    Ok(SessionTable::new(selection.is_many, warnings, calls))
}

pub fn latest(caller: &dyn Caller, request: &SessionRequest) -> Result<String> {
    let selection = select::sessions(caller, request)?;
    let session = selection.only()?;
    Ok(session.source.latest(&session.name)?)
}

pub fn pack(caller: &dyn Caller, request: &SessionRequest) -> Result<String> {
    Ok(in_tree(caller, request)?.pack()?)
}

pub fn pack_items(caller: &dyn Caller, request: &SessionRequest) -> Result<Vec<Value>> {
    Ok(in_tree(caller, request)?.pack_items()?)
}

/// Only a tree has context packs.
fn in_tree(caller: &dyn Caller, request: &SessionRequest) -> Result<Session> {
    let selection = select::sessions(caller, request)?;
    let session = selection.only()?;
    Ok(selection.library.tree.session(&session.shelf, &session.agent, session.name.clone()))
}
