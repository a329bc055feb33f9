//! The answers to an agent's requests that the user has given ahead.

use std::sync::Arc;

use super::grants::GrantMemory;
use crate::app::Result;

/// How requests are answered. The default denies them all.
#[derive(Clone, Default)]
pub struct Approvals {
    pub tools: Vec<String>,
    pub all: bool,
    /// Ask about the others, if there is a terminal.
    pub ask: bool,
    /// Has its say before the user is asked.
    pub rule: Option<Arc<dyn ApprovalRule>>,
    pub memory: GrantMemory,
}

impl Approvals {
    pub fn allows(&self, tool: &str) -> bool {
        self.all || self.tools.iter().any(|allowed| allowed == tool)
    }

    pub fn denies_all(&self) -> bool {
        !self.all && !self.ask && self.tools.is_empty()
    }
}

/// A call, as a rule sees it.
pub struct RequestedCall<'a> {
    pub agent: &'a str,
    pub tool: &'a str,
    pub command: Option<String>,
    pub paths: &'a [String],
    pub cwd: &'a str,
}

/// The user's own rule.
pub trait ApprovalRule: Send + Sync {
    /// Whether the call is allowed, or `None` to ask.
    fn judge(&self, call: &RequestedCall) -> Result<Option<bool>>;
}
