use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::explain::{explain, likely_eio};
use super::{Turn, abandon};
use crate::abi::{Approval, Decision, Event, Name, Request};
use crate::app::{Caller, Error, Result, Stop};
use crate::client::{ClientError, Frame, Run, Step};
use crate::plugin::shell::Shell;
use crate::ui::approval::{self, Choice};
use crate::ui::{self, Keyboard};

/// How often a wait looks for Ctrl-C and turns the spinner.
pub(super) const TICK: Duration = Duration::from_millis(40);
/// A run that ends this soon after it is abandoned is left to end, and keeps its answer.
const GRACE: Duration = Duration::from_millis(150);

/// A reply on its way. It answers approvals, and ends the run if it is interrupted or dropped.
pub struct Reply {
    pub(super) shell: Shell,
    pub(super) turn: Turn,
    /// `None` once the stream is finished.
    run: Option<Run>,
    /// `None` for a resume, which has no run of its own to cancel.
    request_id: Option<Name>,
    likely_eio: Option<Error>,
    /// Answered before anything more is read, once the caller has shown what led up to it.
    open_approval: Option<Approval>,
    /// What came while the user was being asked.
    backlog: VecDeque<std::result::Result<Step, ClientError>>,
    pub(super) answer: crate::client::Answer,
}

impl Reply {
    pub(super) fn start(shell: &Shell, turn: &Turn, request: Request) -> Result<Self> {
        let run = Run::start(&turn.agent.socket, &request, turn.idle_limit);
        Ok(Self {
            run: Some(run.map_err(|problem| explain(problem, &turn.agent, turn.span))?),
            likely_eio: likely_eio(&request, &turn.agent, turn.span),
            request_id: if let Request::Send(send) = request { Some(send.id) } else { None },
            shell: shell.clone(),
            turn: turn.clone(),
            open_approval: None,
            backlog: VecDeque::new(),
            answer: Default::default(),
        })
    }

    /// The answer so far. After an error, it is the partial text.
    pub fn text(&self) -> &str {
        self.answer.text()
    }

    /// Disconnects without cancelling.
    pub fn leave_running(mut self) {
        self.run = None;
    }

    pub(super) fn has_open_approval(&self) -> bool {
        self.open_approval.is_some()
    }

    /// Waits up to `wait` for the next step. With a keyboard, Ctrl-C is read from that.
    pub(super) fn step(&mut self, wait: Duration, mut keyboard: Option<&mut Keyboard>) -> Result<Step> {
        if self.run.is_none() {
            return Ok(Step::End);
        }
        let mut is_interrupted =
            self.shell.stop().is_some() || keyboard.as_mut().is_some_and(|keys| keys.interrupted());
        if !is_interrupted && let Some(approval) = self.open_approval.take() {
            is_interrupted = self.answer_approval(&approval, keyboard) == Choice::Interrupt;
        }
        let Some(run) = self.run.as_mut().filter(|_| !is_interrupted) else {
            let next_step = self.abandon().unwrap_or_else(|| "The run was ended.".to_owned());
            return Err(Error::interrupted(next_step));
        };
        let step = self.backlog.pop_front().unwrap_or_else(|| run.next(wait));
        match &step {
            // A replayed request was answered long ago, or is another client's to answer.
            Ok(Step::Frame(Frame { event: Event::ApprovalRequest(approval), .. })) if self.request_id.is_some() => {
                self.open_approval = Some(approval.clone());
            }
            Ok(Step::End) => self.run = None,
            _ => {}
        }
        step.map_err(|problem| self.fail(problem))
    }

    fn fail(&mut self, problem: ClientError) -> Error {
        let warning = self.abandon();
        let is_bare_eio =
            matches!(&problem, ClientError::Refused { code, message, .. } if code == "EIO" && message == code);
        let mut error = (self.likely_eio.take().filter(|_| is_bare_eio))
            .unwrap_or_else(|| explain(problem, &self.turn.agent, self.turn.span));
        let partial = Some(self.text()).filter(|text| !text.is_empty() && !self.shell.is_displayed());
        let partial = partial.map(|text| format!("The answer so far:\n{}", crate::text::scrub(tail(text))));
        error.next_step =
            [Some(error.next_step), warning, partial].into_iter().flatten().collect::<Vec<_>>().join("\n");
        error
    }

