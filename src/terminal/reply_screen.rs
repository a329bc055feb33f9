//! The terminal's side of a reply: what is shown of it, and the keys that act on it.

use std::sync::Arc;
use std::time::Duration;

use super::approval::Dialogue;
use super::reply_view::{ReplyView, Showing};
use super::steering_line::{SteeringLine, Typing};
use super::{Keyboard, Tty, picker, typed_ahead};
use crate::abi::{Event, Question, Scope};
use crate::app::sink::{ApprovalQuestion, Asker, Consent, Interruption, ReplySink};
use crate::app::turn::Turn;
use crate::app::usage;
use crate::failure::Redactor;

pub struct ReplyScreen<'a> {
    shell: Arc<dyn Tty>,
    view: ReplyView,
    showing: Showing,
    /// With one of these two, keys are read throughout. Without, the terminal is taken for each question alone.
    lent: Option<&'a mut Keyboard>,
    own: Option<Keyboard>,
    steering: SteeringLine,
    /// The command that would send a message to this session.
    send_line: String,
    has_heard_ctrl_c: bool,
}

impl<'a> ReplyScreen<'a> {
    /// Renders the text too. With no keyboard, it takes the terminal's if it can be steered.
    pub fn live(shell: &dyn Tty, turn: &Turn, typing: Typing, keyboard: Option<&'a mut Keyboard>) -> Self {
        let mut screen = Self::new(shell, turn, Showing::Everything);
        screen.own = (keyboard.is_none() && typing != Typing::Ahead).then(|| shell.keyboard()).flatten();
        (screen.lent, screen.steering) = (keyboard, SteeringLine::new(typing));
        screen
    }

    /// For a reply whose text goes elsewhere.
    pub fn beside(shell: &dyn Tty, turn: &Turn) -> Self {
        let showing = match shell.has_terminal() {
            _ if shell.is_displayed() => Showing::Progress,
            true => Showing::Calls,
            false if shell.is_in_background() => Showing::Notices,
            false => Showing::Log,
        };
        Self::new(shell, turn, showing)
    }

    /// For a reply whose every event goes elsewhere.
    pub fn only_asking(shell: &dyn Tty, turn: &Turn) -> Self {
        Self::new(shell, turn, Showing::Nothing)
    }

    fn new(shell: &dyn Tty, turn: &Turn, showing: Showing) -> Self {
        let has_screen = !matches!(showing, Showing::Nothing | Showing::Notices | Showing::Log);
        let mut view =
            ReplyView::new(&turn.agent.name, showing, has_screen && shell.colour()).in_project(&turn.project());
        if showing == Showing::Everything {
            let prices = usage::prices(shell).inspect_err(|problem| shell.warn(&problem.describe()));
            view = view.at_prices(prices.unwrap_or_default());
        }
        if let (false, shell) = (has_screen, shell.share()) {
            view = view.hiding(move |text| {
                Redactor::new("", &Vec::from_iter(shell.exported_env().unwrap_or_default())).apply(text)
            });
        }
        let session = if turn.scope == Scope::Temp {
            "--scope temp".to_owned()
        } else {
            format!("--session {}", typed_ahead::word(&turn.session))
        };
        Self {
            shell: shell.share_tty(),
            view,
            showing,
            lent: None,
            own: None,
            steering: SteeringLine::new(Typing::Ahead),
            send_line: format!("agent send {} {session}", typed_ahead::word(&turn.agent.name)),
            has_heard_ctrl_c: false,
        }
    }

    fn ask(
        &mut self,
        id: &str,
        is_open: &mut dyn FnMut() -> bool,
        ask: impl FnOnce(&mut Dialogue) -> Consent,
    ) -> Consent {
        if self.interruption().is_some() {
            return Consent::Interrupt;
        }
        let mut borrowed = (self.lent.is_none() && self.own.is_none()).then(|| self.shell.keyboard()).flatten();
        let Some(keyboard) = self.lent.as_deref_mut().or(self.own.as_mut()).or(borrowed.as_mut()) else {
            return Consent::Unattended;
        };
        self.view.make_way_for_question(id);
        let consent =
            ask(&mut Dialogue { keyboard, steering: &mut self.steering, is_open, colour: self.shell.colour() });
        self.has_heard_ctrl_c |= consent == Consent::Interrupt;
        borrowed.iter_mut().for_each(|keyboard| typed_ahead::give_back(&*self.shell, keyboard));
        consent
    }
}

impl Drop for ReplyScreen<'_> {
    fn drop(&mut self) {
        self.view.end_line();
        let unsent = self.steering.take_unsent();
        if let Some(keyboard) = &mut self.lent {
            return keyboard.typed_ahead.extend(unsent.unwrap_or_default().bytes());
        }
        if let Some(mut keyboard) = self.own.take() {
            unsent
                .iter()
                .for_each(|message| typed_ahead::offer_unsent(&*self.shell, &keyboard, &self.send_line, message));
            typed_ahead::give_back(&*self.shell, &mut keyboard);
        }
        if self.has_heard_ctrl_c {
            self.shell.interrupt();
        }
    }
}

impl ReplySink for ReplyScreen<'_> {
    fn event(&mut self, event: &Event) {
        if self.showing != Showing::Nothing {
            self.view.event(event);
        }
    }

    fn text(&mut self, text: &str) {
        self.view.text(text);
    }

    fn shows_text(&self) -> bool {
        self.showing == Showing::Everything
    }

    fn new_session(&mut self, name: &str) {
        if matches!(self.showing, Showing::Progress | Showing::Everything) {
            self.view.note(&format!("New session {name}"));
        }
    }

    fn tick(&mut self) {
        let keyboard = self.lent.as_deref().or(self.own.as_ref());
        self.view.spin(keyboard.and_then(|keyboard| self.steering.footer(&keyboard.typed_ahead, self.view.colour)));
    }

    fn make_way(&mut self) {
        self.view.end_line();
    }

    fn interruption(&mut self) -> Option<Interruption> {
        let keyboard = self.lent.as_deref_mut().or(self.own.as_mut())?;
        while let Ok(keys @ [_, ..]) = keyboard.read(Duration::ZERO).as_deref() {
            if let Some(interruption) = self.steering.hear(keys, &mut keyboard.typed_ahead) {
                self.has_heard_ctrl_c |= interruption == Interruption::CtrlC;
                return Some(interruption);
            }
        }
        None
    }

    fn steering(&mut self) -> Option<String> {
        self.steering.entered.pop_front()
    }

    fn stand_aside(&mut self, is_aside: bool) {
        self.view.end_line();
        if let Some(keyboard) = self.lent.as_deref_mut().or(self.own.as_mut()) {
            if is_aside { keyboard.release() } else { keyboard.go_on_with(self.shell.keyboard()) }
        }
    }

    fn keep_unsent(&mut self, message: &str) {
        self.steering.entered.push_front(message.to_owned());
    }

    fn approve(&mut self, question: &ApprovalQuestion, is_open: &mut dyn FnMut() -> bool) -> Consent {
        let has_shown_plan = self.shows_text();
        self.ask(&question.approval.id, is_open, |dialogue| dialogue.approve(question, has_shown_plan))
    }

    fn answer(&mut self, asker: &Asker, question: &Question, is_open: &mut dyn FnMut() -> bool) -> Consent {
        self.ask(&question.id, is_open, |dialogue| picker::ask(dialogue, asker, question))
    }
}
