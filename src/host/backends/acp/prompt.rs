//! One `session/prompt`: its updates, its permission requests and its cancellation.

use std::collections::VecDeque;
use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep_until};

use super::process::{AgentMessage, AgentProcess};
use super::protocol::content::PromptBlock;
use super::protocol::requests::{CancelPrompt, PromptAnswer, SendPrompt, StopReason};
use super::protocol::updates::{PermissionKind, PermissionOption, PermissionParams};
use super::report::CallLedger;
use crate::abi::Decision;
use crate::host::fault::{Fault, Result};
use crate::host::store::Ending;
use crate::host::turn::HostTurn;

/// How long an agent has to obey a cancel before its process is stopped.
const CANCEL_GRACE: Duration = Duration::from_secs(3);

struct PromptExchange<'a> {
    process: &'a AgentProcess,
    session: &'a str,
    report: CallLedger<'a>,
    /// Permission requests with no answer yet. The user was asked in this order.
    questions: VecDeque<OpenPermission>,
    /// How the run ends, once the agent has been told to cancel, and how long it has.
    halt: Option<(Ending, Instant)>,
}

struct OpenPermission {
    request: Value,
    options: Vec<PermissionOption>,
    call: usize,
    name: String,
    decision: oneshot::Receiver<Decision>,
}

pub async fn run<'a>(process: &'a AgentProcess, session: &'a str, turn: &'a mut HostTurn) -> Result<Ending> {
    let mut prompt =
        PromptExchange { process, session, report: CallLedger::new(turn), questions: VecDeque::new(), halt: None };
    prompt.report.write_pack()?;
    let mut incoming = process.listen(session);
    let ending = prompt.follow(&mut incoming).await.unwrap_or_else(Ending::Failed);
    prompt.withdraw_questions();
    let closed = prompt.report.close(&ending);
    match ending {
        Ending::Failed(fault) => Err(fault),
        ending => closed.map(|()| ending),
    }
}

