use std::collections::HashMap;

use crate::abi::Name;
use crate::app::select::{self, SessionRequest, SessionSelection, ShelfRequest};
use crate::app::{Caller, Given, Result};
use crate::history::{Conversation, SessionSummary, in_batches};

pub struct SessionListing {
    pub session: Conversation,
    pub summary: SessionSummary,
    pub is_current: bool,
}

/// The sessions of one agent or of all, newest first.
pub fn sessions(
    caller: &dyn Caller,
    agent: Option<Given<Name>>,
    shelf: ShelfRequest,
) -> Result<impl Iterator<Item = SessionListing> + Send + use<>> {
    let request = SessionRequest { agent, shelf, all: true, ..SessionRequest::default() };
    let SessionSelection { library, sessions, .. } = select::sessions(caller, &request)?;
    let mut current = HashMap::new();
    for Conversation { agent, shelf, .. } in &sessions {
        current.entry(agent.clone()).or_insert_with(|| library.tree.current_session(shelf, agent));
    }
    Ok(in_batches(sessions, 256, 32, move |session| SessionListing {
        summary: session.source.summary(&session.name),
        is_current: current[&session.agent].as_ref() == Some(&session.name),
        session: session.clone(),
    }))
}
