//! One run's `session/prompt`: its updates, its cancellation, and a second one if a denial calls for it.

use std::pin::pin;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::own_history::OwnHistory;
use super::permission::{Denial, Permissions};
use super::process::{AgentMessage, AgentProcess};
use super::protocol::requests::{CancelPrompt, PromptAnswer, SendPrompt};
use super::protocol::updates::PromptBlock;
use super::report::RunReport;
use super::session;
use super::session::repeats_a_prompt;
use crate::abi::extension::{Access, MODEL};
use crate::host::fault::{Fault, Result};
use crate::host::store::{CANCELLED, Ending};
use crate::host::turn::HostTurn;
use crate::text::one_line;

/// How long an agent has to obey a cancel before its process is stopped.
const CANCEL_GRACE: Duration = Duration::from_secs(3);
/// Some agents answer a prompt before they have sent its last updates. The run ends after this much silence.
const LINGER: Duration = Duration::from_millis(80);
const MAX_LINGER: Duration = Duration::from_secs(2);
/// A call's arguments may follow the request to allow it.
const ARGUMENTS_WAIT: Duration = Duration::from_millis(100);
const WITHOUT_TOOLS: &str = "No tool may be used now. Answer the last request from what you already know.";

pub struct PromptExchange<'a> {
    process: &'a AgentProcess,
    session: &'a str,
    report: RunReport<'a>,
    permissions: Permissions<'a>,
    /// How the run ends, once the agent has been told to cancel, and how long it has.
    halt: Option<(Ending, Instant)>,
    has_cancelled: bool,
}

impl<'a> PromptExchange<'a> {
    pub fn new(
        process: &'a AgentProcess,
        session: &'a str,
        turn: &'a mut HostTurn,
        history: Option<OwnHistory>,
    ) -> Self {
        Self {
            process,
            session,
            report: RunReport::new(turn, history),
            permissions: Permissions::new(process),
            halt: None,
            has_cancelled: false,
        }
    }

    /// `preface` is what the agent has to know before it reads the prompt.
    pub async fn run(mut self, preface: &str) -> Result<Ending> {
        self.report.write_pack()?;
        let mut incoming = self.process.listen(self.session);
        let ending = self.converse(preface, &mut incoming).await.unwrap_or_else(Ending::Failed);
        drop(incoming);
        self.process.open_cancels.update(|count| count - usize::from(self.has_cancelled));
        self.process.session(self.session).unsettle();
        self.permissions.withdraw();
        let closed = self.report.calls.close(self.report.turn, &ending).and(self.record_session());
        match ending {
            Ending::Failed(fault) if fault.code != CANCELLED => Err(fault),
            ending => closed.map(|()| ending),
        }
    }

    async fn converse(
        &mut self,
        preface: &str,
        incoming: &mut mpsc::UnboundedReceiver<AgentMessage>,
    ) -> Result<Ending> {
        let mut text = format!("{preface}{}", self.report.turn.input());
        if !preface.is_empty() {
            self.process.session(self.session).prefaced = one_line(&text, session::COMPARED);
        }
        let mut images = std::mem::take(&mut self.report.turn.options.images);
        loop {
            let pictures =
                images.iter().map(|image| PromptBlock::Image { data: &image.base64, mime_type: &image.mime_type });
            let prompt: Vec<_> = std::iter::once(PromptBlock::Text { text: &text }).chain(pictures).collect();
            let answer = self.follow(&prompt, incoming).await?;
            self.linger(incoming).await;
            let stop_reason = self.report.conclude(answer).await;
            if let Some((ending, _)) = self.halt.take() {
                return Ok(ending);
            }
            // Codex can refuse a call only by ending its turn.
            let was_cancelled = stop_reason.as_ref().is_ok_and(|reason| reason.as_deref() == Some("cancelled"));
            // Some agents end their turn at a refused tool, with or without a word.
            let turn = &self.report.turn;
            let has_ended = was_cancelled
                || stop_reason.as_ref().is_ok_and(|reason| matches!(reason.as_deref(), None | Some("end_turn")));
            let needs_answer =
                turn.options.access != Access::Full && has_ended && turn.answer.unstored().trim().is_empty();
            text = match self.permissions.denial.take() {
                Some(Denial { call, message: Some(message), .. }) => {
                    self.report.turn.notice(&format!("The agent was told: {message}"))?;
                    format!("I did not allow `{call}`: {message}")
                }
                denial if needs_answer && (denial.is_some() || !was_cancelled) && text != WITHOUT_TOOLS => {
                    WITHOUT_TOOLS.to_owned()
                }
                _ if needs_answer && self.report.turn.answer.text.trim().is_empty() => {
                    return Err(Fault::new("EIO", "the agent gave no answer, though it was asked twice")
                        .help("Try again, or ask another agent."));
                }
                Some(Denial { call, reason, .. }) if was_cancelled => {
                    let fault = Fault::new(
                        CANCELLED,
                        format!("the agent ended its turn because `{call}` was denied: {reason}"),
                    );
                    return Ok(Ending::Failed(fault.help("Send another prompt to say what it should do instead.")));
                }
                _ => return self.ending_for(stop_reason?.as_deref()),
            };
            images.clear();
            self.report.turn.end_message()?;
        }
    }

