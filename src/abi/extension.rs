//! What the local host adds to v1. An agent announces it in its `meta.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The `nu_plugin_agent` field of an agent's `meta.json`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Announcement {
    pub extension: u32,
}

impl Announcement {
    pub fn from_meta(meta: &Value) -> Option<Self> {
        Self::deserialize(meta.get("nu_plugin_agent")?).ok()
    }
}

/// The `ext` field of a `send`. It holds secrets, so it has no `Debug` and is never stored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SendOptions {
    /// The host closes the connection after `start`, and the run goes on.
    pub detach: bool,
    /// A JSON Schema for the reply. Its root is an object.
    pub schema: Option<Value>,
    /// Tools that are allowed without asking, for a run that no client attends.
    pub approve: Vec<String>,
    pub approve_all: bool,
    /// The variables that the back end needs from the caller's shell.
    pub env: BTreeMap<String, String>,
}
