//! What is worked out from whole sessions.

use std::sync::Arc;

use serde_json::Value;

use super::table::SessionTable;
use super::warnings::Warnings;
use crate::app::select::{self, SessionRequest, SessionSelection};
use crate::app::{Caller, Result};
use crate::history::{CallSummary, Conversation, Reading, RunSummary, Session};

pub fn runs(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionTable<RunSummary>> {
    Ok(read_each(select::sessions(caller, request)?, |session| session.source.runs(&session.name)))
}

pub fn calls(caller: &dyn Caller, request: &SessionRequest) -> Result<SessionTable<CallSummary>> {
    Ok(read_each(select::sessions(caller, request)?, |session| session.source.calls(&session.name)))
}

fn read_each<T: 'static>(selection: SessionSelection, read: fn(&Conversation) -> Reading<T>) -> SessionTable<T> {
    let sessions = selection.sessions.into_iter().map(Arc::new);
    let items = sessions.flat_map(move |session| read(&session).map(move |item| (session.clone(), item)));
    SessionTable::new(selection.is_many, Warnings::for_sessions(selection.is_many), items)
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