    fn answer_approval(&mut self, approval: &Approval, keyboard: Option<&mut Keyboard>) -> Choice {
        let approvals = &self.turn.approvals;
        let choice = if approvals.all || approvals.tools.contains(&approval.name) {
            Choice::Allow
        } else if !approvals.ask {
            Choice::Deny
        } else {
            match keyboard {
                Some(keyboard) => self.ask(approval, keyboard),
                None => self.take_the_terminal_and_ask(approval),
            }
        };
        if let Some(run) = self.run.as_mut().filter(|_| choice != Choice::Expired) {
            run.approve(approval, if choice == Choice::Allow { Decision::AllowOnce } else { Decision::Deny });
        }
        choice
    }

    fn take_the_terminal_and_ask(&mut self, approval: &Approval) -> Choice {
        // Sends that run side by side take turns.
        static ASKING: Mutex<()> = Mutex::new(());
        let _turn = ASKING.lock();
        if self.shell.stop().is_some() {
            return Choice::Interrupt;
        }
        let Some(mut keyboard) = self.shell.keyboard() else {
            let tool = crate::text::one_line(&approval.name, 64);
            ui::warn(&format!("denied `{tool}`, as there is no terminal to ask on. --approve [{tool}] allows it."));
            return Choice::Deny;
        };
        let choice = self.ask(approval, &mut keyboard);
        drop(keyboard);
        if choice == Choice::Interrupt {
            self.shell.interrupt();
        }
        choice
    }

    fn ask(&mut self, approval: &Approval, keyboard: &mut Keyboard) -> Choice {
        let Self { run: Some(run), backlog, shell, turn, .. } = self else { return Choice::Expired };
        let settles = |step: &std::result::Result<Step, ClientError>| match step {
            Ok(Step::Frame(frame)) => {
                matches!(frame.event, Event::Done { .. })
                    || frame.field("type").as_deref() == Some("approval_result")
                        && frame.field("id").as_ref() == Some(&approval.id)
            }
            _ => true,
        };
        approval::ask(keyboard, &turn.agent.name, approval, shell.colour(), || {
            // The user's time to think is not the agent's silence.
            run.reset_idle();
            if backlog.len() < 4096 && !backlog.iter().any(settles) {
                backlog.extend(Some(run.next(Duration::from_millis(1))).filter(|step| !matches!(step, Ok(Step::Idle))));
            }
            run.reset_idle();
            shell.stop().is_none() && !backlog.iter().any(settles)
        })
    }

    /// Disconnects, and cancels where that is safe. It gives a warning if the agent may still be running.
    fn abandon(&mut self) -> Option<String> {
        let (mut run, request_id) = self.run.take().zip(self.request_id.as_ref())?;
        let is_hosted = self.turn.agent.is_hosted();
        // A hosted run outlives its shell.
        if is_hosted && self.shell.stop() == Some(Stop::ShellGone) {
            return None;
        }
        let deadline = Instant::now() + GRACE;
        // The host keeps a cancelled run's text, so there it is enough that the run has started.
        while !(is_hosted && run.id().is_some())
            && Instant::now() < deadline
            && matches!(run.next(TICK), Ok(Step::Frame(_) | Step::Idle))
        {}
        if run.is_over() {
            return None;
        }
        let run_id = run.id().map(str::to_owned);
        drop(run);
        let reason = abandon::cancel(&self.turn, request_id, run_id.as_deref()).err()?;
        let warning = format!("Disconnected, but `{}` may still be running: {reason}.", self.turn.agent.name);
        // Nushell shows no error from a stream that it has stopped reading.
        if self.shell.stop().is_some() && !self.shell.is_displayed() {
            ui::warn(&warning);
        }
        Some(warning)
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        self.abandon();
    }
}

fn tail(text: &str) -> &str {
    &text[text.floor_char_boundary(text.len().saturating_sub(2000))..]
}
