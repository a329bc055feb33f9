//! Bridges for commands that do not yet make a typed request. It goes with its last user.
#![allow(dead_code, unused_imports)]

use nu_protocol::{Signature, Span};

use super::flags;
pub use super::flags::timeout_flag;
pub use super::input::{piped_text, to_nuon};
use crate::abi::Scope;
pub use crate::app::turn::{Approvals, explain};
use crate::app::{Result, turn};
use crate::history::{Agent, Tree};
use crate::plugin::shell::Shell;

impl Approvals {
    pub fn flags(signature: Signature) -> Signature {
        flags::approval_flags(signature)
    }
    pub fn from_flags(shell: &Shell) -> Result<Self> {
        flags::approvals(shell)
    }
}

pub fn working_directory(shell: &Shell, agent: &Agent) -> Result<String> {
    turn::working_directory(shell, agent, shell.args.given("cwd")?.as_ref())
}

pub struct Turn {
    pub agent: Agent,
    pub span: Span,
    pub scope: Scope,
    pub approvals: Approvals,
    pub inner: turn::Turn,
}

impl Turn {
    pub fn from_flags(shell: &Shell, tree: Tree, agent: Agent) -> Result<Self> {
        let inner = turn::Turn::new(shell, tree, agent.clone(), flags::turn_request(shell)?)?;
        Ok(Self { agent, span: shell.head, scope: inner.scope, approvals: Approvals::default(), inner })
    }
    pub fn send(&self, shell: &Shell, prompt: &str) -> Result<turn::Reply> {
        let (place, scope, approvals) = (self.span.into(), self.scope, self.approvals.clone());
        turn::Turn { place, scope, approvals, ..self.inner.clone() }.send(shell, prompt)
    }
}
