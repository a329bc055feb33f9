//! Answers one request to use a tool.

use std::path::Path;
use std::sync::Mutex;
use std::time::Instant;

use super::approvals::RequestedCall;
use super::grants::{Grant, Grants};
use super::request::Turn;
use crate::abi::{Approval, Decision, Scope};
use crate::app::Caller;
use crate::app::sink::{ApprovalQuestion, Consent, ReplySink};
use crate::client::Exchange;
use crate::text::one_line;

pub struct OpenApproval<'a> {
    pub caller: &'a dyn Caller,
    pub turn: &'a Turn,
    pub project: &'a Path,
    pub approval: &'a Approval,
}

impl OpenApproval<'_> {
    /// Decides, and tells the agent.
    pub fn settle(&self, exchange: &mut Exchange, sink: &mut dyn ReplySink) -> Consent {
        let consent = self.standing_answer().unwrap_or_else(|| self.answer_of_user(exchange, sink));
        match &consent {
            Consent::Allow | Consent::AllowAgain => exchange.approve(self.approval, Decision::AllowOnce, None, false),
            Consent::Deny | Consent::Interrupt => exchange.approve(self.approval, Decision::Deny, None, false),
            Consent::DenyWith(message) => exchange.approve(self.approval, Decision::Deny, Some(message.clone()), false),
            Consent::Unattended => {
                exchange.approve(self.approval, Decision::Deny, None, self.turn.runtime.has_extension())
            }
            Consent::Expired => {}
        }
        consent
    }

    fn standing_answer(&self) -> Option<Consent> {
        let approvals = &self.turn.approvals;
        if approvals.allows(&self.approval.name) {
            return Some(Consent::Allow);
        }
        if !approvals.ask {
            return Some(Consent::Deny);
        }
        match approvals.rule.as_ref()?.judge(&self.call()) {
            Ok(verdict) => verdict.map(|is_allowed| if is_allowed { Consent::Allow } else { Consent::Deny }),
            Err(problem) => {
                self.caller.warn(&format!("approve_if failed, and decides nothing: {}", problem.what));
                None
            }
        }
    }

    fn call(&self) -> RequestedCall<'_> {
        let Approval { name, args, command, paths, cwd, .. } = self.approval;
        // CortexFS sends only the tool's arguments.
        let from_args = || (cwd.is_none() && !args.is_empty()).then(|| args.join(" "));
        RequestedCall {
            agent: &self.turn.agent.name,
            tool: name,
            command: command.clone().or_else(from_args),
            paths,
            cwd: self.cwd(),
        }
    }

    fn cwd(&self) -> &str {
        self.approval.cwd.as_deref().unwrap_or(&self.turn.cwd)
    }

    fn answer_of_user(&self, exchange: &mut Exchange, sink: &mut dyn ReplySink) -> Consent {
        // Sends that run side by side take turns, and one's grant may answer the next.
        static ASKING: Mutex<()> = Mutex::new(());
        let _turn = ASKING.lock();
        let is_stored = self.turn.scope != Scope::Temp;
        let grants = Grants::of(self.caller, &self.turn.approvals.memory, &self.turn.stored_session(), is_stored);
        let grant = Grant::like(self.approval, self.cwd(), self.project);
        let consent = match () {
            () if self.caller.stop().is_some() => Consent::Interrupt,
            () if grants.has(&grant) => Consent::Allow,
            () => self.ask(&grant, exchange, sink),
        };
        if let (Consent::Unattended, tool) = (&consent, one_line(&self.approval.name, 64)) {
            self.caller
                .warn(&format!("denied `{tool}`, as there is no terminal to ask on. --approve [{tool}] allows it."));
        }
        if consent == Consent::AllowAgain
            && let Err(problem) = grants.add(&grant)
        {
            self.caller.warn(&format!("the next send will ask again, as this can't be stored: {problem}"));
        }
        consent
    }

    fn ask(&self, grant: &Grant, exchange: &mut Exchange, sink: &mut dyn ReplySink) -> Consent {
        let question = ApprovalQuestion {
            agent: &self.turn.agent.name,
            approval: self.approval,
            cwd: self.cwd(),
            project: self.project,
            again: grant.description,
            takes_message: self.turn.runtime.has_extension(),
        };
        sink.make_way();
        sink.approve(&question, &mut || {
            exchange.awaits(self.approval)
                && self.caller.stop().is_none()
                && self.turn.deadline.is_none_or(|deadline| Instant::now() < deadline)
        })
    }
}
