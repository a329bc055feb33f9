use std::sync::Arc;
use std::time::{Duration, Instant};

use super::approvals::OpenApproval;
use super::explain::{explain, likely_eio};
use super::request::Turn;
use crate::abi::{Approval, Content, Event, Message, Request, Scope};
use crate::app::sink::{Consent, ReplySink};
use crate::app::{Caller, Error, Result};
use crate::client::{AnswerText, ClientError, Exchange, Frame, Step};
use crate::debug_log;
use crate::host::Fault;

/// How often a wait looks for Ctrl-C and turns the spinner.
pub const TICK: Duration = Duration::from_millis(40);
/// A run that ends this soon after it is abandoned is left to end, and keeps its answer.
const GRACE: Duration = Duration::from_millis(150);
/// How long after a run's time limit the local host may take to end it.
const HOST_GRACE: Duration = Duration::from_secs(15);
/// How much of a partial answer an error quotes, in bytes.
const QUOTED_TAIL: usize = 2000;

/// A reply on its way. It answers approvals, and ends the run if it is interrupted or dropped.
pub struct Reply {
    caller: Arc<dyn Caller>,
    turn: Turn,
    request: Request,
    /// `None` once the stream is finished.
    exchange: Option<Exchange>,
    /// Answered before anything more is read, once the caller has shown what led up to it.
    open_approval: Option<Box<Approval>>,
    answer: AnswerText,
    /// How many bytes of the answer were given out or shown.
    given: usize,
    starts_session: bool,
    /// The tools that were denied for want of anybody to ask.
    unanswered: Vec<String>,
}

impl Reply {
    pub(super) fn start(caller: &dyn Caller, turn: &Turn, request: Request) -> Result<Self> {
        let is_stored_send = matches!(request, Request::Send(_)) && turn.scope != Scope::Temp;
        let starts_session = is_stored_send && turn.names_new_session && !turn.has_history();
        // The local host logs its own side, and a request to it holds the shell's variables.
        if !turn.runtime.has_extension() {
            let is_on = caller.env_string(debug_log::VARIABLE)?.is_some();
            debug_log::follow(&if is_on { caller.exported_env()? } else { Default::default() }, []);
            debug_log::record(
                "→",
                &turn.agent.name,
                &is_on.then(|| request.encode().ok()).flatten().unwrap_or_default(),
            );
        }
        let exchange = Exchange::start(&turn.agent.socket, &request, turn.idle_limit)
            .map_err(|problem| explain(problem, &turn.agent, turn.place))?;
        Ok(Self {
            caller: caller.share(),
            turn: turn.clone(),
            request,
            exchange: Some(exchange),
            open_approval: None,
            answer: AnswerText::default(),
            given: 0,

            unanswered: Vec::new(),
            starts_session,
        })
    }

    /// The answer so far. After an error, it is the partial text.
    pub fn text(&self) -> &str {
        self.answer.text()
    }

    /// The part of the answer that has been neither taken nor shown.
    pub fn take_text(&mut self) -> &str {
        let from = std::mem::replace(&mut self.given, self.answer.text().len());
        &self.answer.text()[from..]
    }

    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    pub fn read_into(&mut self, sink: &mut dyn ReplySink) -> Result<()> {
        while !matches!(self.step(TICK, sink)?, Step::End) {}
        Ok(())
    }

    /// Reads the whole reply, for its text.
    pub fn collect(&mut self) -> Result<&str> {
        self.read_into(&mut *self.caller.reply_sink(&self.turn))?;
        Ok(self.text())
    }

    /// Disconnects without cancelling.
    pub(super) fn leave_running(mut self) {
        self.exchange = None;
    }

    pub fn next_frame(&mut self, sink: &mut dyn ReplySink) -> Result<Option<Frame>> {
        loop {
            match self.step(TICK, sink)? {
                Step::Frame(frame) => return Ok(Some(frame)),
                Step::Idle => {}
                Step::End => return Ok(None),
            }
        }
    }

    /// Whether the next step may ask the user something.
    pub fn has_open_approval(&self) -> bool {
        self.open_approval.is_some()
    }

    /// Waits up to `wait` for the next step, and shows it.
    pub fn step(&mut self, wait: Duration, sink: &mut dyn ReplySink) -> Result<Step> {
        let step = self.read(wait, sink);
        match &step {
            Ok(Step::Frame(frame)) => {
                if !self.turn.runtime.has_extension() {
                    debug_log::record("←", &self.turn.agent.name, frame.line.as_bytes());
                }
                self.take_in(&frame.event, sink);
            }
            Ok(Step::Idle) => {}
            Ok(Step::End) | Err(_) => {
                sink.make_way();
                return step;
            }
        }
        if !self.has_open_approval() {
            sink.tick();
        }
        step
    }