    async fn follow(
        &mut self,
        prompt: &[PromptBlock<'_>],
        incoming: &mut mpsc::UnboundedReceiver<AgentMessage>,
    ) -> Result<Result<PromptAnswer>> {
        let (run, process) = (self.report.turn.run.clone(), self.process);
        let mut answer = pin!(process.call(SendPrompt { session_id: self.session, prompt }));
        loop {
            let deadline = self.halt.as_ref().map(|(_, deadline)| *deadline);
            tokio::select! {
                biased;
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    return Err(self.give_up().await);
                }
                ending = run.halted(), if deadline.is_none() => self.cancel(ending),
                answer = self.permissions.next_answer() => {
                    let has_message = answer.as_ref().is_some_and(|answer| answer.message.is_some());
                    let taken = self.permissions.take_answer(&mut self.report, answer).await;
                    self.cancel_if_failed(taken);
                    // ACP's denial has no room for words, so they go in a prompt of their own.
                    if has_message && self.permissions.denial.as_ref().is_some_and(|denial| denial.message.is_some()) {
                        self.interrupt();
                    }
                }
                // Updates come before the answer that follows them.
                Some(message) = incoming.recv() => self.take(message, incoming).await,
                answer = &mut answer => return Ok(answer),
            }
        }
    }

    async fn linger(&mut self, incoming: &mut mpsc::UnboundedReceiver<AgentMessage>) {
        let deadline = Instant::now() + MAX_LINGER;
        while Instant::now() < deadline
            && let Ok(Some(message)) = timeout(LINGER, incoming.recv()).await
        {
            match message {
                AgentMessage::Permission { request, .. } => self.process.permit(&request, None),
                update => self.take(update, incoming).await,
            }
        }
    }

    async fn take(&mut self, message: AgentMessage, incoming: &mut mpsc::UnboundedReceiver<AgentMessage>) {
        let (mut requests, mut next, deadline) = (Vec::new(), Some(message), Instant::now() + ARGUMENTS_WAIT);
        while let Some(message) = next.take() {
            let handled = match message {
                AgentMessage::Permission { request, params } => {
                    requests.push(Permissions::receive(&mut self.report, request, *params));
                    Ok(())
                }
                _ if matches!(self.halt, Some((Ending::Failed(_), _))) => Ok(()),
                AgentMessage::Update(update, time) => self.report.update(update, time).await,
                AgentMessage::Lost(what) => self.report.lose(what),
            };
            self.cancel_if_failed(handled);
            if requests.iter().any(|request| !self.report.calls.call(request.call).call.is_described()) {
                next = timeout_at(deadline, incoming.recv()).await.ok().flatten();
            }
        }
        for request in requests {
            let asked = self.permissions.ask(&mut self.report, request, self.halt.is_some()).await;
            self.cancel_if_failed(asked);
        }
    }

    /// What can't be recorded must not go on unseen.
    fn cancel_if_failed(&mut self, handled: Result<()>) {
        if let Err(fault) = handled {
            self.cancel(Ending::Failed(fault));
        }
    }

    fn ending_for(&self, stop_reason: Option<&str>) -> Result<Ending> {
        Err(match stop_reason {
            None | Some("end_turn") => return Ok(Ending::Ok),
            Some("cancelled") => return Ok(Ending::Cancelled),
            Some("refusal") => Fault::new("EACCES", "the agent refused the prompt").help("Reword it."),
            Some("error") => {
                Fault::new("EIO", "the agent stopped with an error, and gave no reason").help("Try again.")
            }
            Some("max_tokens") => self.report.turn.cut_short("at the model's token limit"),
            Some("max_turn_requests") => self.report.turn.cut_short("at the agent's limit of steps"),
            Some(other) => self.report.turn.cut_short(&format!("for the reason `{}`", one_line(other, 60))),
        })
    }

    /// Stores what the run cost, and what the agent now calls the session.
    fn record_session(&mut self) -> Result<()> {
        let (mut state, report) = (self.process.session(self.session), &mut self.report);
        report.spent.cost =
            report.session_cost.zip(state.billed).map(|(now, before)| now - before).filter(|cost| *cost >= 0.0);
        state.billed = report.session_cost.or(state.billed);
        if report.spent.input_tokens.is_some() || report.spent.cost.is_some() {
            let chosen = state.settings.find(MODEL).and_then(|model| model.value.as_str().map(str::to_owned));
            report.spent.model = report.spent.model.take().or(chosen);
            report.turn.spend(&report.spent)?;
        }
        match (state.title.take(), report.turn.session()) {
            (Some(title), Some(session)) if !repeats_a_prompt(&title, session, &state.prefaced) => {
                session.set_title(&one_line(&title, 200))
            }
            _ => Ok(()),
        }
    }

    fn interrupt(&mut self) {
        self.process.notify(CancelPrompt { session_id: self.session });
        self.permissions.withdraw();
    }

    fn cancel(&mut self, ending: Ending) {
        if self.halt.is_none() {
            self.halt = Some((ending, Instant::now() + CANCEL_GRACE));
            if !std::mem::replace(&mut self.has_cancelled, true) {
                self.process.open_cancels.update(|count| count + 1);
            }
            self.interrupt();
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
}
