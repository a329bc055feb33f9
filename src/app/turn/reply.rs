use std::sync::Arc;
use std::time::{Duration, Instant};

use super::explain::{explain, likely_eio};
use super::open_request::OpenRequest;
use super::request::Turn;
use super::steering::Steering;
use crate::abi::{Asking, Content, Decision, Event, Message, Name, Request, Scope, UserAnswer};
use crate::app::sink::{Asker, Consent, Interruption, ReplySink};
use crate::app::usage::note_unstored;
use crate::app::{Caller, Error, Result};
use crate::client::{self, AnswerText, ClientError, Exchange, Frame, Step};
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
    open_request: Option<Asking>,
    /// When it began, or when the user last answered.
    quiet_since: Instant,
    steering: Steering,
    /// The id of the latest request to approve a plan, and whether that was allowed.
    plan: Option<(String, bool)>,
    answer: AnswerText,
    /// How many bytes of the answer were given out or shown.
    given: usize,
    starts_session: bool,
    usage_events: usize,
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
            open_request: None,
            quiet_since: Instant::now(),
            steering: Steering::default(),
            plan: None,
            answer: AnswerText::default(),
            given: 0,
            usage_events: 0,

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

    /// Whether the user has let the agent leave plan mode.
    pub fn has_approved_a_plan(&self) -> bool {
        self.plan.as_ref().is_some_and(|(_, is_allowed)| *is_allowed)
    }

    /// Also holds the turns that the user queues meanwhile.
    pub fn read_into(&mut self, sink: &mut dyn ReplySink) -> Result<()> {
        loop {
            let read = self.read_one_run(sink);
            let Some(queued) = self.steering.left_over() else { return read };
            let mut turn = self.turn.clone();
            (turn.options.images, turn.options.must_query) = (Vec::new(), false);
            *self = read.and_then(|()| turn.send(&*self.caller, &queued)).inspect_err(|_| sink.keep_unsent(&queued))?;
            sink.event(&Event::Message(Message::new("user", Content::of(&queued)).into()));
        }
    }

    fn read_one_run(&mut self, sink: &mut dyn ReplySink) -> Result<()> {
        while !matches!(self.step(TICK, sink)?, Step::End) {
            while let Some(message) = sink.steering() {
                self.steering.offer(&self.turn, self.run(), message);
            }
            for message in self.steering.poll() {
                let text = format!(
                    "{} can't be steered now, so this is queued as its next turn: {message}",
                    self.turn.agent.name
                );
                sink.event(&Event::Notice { text });
            }
        }
        Ok(())
    }

    fn run(&self) -> Option<Name> {
        match &self.request {
            Request::Send(send) => Some(send.id.clone()),
            Request::Watch { id } => Some(id.clone()),
            _ => None,
        }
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
        self.open_request.is_some()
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
        if self.exchange.is_none() {
            return Ok(Step::End);
        }
        let is_interrupted = match (sink.interruption(), &self.request) {
            (Some(Interruption::Escape), Request::Watch { id }) => {
                let _ = client::ask(&self.turn.agent.socket, &Request::Cancel { id: id.clone() }, GRACE);
                false
            }
            (interruption, _) => interruption.is_some() || self.caller.stop().is_some(),
        };
        if is_interrupted || self.settle_request(sink) == Some(Consent::Interrupt) {
            let outcome = if matches!(self.request, Request::Send(_)) {
                "The run was ended."
            } else {
                "The run was left as it is."
            };
            return Err(Error::interrupted(self.abandon().as_deref().unwrap_or(outcome)));
        }
        let Some(exchange) = &mut self.exchange else { return Ok(Step::End) };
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

    /// Decides the request that is open, if there is one, and tells the agent.
    fn settle_request(&mut self, sink: &mut dyn ReplySink) -> Option<Consent> {
        let (asking, exchange) = (self.open_request.take()?, self.exchange.as_mut()?);
        let is_watching = matches!(self.request, Request::Watch { .. });
        let is_listed = matches!(&asking, Asking::Approval(approval) if self.turn.approvals.allows(&approval.name));
        if is_watching && !is_listed && self.caller.is_in_background() {
            return None;
        }
        let asker = Asker { agent: &self.turn.agent.name, about: None, waited: self.quiet_since.elapsed() };
        let open = OpenRequest { caller: &*self.caller, turn: &self.turn, asking: &asking, asker };
        let began = Instant::now();
        let consent = open.decide(sink, &mut || exchange.awaits(&asking));
        // One that was answered by a rule took no time, and nobody's attention.
        if began.elapsed() > GRACE {
            self.quiet_since = Instant::now();
        }
        if let (Consent::Unattended, Asking::Approval(approval)) = (&consent, &asking)
            && !self.unanswered.contains(&approval.name)
        {
            self.unanswered.push(approval.name.clone());
        }
        let answer = match consent.clone() {
            // An answer to a call that was stopped would let the agent go on before the run is cancelled.
            Consent::Interrupt if !is_watching && !matches!(asking, Asking::Call(_)) => Some(UserAnswer::default()),
            Consent::Unattended if !self.turn.runtime.has_extension() => Some(UserAnswer::default()),
            consent => consent.answer(),
        };
        answer.into_iter().for_each(|answer| exchange.answer(&asking, answer));
        Some(consent)
    }

    fn take_in(&mut self, event: &Event, sink: &mut dyn ReplySink) {
        match (&self.request, event) {
            // A replay holds many answers, and its requests were answered long ago or are another client's to answer.
            (Request::Resume { .. }, _) => {}
            (_, Event::ApprovalRequest(_) | Event::Question(_) | Event::LentCall(_)) => {
                self.open_request = Asking::in_event(event);
                if let Event::ApprovalRequest(approval) = event
                    && approval.plan.is_some()
                {
                    self.plan = Some((approval.id.clone(), false));
                }
            }
            (_, Event::ApprovalResult(result)) => {
                if let Some((_, is_allowed)) = self.plan.as_mut().filter(|(id, _)| *id == result.id) {
                    *is_allowed = result.decision == Some(Decision::AllowOnce);
                }
            }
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
            (Request::Send(sent), Event::Usage(spent))
                if self.turn.scope == Scope::Temp && self.turn.runtime.has_extension() =>
            {
                self.usage_events += 1;
                note_unstored(&*self.caller, &self.turn, &sent.id, self.usage_events, spent);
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
