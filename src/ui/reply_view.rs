//! A reply on the terminal, fed with its events.

use std::io::Write;

use super::live::Live;
use super::output::{columns, warn};
use super::style::Style;
use crate::abi::Event;
use crate::text::one_line;

/// How much of a reply the terminal gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Showing {
    /// Notices, on standard error. There is no terminal.
    Notices,
    /// Also a line for each tool call. The text goes elsewhere, perhaps to this same screen, so nothing is redrawn.
    Calls,
    /// Also a spinner.
    Progress,
    /// Also the text, as Markdown.
    Everything,
}

pub struct ReplyView {
    agent: String,
    showing: Showing,
    colour: bool,
    /// `None` unless standard output is ours to draw on.
    live: Option<Live>,
    activity: &'static str,
}

impl ReplyView {
    pub fn new(agent: &str, showing: Showing, colour: bool) -> Self {
        let live = matches!(showing, Showing::Progress | Showing::Everything).then(|| Live::new(colour));
        Self { agent: agent.to_owned(), showing, colour, live, activity: "waiting" }
    }

    /// Text that is new to the answer.
    pub fn text(&mut self, text: &str) {
        if let Some(live) = self.live.as_mut().filter(|_| !text.is_empty()) {
            live.text(text);
        }
    }

    pub fn event(&mut self, event: &Event) {
        match event {
            Event::ToolCall(call) => {
                self.line(&format!("▸ {}", call.summary()));
                self.activity = "working";
            }
            Event::Notice(notice) if self.live.is_none() => warn(notice),
            Event::Notice(message) | Event::Error { message, recoverable: true, .. } => {
                self.line(&format!("! {message}"));
            }
            Event::ApprovalRequest(_) => self.end_line(),
            Event::Reasoning => self.activity = "thinking",
            Event::Delta(_) | Event::ToolResult => self.activity = "working",
            _ => {}
        }
    }

    /// Call this while waiting.
    pub fn spin(&mut self) {
        if let Some(live) = &mut self.live {
            live.spin(&format!("{} {}", self.agent, self.activity));
        }
    }

    pub fn end_line(&mut self) {
        if let Some(live) = &mut self.live {
            live.end_line();
        }
    }

    /// One dim line of its own.
    fn line(&mut self, text: &str) {
        if let Some(live) = &mut self.live {
            live.note(text);
        } else if self.showing == Showing::Calls {
            let line = Style::DIM.paint(&one_line(text, columns().saturating_sub(1)), self.colour) + "\n";
            // Both standard streams may be redirected.
            let _ = crate::sys::terminal::open().and_then(|mut tty| tty.write_all(line.as_bytes()));
        }
    }
}
