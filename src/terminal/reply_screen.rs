//! The terminal's side of a reply: what is shown of it, and the keys that act on it.

use std::sync::Arc;

use super::reply_view::{ReplyView, Showing};
use super::{Keyboard, Tty, approval};
use crate::abi::Event;
use crate::app::sink::{ApprovalQuestion, Consent, ReplySink};
use crate::app::turn::Turn;
use crate::failure::Redactor;

pub struct ReplyScreen<'a> {
    shell: Arc<dyn Tty>,
    view: ReplyView,
    showing: Showing,
    /// With one, Ctrl-C is read from it. Without, the terminal is taken for each question alone.
    keyboard: Option<&'a mut Keyboard>,
}

impl<'a> ReplyScreen<'a> {
    /// Renders the text too.
    pub fn live(shell: &dyn Tty, turn: &Turn, keyboard: Option<&'a mut Keyboard>) -> Self {
        Self { keyboard, ..Self::new(shell, turn, Showing::Everything) }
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
        if let (false, shell) = (has_screen, shell.share()) {
            view = view.hiding(move |text| {
                Redactor::new("", &Vec::from_iter(shell.exported_env().unwrap_or_default())).apply(text)
            });
        }
        Self { shell: shell.share_tty(), view, showing, keyboard: None }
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
        self.view.spin();
    }

    fn make_way(&mut self) {
        self.view.end_line();
    }

    fn is_interrupted(&mut self) -> bool {
        self.keyboard.as_mut().is_some_and(|keys| keys.interrupted())
    }

    fn approve(&mut self, question: &ApprovalQuestion, is_open: &mut dyn FnMut() -> bool) -> Consent {
        if let Some(keyboard) = &mut self.keyboard {
            return approval::ask(keyboard, question, self.shell.colour(), is_open);
        }
        let Some(mut keyboard) = self.shell.keyboard() else { return Consent::Unattended };
        let consent = approval::ask(&mut keyboard, question, self.shell.colour(), is_open);
        drop(keyboard);
        if consent == Consent::Interrupt {
            self.shell.interrupt();
        }
        consent
    }
}
