//! Commands that manage the local host, and what other commands need of it.

use std::collections::BTreeMap;

use nu_protocol::PipelineData;

use super::{Command, Result, Shell, error};
use crate::tree::Agent;

pub fn commands() -> Vec<Box<dyn Command>> {
    Vec::new()
}

/// Makes sure that the host serves this hosted agent's socket.
pub fn ensure_running(_shell: &Shell, _agent: &Agent) -> Result<()> {
    Ok(())
}

/// The variables that a hosted agent's back end needs from the caller's shell.
pub fn send_env(_shell: &Shell, _agent: &Agent) -> Result<BTreeMap<String, String>> {
    Ok(BTreeMap::new())
}

/// `agent cancel` with child rows piped in.
pub fn cancel_children(shell: &Shell, _rows: PipelineData) -> Result<PipelineData> {
    Err(error("Children can't be cancelled yet", "here", shell.head, "Wait for them."))
}
