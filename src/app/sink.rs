//! Where `app` reports to, and whom it asks. It draws nothing itself.

use std::path::Path;

use super::turn::Turn;
use crate::abi::{Approval, Event};

pub trait Sink {
    /// Something worth saying that is no failure.
    fn warn(&self, message: &str);

    /// A quiet line before the prompt.
    fn hint(&self, _message: &str) {}

    fn progress(&self) -> Box<dyn Progress> {
        Box::new(Unattended)
    }

    /// For a reply whose text goes elsewhere.
    fn reply_sink(&self, _turn: &Turn) -> Box<dyn ReplySink + Send> {
        Box::new(Unattended)
    }
}

/// It ends when it is dropped.
pub trait Progress: Send {
    /// `detail` follows the count.
    fn show(&mut self, _finished: usize, _total: usize, _detail: &str) {}
}

/// Takes a reply as it comes, and answers for the user.
pub trait ReplySink {
    fn event(&mut self, _event: &Event) {}

    /// Text that is new to the answer.
    fn text(&mut self, _text: &str) {}

    fn shows_text(&self) -> bool {
        false
    }

    fn new_session(&mut self, _name: &str) {}

    /// Called while the reply is waited for.
    fn tick(&mut self) {}

    /// Something else is about to be written.
    fn make_way(&mut self) {}

    /// Whether the user wants the run ended.
    fn is_interrupted(&mut self) -> bool {
        false
    }

    /// Waits for the user's answer for as long as `is_open` holds.
    fn approve(&mut self, _question: &ApprovalQuestion, _is_open: &mut dyn FnMut() -> bool) -> Consent {
        Consent::Unattended
    }
}

/// Shows nothing, and has nobody to ask.
pub struct Unattended;

impl Progress for Unattended {}

impl ReplySink for Unattended {}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Consent {
    Allow,
    /// Allow this call, and its like for the rest of the session.
    AllowAgain,
    Deny,
    /// Deny, and tell the agent this.
    DenyWith(String),
    Interrupt,
    /// There was nobody to ask.
    Unattended,
    /// The agent stopped waiting.
    Expired,
}

pub struct ApprovalQuestion<'a> {
    pub agent: &'a str,
    pub approval: &'a Approval,
    /// Where the call would run.
    pub cwd: &'a str,
    /// Paths are shown from here.
    pub project: &'a Path,
    /// What `a` would allow, such as "this command".
    pub again: &'a str,
    pub takes_message: bool,
}
