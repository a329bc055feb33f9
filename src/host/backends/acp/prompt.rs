//! One run's `session/prompt`: its updates, its cancellation, and a second one if a denial calls for it.

use std::pin::pin;
use std::time::Duration;

use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until, timeout, timeout_at};

use super::own_history::OwnHistory;
use super::permission::{Denial, Permissions};
use super::process::{AgentMessage, AgentProcess};
use super::protocol::requests::{CancelPrompt, PromptAnswer, SendPrompt, SteerPrompt};
use super::protocol::updates::PromptBlock;
use super::questions::Questions;
use super::report::RunReport;
use super::session;
use super::session::repeats_a_prompt;
use crate::abi::Event;
use crate::abi::extension::{Access, MODEL};
use crate::host::backends::Eventually;
use crate::host::fault::{Fault, Result};
use crate::host::run::Steering;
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
    questions: Questions<'a>,
    /// A message that the agent has been given, and whether it takes it.
    steered: Option<Eventually<'a, Option<Steering>>>,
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
            questions: Questions::new(process),
            steered: None,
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
        self.withdraw();
        self.report.turn.steering = None;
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
            if let Some(steered) = self.steered.take() {
                self.take_steered(timeout(CANCEL_GRACE, steered).await.ok().flatten());
            }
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
            let tickets = Vec::from_iter(self.permissions.tickets().chain(self.questions.tickets()));
            let (steering, steered) =
                (self.report.turn.steering.as_mut().filter(|_| self.steered.is_none()), self.steered.as_mut());
            tokio::select! {
                biased;
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    return Err(self.give_up().await);
                }
                ending = run.halted(), if deadline.is_none() => self.cancel(ending),
                (ticket, answer) = run.requests.answered(&tickets) => {
                    let has_message = answer.message.is_some();
                    let taken = self.questions.take_answer(self.report.turn, ticket, &answer);
                    let taken = taken.and(self.permissions.take_answer(&mut self.report, ticket, answer).await);
                    self.cancel_if_failed(taken);
                    // ACP's denial has no room for words, so they go in a prompt of their own.
                    if has_message && self.permissions.denial.as_ref().is_some_and(|denial| denial.message.is_some()) {
                        self.interrupt();
                    }
                }
                Some(steered) = async { Some(steered?.await) } => self.take_steered(steered),
                // Updates come before the answer that follows them.
                Some(message) = incoming.recv() => self.take(message, incoming).await,
                answer = &mut answer => return Ok(answer),
                // This comes last, so that the prompt has been sent.
                Some(steering) = async { steering?.recv().await } => self.steer(steering),
            }
        }
    }

    fn steer(&mut self, steering: Steering) {
        let (process, session_id) = (self.process, self.session);
        self.steered = Some(Box::pin(async move {
            // Without this, an agent whose turn has just ended would begin one that nobody follows.
            let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
            let answer = process
                .call(SteerPrompt { session_id, prompt: &[PromptBlock::Text { text: &steering.text }], meta })
                .await;
            answer.is_ok_and(|answer| answer.outcome == "injected").then_some(steering)
        }));
    }

    fn take_steered(&mut self, steered: Option<Steering>) {
        self.steered = None;
        if let Some(Steering { text, taken }) = steered {
            let stored = self.report.turn.hear(&text);
            self.cancel_if_failed(stored);
            let _ = taken.send(());
        }
    }

    async fn linger(&mut self, incoming: &mut mpsc::UnboundedReceiver<AgentMessage>) {
        let deadline = Instant::now() + MAX_LINGER;
        while Instant::now() < deadline
            && let Ok(Some(message)) = timeout(LINGER, incoming.recv()).await
        {
            match message {
                AgentMessage::Permission { request, .. } => self.process.permit(&request, None),
                AgentMessage::Form { request, .. } => self.process.fill_in(&request, "cancel", None),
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
                AgentMessage::Form { request, .. } if self.halt.is_some() => {
                    self.process.fill_in(&request, "cancel", None);
                    Ok(())
                }
                AgentMessage::Form { request, params } => {
                    let announced = self.report.calls.announce_waiting(self.report.turn);
                    self.questions.ask(self.report.turn, request, &params).and(announced)
                }
                _ if matches!(self.halt, Some((Ending::Failed(_), _))) => Ok(()),
                AgentMessage::Update(update, time) => {
                    let updated = self.report.update(update, time).await;
                    updated.and(self.permissions.drop_abandoned(&mut self.report, None).await)
                }
                AgentMessage::GaveUp(request) => {
                    self.questions.withdraw(self.report.turn, Some(&request));
                    self.permissions.drop_abandoned(&mut self.report, Some(&request)).await
                }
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
        let stored = report.turn.session();
        let before = state.billed.or_else(|| stored?.billed(self.session));
        // An agent gives 0 for a model that it has no price for.
        report.spent.cost =
            report.session_cost.zip(before).map(|(now, before)| now - before).filter(|cost| *cost > 0.0);
        state.billed = report.session_cost.or(before);
        if let Some((stored, total)) = stored.zip(report.session_cost) {
            stored.set_billed(self.session, total)?;
        }
        if report.spent.input_tokens.is_some() || report.spent.cost.is_some() {
            let agent = report.turn.definition.coding_preset().and_then(|preset| preset.coding());
            let own_name = |option: &str| agent.map_or(option, |agent| agent.model_in(option)).to_owned();
            let chosen = state.settings.find(MODEL).and_then(|model| model.value.as_str().map(own_name));
            report.spent.model = report.spent.model.take().or(chosen);
            report.turn.spend(&report.spent)?;
        }
        if let Some((used, size)) = report.context.filter(|_| report.turn.options.access == Access::Full) {
            report.turn.end_message()?;
            report.turn.record(&Event::Context { used, size })?;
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
        self.withdraw();
    }

    fn withdraw(&mut self) {
        self.permissions.withdraw(&self.report);
        self.questions.withdraw(self.report.turn, None);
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
