//! Answers an agent's requests to use a tool.

use std::sync::Mutex;

use crate::abi::{Approval, Decision};
use crate::app::Caller;
use crate::client::Exchange;
use crate::text::one_line;
use crate::ui::{self, Consent, Keyboard, approval};

/// How requests are answered. The default denies them all.
#[derive(Clone, Default)]
pub struct Approvals {
    pub tools: Vec<String>,
    pub all: bool,
    /// Ask about the others, if there is a terminal.
    pub ask: bool,
}

impl Approvals {
    /// The answer that was given ahead, if one was.
    fn standing_answer(&self, approval: &Approval) -> Option<Consent> {
        if self.all || self.tools.contains(&approval.name) {
            Some(Consent::Allow)
        } else if self.ask {
            None
        } else {
            Some(Consent::Deny)
        }
    }
}

/// One request, and what it takes to answer it.
pub struct OpenApproval<'a> {
    pub caller: &'a dyn Caller,
    pub agent: &'a str,
    pub exchange: &'a mut Exchange,
    pub approval: Approval,
}

impl OpenApproval<'_> {
    /// Decides, and tells the agent. With no `keyboard`, the terminal is taken for the question alone.
    pub fn settle(mut self, approvals: &Approvals, keyboard: Option<&mut Keyboard>) -> Consent {
        let consent = match (approvals.standing_answer(&self.approval), keyboard) {
            (Some(consent), _) => consent,
            (None, Some(keyboard)) => self.ask(keyboard),
            (None, None) => self.take_the_terminal_and_ask(),
        };
        match consent {
            Consent::Allow => self.exchange.approve(&self.approval, Decision::AllowOnce),
            Consent::Deny | Consent::Interrupt => self.exchange.approve(&self.approval, Decision::Deny),
            Consent::Expired => {}
        }
        consent
    }

    fn take_the_terminal_and_ask(&mut self) -> Consent {
        // Sends that run side by side take turns.
        static ASKING: Mutex<()> = Mutex::new(());
        let _turn = ASKING.lock();
        if self.caller.stop().is_some() {
            return Consent::Interrupt;
        }
        let Some(mut keyboard) = self.caller.keyboard() else {
            let tool = one_line(&self.approval.name, 64);
            ui::warn(&format!("denied `{tool}`, as there is no terminal to ask on. --approve [{tool}] allows it."));
            return Consent::Deny;
        };
        let consent = self.ask(&mut keyboard);
        drop(keyboard);
        if consent == Consent::Interrupt {
            self.caller.interrupt();
        }
        consent
    }

    fn ask(&mut self, keyboard: &mut Keyboard) -> Consent {
        let is_open = || self.exchange.awaits(&self.approval) && self.caller.stop().is_none();
        approval::ask(keyboard, self.agent, &self.approval, self.caller.colour(), is_open)
    }
}
