//! Where `app` reports to, and whom it asks. It draws nothing itself.

use std::path::Path;
use std::time::Duration;

use super::turn::Turn;
use crate::abi::{Approval, Event, Question, UserAnswer};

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

    /// Something else is about to be written.
    fn make_way(&mut self) {}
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

    fn interruption(&mut self) -> Option<Interruption> {
        None
    }

    /// A message that the user has entered for the agent.
    fn steering(&mut self) -> Option<String> {
        None
    }

    /// Lets go of the terminal for a command of the user's, and takes it again.
    fn stand_aside(&mut self, _is_aside: bool) {}

    /// Takes back such a message, which could not be sent.
    fn keep_unsent(&mut self, _message: &str) {}

    /// Waits for the user's answer for as long as `is_open` holds.
    fn approve(&mut self, _question: &ApprovalQuestion, _is_open: &mut dyn FnMut() -> bool) -> Consent {
        Consent::Unattended
    }

    /// The same, for a question of the agent's own.
    fn answer(&mut self, _asker: &Asker, _question: &Question, _is_open: &mut dyn FnMut() -> bool) -> Consent {
        Consent::Unattended
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// It ends the command, and with that a run that the command sent.
    CtrlC,
    /// It ends the run, whoever sent it.
    Escape,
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
    /// To a question.
    Answer(UserAnswer),
    Interrupt,
    /// There was nobody to ask.
    Unattended,
    /// It is left as it is, or the agent no longer waits.
    Unanswered,
}

impl Consent {
    pub fn answer(self) -> Option<UserAnswer> {
        match self {
            Self::Allow | Self::AllowAgain => Some(UserAnswer::allowing()),
            Self::Deny => Some(UserAnswer::default()),
            Self::DenyWith(message) => Some(UserAnswer { message: Some(message), ..UserAnswer::default() }),
            Self::Answer(answer) => Some(answer),
            Self::Unattended => Some(UserAnswer::of_nobody()),
            Self::Interrupt | Self::Unanswered => None,
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Asker<'a> {
    pub agent: &'a str,
    /// Which of many runs this is.
    pub about: Option<&'a str>,
    /// How long the user has had nothing to do.
    pub waited: Duration,
}

pub struct ApprovalQuestion<'a> {
    pub asker: Asker<'a>,
    pub approval: &'a Approval,
    /// Where the call would run.
    pub cwd: &'a str,
    /// Paths are shown from here.
    pub project: &'a Path,
    /// What `a` would allow, such as "this command".
    pub again: &'a str,
    /// For how long, such as "for this session".
    pub scope: &'a str,
    pub takes_message: bool,
}