    fn read(&mut self, wait: Duration, sink: &mut dyn ReplySink) -> Result<Step> {
        let Some(exchange) = &mut self.exchange else { return Ok(Step::End) };
        let mut is_interrupted = self.caller.stop().is_some() || sink.is_interrupted();
        if !is_interrupted && let Some(approval) = self.open_approval.take() {
            let open = OpenApproval {
                caller: &*self.caller,
                turn: &self.turn,
                project: &self.turn.project(),
                approval: &approval,
            };
            let consent = open.settle(exchange, sink);
            is_interrupted = consent == Consent::Interrupt;
            if consent == Consent::Unattended && !self.unanswered.contains(&approval.name) {
                self.unanswered.push(approval.name);
            }
        }
        if is_interrupted {
            let outcome = if matches!(self.request, Request::Send(_)) {
                "The run was ended."
            } else {
                "The run was left as it is."
            };
            return Err(Error::interrupted(self.abandon().as_deref().unwrap_or(outcome)));
        }
        // The local host sees to these two by itself, and stores them.
        let is_own_task = !self.turn.runtime.has_extension();
        let patience = if is_own_task { Duration::ZERO } else { HOST_GRACE };
        let mut step = match self.turn.deadline.is_some_and(|deadline| Instant::now() > deadline + patience) {
            true => Err(refusal(Fault::out_of_time())),
            false => exchange.next(wait),
        };
        if matches!(step, Ok(Step::End)) {
            self.exchange = None;
            if is_own_task && !self.unanswered.is_empty() && self.turn.approvals.list.is_none() {
                step = Err(refusal(Fault::unanswered(&Vec::from_iter(self.unanswered.iter().map(String::as_str)))));
            }
        }
        step.map_err(|problem| self.fail(problem, sink.shows_text()))
    }

    fn take_in(&mut self, event: &Event, sink: &mut dyn ReplySink) {
        match (&self.request, event) {
            // A replay holds many answers, and its requests were answered long ago or are another client's to answer.
            (Request::Resume { .. }, _) => {}
            (_, Event::ApprovalRequest(approval)) => self.open_approval = Some(approval.clone()),
            // A run that has ended is stored as whole messages, without the breaks that were sent between them.
            (Request::Watch { .. }, Event::Message(message))
                if message.role() == "assistant" && !self.text().is_empty() =>
            {
                self.answer.push(&Event::Message(
                    Message::new("assistant", Content::of(&format!("\n\n{}", message.text()))).into(),
                ));
            }
            (_, Event::Retract { bytes }) => {
                if std::mem::take(&mut self.given) > 0 && !sink.shows_text() {
                    self.caller.warn("the text so far was the model's reasoning, and its answer follows. `agent latest` has the answer alone.");
                }
                self.answer.retract(*bytes);
            }
            (_, Event::Start { .. }) if std::mem::take(&mut self.starts_session) => {
                sink.new_session(&self.turn.session)
            }
            _ => _ = self.answer.push(event),
        }
        if sink.shows_text() {
            sink.text(self.take_text());
        }
        sink.event(event);
    }

    fn fail(&mut self, problem: ClientError, was_shown: bool) -> Error {
        let warning = self.abandon();
        let is_bare_eio =
            matches!(&problem, ClientError::Refused { code, message, .. } if code == "EIO" && message == code);
        let likely = likely_eio(&self.request, self.turn.runtime, self.turn.place).filter(|_| is_bare_eio);
        let error = likely.unwrap_or_else(|| explain(problem, &self.turn.agent, self.turn.place));
        let is_unseen = !self.text().is_empty() && !was_shown;
        let partial = is_unseen.then(|| format!("The answer so far:\n{}", tail(self.text())));
        let next_step: Vec<String> = [Some(error.next_step.clone()), warning, partial].into_iter().flatten().collect();
        error.with_next_step(next_step.join("\n"))
    }

    /// Disconnects, and cancels where that is safe. It gives a warning if the agent may still be running.
    fn abandon(&mut self) -> Option<String> {
        let (Some(mut exchange), Request::Send(sent)) = (self.exchange.take(), &self.request) else { return None };
        let Turn { runtime, tree, agent, .. } = &self.turn;

        let deadline = Instant::now() + GRACE;
        // Where a cancelled run's text is kept, it is enough that the run has started.
        while !(runtime.keeps_runs() && exchange.id().is_some())
            && Instant::now() < deadline
            && matches!(exchange.next(TICK), Ok(Step::Frame(_) | Step::Idle))
        {}
        if exchange.is_over() {
            return None;
        }
        let run = exchange.id().map(str::to_owned);
        drop(exchange);
        let reason = runtime.abandon(tree, agent, sent, run.as_deref()).err()?;
        let warning = format!("Disconnected, but `{}` may still be running: {reason}.", agent.name);
        // Nushell shows no error from a stream that it has stopped reading.
        if self.caller.stop().is_some() && !self.caller.is_displayed() {
            self.caller.warn(&warning);
        }
        Some(warning)
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.abandon();
    }
}

fn refusal(Fault { code, message, help }: Fault) -> ClientError {
    ClientError::Refused { code, message, help }
}

fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(QUOTED_TAIL))..]
}
