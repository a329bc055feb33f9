//! Deciding one request or question of an agent's.

use std::sync::Mutex;
use std::time::Instant;

use super::approvals::RequestedCall;
use super::grants::{Grant, Grants};
use super::request::Turn;
use crate::abi::{Approval, Asking};
use crate::app::Caller;
use crate::app::sink::{ApprovalQuestion, Asker, Consent, ReplySink};
use crate::text::one_line;

/// Sends that run side by side take turns, and one's grant may answer the next.
static ASKING: Mutex<()> = Mutex::new(());

pub struct OpenRequest<'a> {
    pub caller: &'a dyn Caller,
    pub turn: &'a Turn,
    pub asking: &'a Asking,
    pub asker: Asker<'a>,
}

impl OpenRequest<'_> {
    /// `is_awaited` says whether the agent still waits.
    pub fn decide(&self, sink: &mut dyn ReplySink, is_awaited: &mut dyn FnMut() -> bool) -> Consent {
        let is_in_time = || self.turn.deadline.is_none_or(|deadline| Instant::now() < deadline);
        let is_open = &mut || is_awaited() && self.caller.stop().is_none() && is_in_time();
        match self.asking {
            Asking::Approval(approval) => {
                self.standing_answer(approval, sink).unwrap_or_else(|| self.ask(approval, sink, is_open))
            }
            Asking::Call(_) if self.turn.lender.is_none() || !is_open() => Consent::Unanswered,
            Asking::Call(call) => {
                sink.stand_aside(true);
                let answer = self.turn.run_lent(self.caller, call);
                sink.stand_aside(false);
                answer.map_or(Consent::Interrupt, Consent::Answer)
            }
            Asking::Question(_) if !self.turn.approvals.ask => Consent::Deny,
            Asking::Question(question) => {
                let _turn = ASKING.lock();
                let consent = sink.answer(&self.asker, question, is_open);
                if consent == Consent::Unattended {
                    self.caller.warn(&format!(
                        "there is no terminal to ask on, so this went unanswered: {}",
                        one_line(&question.text, 200)
                    ));
                }
                consent
            }
        }
    }

    fn standing_answer(&self, approval: &Approval, sink: &mut dyn ReplySink) -> Option<Consent> {
        let approvals = &self.turn.approvals;
        if approvals.allows(&approval.name) {
            return Some(Consent::Allow);
        }
        if !approvals.ask {
            return Some(Consent::Deny);
        }
        match approvals.rule.as_ref()?.judge(&self.call(approval)) {
            Ok(verdict) => verdict.map(|is_allowed| if is_allowed { Consent::Allow } else { Consent::Deny }),
            Err(problem) => {
                sink.make_way();
                self.caller.warn(&format!("approve_if failed, and decides nothing: {}", problem.what));
                None
            }
        }
    }

    fn call<'a>(&'a self, approval: &'a Approval) -> RequestedCall<'a> {
        let Approval { name, args, command, paths, cwd, .. } = approval;
        // CortexFS sends only the tool's arguments.
        let from_args = || (cwd.is_none() && !args.is_empty()).then(|| args.join(" "));
        let (command, cwd) = (command.clone().or_else(from_args), cwd.as_deref().unwrap_or(&self.turn.cwd));
        RequestedCall { agent: &self.turn.agent.name, tool: name, command, paths, cwd }
    }

    fn ask(&self, approval: &Approval, sink: &mut dyn ReplySink, is_open: &mut dyn FnMut() -> bool) -> Consent {
        let _turn = ASKING.lock();
        let (grants, cwd, project) =
            (Grants::of(self.caller, self.turn), self.call(approval).cwd, &self.turn.project());
        let grant = Grant::like(approval, cwd, project);
        let question = ApprovalQuestion {
            asker: self.asker,
            approval,
            cwd,
            project,
            again: grant.description,
            scope: grants.scope,
            takes_message: self.turn.runtime.has_extension(),
        };
        let consent = match () {
            () if self.caller.stop().is_some() => Consent::Interrupt,
            () if grants.has(&grant) => Consent::Allow,
            () => sink.approve(&question, is_open),
        };
        if let (Consent::Unattended, tool) = (&consent, one_line(&approval.name, 64)) {
            self.caller.warn(&match self.turn.approvals.list {
                Some(_) => {
                    format!("denied `{tool}`, as --approve does not list it and there is no terminal to ask on.")
                }
                None => format!("denied `{tool}`, as there is no terminal to ask on. --approve [{tool}] allows it."),
            });
        }
        if consent == Consent::AllowAgain
            && let Err(problem) = grants.add(&grant)
        {
            self.caller.warn(&format!("the next send will ask again, as this can't be stored: {problem}"));
        }
        consent
    }
}