impl PromptExchange<'_> {
    async fn follow(&mut self, incoming: &mut mpsc::UnboundedReceiver<AgentMessage>) -> Result<Ending> {
        let (run, process) = (self.report.turn.run.clone(), self.process);
        let prompt = [PromptBlock::Text { text: &run.opening.input }];
        let mut answer = pin!(process.call(SendPrompt { session_id: self.session, prompt: &prompt }));
        loop {
            let deadline = self.halt.as_ref().map(|(_, deadline)| *deadline);
            let handled = tokio::select! {
                biased;
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    return Err(self.give_up().await);
                }
                ending = run.halted(), if deadline.is_none() => {
                    self.cancel(ending);
                    Ok(())
                }
                decision = next_decision(&mut self.questions) => self.take_decision(decision),
                // Updates come before the answer that follows them.
                Some(message) = incoming.recv() => match message {
                    AgentMessage::Update(_) if matches!(self.halt, Some((Ending::Failed(_), _))) => Ok(()),
                    AgentMessage::Update(update) => self.report.update(update),
                    AgentMessage::Permission { request, params } => self.ask(request, *params),
                },
                answer = &mut answer => return self.conclude(answer),
            };
            // What can't be recorded must not go on unseen.
            if let Err(fault) = handled {
                self.cancel(Ending::Failed(fault));
            }
        }
    }

    fn conclude(&mut self, answer: Result<PromptAnswer>) -> Result<Ending> {
        if let (Ok(answer), None) = (&answer, self.report.turn.tokens) {
            self.report.usage(&answer.usage)?;
        }
        if let Some((ending, _)) = self.halt.take() {
            return Ok(ending);
        }
        match answer?.stop_reason {
            StopReason::Cancelled => return Ok(Ending::Cancelled),
            StopReason::Refusal => return Err(Fault::new("EACCES", "the agent refused the prompt").help("Reword it.")),
            StopReason::MaxTokens => self.report.turn.notice("The reply was cut short at the model's token limit.")?,
            StopReason::MaxTurnRequests => self.report.turn.notice("The agent stopped at its limit of steps.")?,
            StopReason::EndTurn => {}
        }
        Ok(Ending::Ok)
    }

    fn cancel(&mut self, ending: Ending) {
        if self.halt.is_none() {
            self.halt = Some((ending, Instant::now() + CANCEL_GRACE));
            self.process.notify(CancelPrompt { session_id: self.session });
            self.withdraw_questions();
        }
    }

    async fn give_up(&mut self) -> Fault {
        self.process.stop();
        self.process.dead().await;
        match self.halt.take() {
            Some((Ending::Failed(fault), _)) => fault,
            _ => self.process.fault("ignored the cancel, and was stopped").help("The next send starts it again."),
        }
    }

    fn withdraw_questions(&mut self) {
        self.questions.drain(..).for_each(|question| self.process.permit(&question.request, None));
    }

    fn ask(&mut self, request: Value, params: PermissionParams) -> Result<()> {
        let call = self.report.track(params.tool_call, true);
        let name = self.report.announce(call).inspect_err(|_| self.process.permit(&request, None))?;
        let (tracked, turn) = (self.report.call(call), &*self.report.turn);
        if self.halt.is_some() {
            self.process.permit(&request, None);
            return Ok(());
        }
        let options = params.options;
        if turn.options.approve_all || turn.options.approve.contains(&name) {
            return self.decide(&request, &options, call, &name, Ok("it was approved ahead"));
        }
        let mut frame =
            json!({"type": "approval_request", "id": tracked.id, "name": name, "args": tracked.call.subject()});
        if let Some(diff) = tracked.call.diff() {
            frame["diff"] = diff.into();
        }
        let decision = turn.run.ask(&tracked.id, frame);
        self.questions.push_back(OpenPermission { request, options, call, name, decision });
        Ok(())
    }

    fn take_decision(&mut self, decision: Option<Decision>) -> Result<()> {
        let Some(OpenPermission { request, options, call, name, .. }) = self.questions.pop_front() else {
            return Ok(());
        };
        let verdict = match decision {
            Some(Decision::AllowOnce) => Ok("the user allowed it"),
            Some(Decision::Deny) => Err("the user did not allow it"),
            None => Err("nobody was there to approve it"),
        };
        self.decide(&request, &options, call, &name, verdict)
    }

    /// Records a verdict with its reason, and then passes it on.
    fn decide(
        &mut self,
        request: &Value,
        options: &[PermissionOption],
        call: usize,
        name: &str,
        verdict: Result<&str, &str>,
    ) -> Result<()> {
        let option = |kind| Some(&options.iter().find(|option| option.kind == Some(kind))?.option_id);
        // The "always" options would change the agent's own settings, which the user did not ask for.
        let verdict = verdict.and_then(|reason| {
            option(PermissionKind::AllowOnce).map(|_| reason).ok_or("it can't be allowed just once")
        });
        let (decision, kind, reason) = match verdict {
            Ok(reason) => (Decision::AllowOnce, PermissionKind::AllowOnce, reason),
            Err(reason) => (Decision::Deny, PermissionKind::RejectOnce, reason),
        };
        let id = &self.report.call(call).id;
        let result = json!({"type": "approval_result", "id": id, "name": name, "decision": decision, "reason": reason});
        self.report.turn.record(result).inspect_err(|_| self.process.permit(request, None))?;
        self.process.permit(request, option(kind));
        if decision == Decision::AllowOnce {
            return Ok(());
        }
        let denial = format!("Denied: {reason}.");
        self.report.finish_call(call, Ending::Failed(Fault::new("EACCES", &denial)), &denial)
    }
}

/// The answer to the oldest open question, or None if its client has left.
async fn next_decision(questions: &mut VecDeque<OpenPermission>) -> Option<Decision> {
    match questions.front_mut() {
        Some(question) => (&mut question.decision).await.ok(),
        None => pending().await,
    }
}
