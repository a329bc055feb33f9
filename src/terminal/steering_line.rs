//! The keys that come while a reply is displayed, and the line on which they go to the agent.

use std::collections::VecDeque;

use super::keyboard::{CTRL_C, ESC};
use super::line_input::{LineEnd, LineInput};
use super::output::{Style, columns};
use crate::app::sink::Interruption;

const PROMPT: &str = "› ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    /// It is for the next prompt.
    Ahead,
    /// The same, until Tab opens the line.
    OnTab,
    /// The line is always open.
    Steers,
}

pub struct SteeringLine {
    typing: Typing,
    is_open: bool,
    line: LineInput,
    pub entered: VecDeque<String>,
}

impl SteeringLine {
    pub fn new(typing: Typing) -> Self {
        Self { typing, is_open: typing == Typing::Steers, line: LineInput::default(), entered: VecDeque::new() }
    }

    /// Takes the keys of one read. Those that are for the next prompt go to `typed_ahead`.
    pub fn hear(&mut self, keys: &[u8], typed_ahead: &mut Vec<u8>) -> Option<Interruption> {
        if let Some(at) = keys.iter().rposition(|key| *key == CTRL_C) {
            *typed_ahead = keys[at + 1..].to_vec();
            return Some(Interruption::CtrlC);
        }
        let mut keys = keys;
        if !self.is_open {
            let is_ours = self.typing == Typing::OnTab;
            let Some(tab) = keys.iter().position(|key| *key == b'\t').filter(|_| is_ours) else {
                let before_escape = keys.strip_suffix(&[ESC]).filter(|_| is_ours);
                typed_ahead.extend(before_escape.unwrap_or(keys));
                return before_escape.map(|_| Interruption::Escape);
            };
            typed_ahead.extend(&keys[..tab]);
            (keys, self.is_open) = (&keys[tab + 1..], true);
        } else if keys == b"\t" {
            self.is_open = self.typing == Typing::Steers || !self.line.is_empty();
            return None;
        }
        match self.line.hear(keys)? {
            LineEnd::CtrlC => return Some(Interruption::CtrlC),
            LineEnd::Escape => return keys.ends_with(&[ESC]).then_some(Interruption::Escape),
            // A command of the chat's waits for the end of the turn.
            LineEnd::Enter if self.typing == Typing::Steers && self.line.text().starts_with('/') => {}
            LineEnd::Enter => {
                self.entered.extend(self.line.take());
                self.is_open = self.typing == Typing::Steers;
            }
        }
        None
    }

    pub fn takes_keys(&self) -> bool {
        self.is_open
    }

    /// Whether the user is in the middle of a message.
    pub fn is_begun(&self) -> bool {
        !self.line.is_empty()
    }

    /// All that has not gone to the agent.
    pub fn take_unsent(&mut self) -> Option<String> {
        let unsent: Vec<String> = self
            .entered
            .drain(..)
            .chain(Some(self.line.text().into_owned()).filter(|text| !text.trim().is_empty()))
            .collect();
        (self.line, self.is_open) = (LineInput::default(), self.typing == Typing::Steers);
        (!unsent.is_empty()).then(|| unsent.join("\n"))
    }

    /// The line, or the hint that there is one.
    pub fn footer(&self, typed_ahead: &[u8], colour: bool) -> Option<String> {
        let room = columns().saturating_sub(PROMPT.len());
        let hint = match (self.typing, self.is_open) {
            (Typing::Ahead, _) => return None,
            (_, true) if self.is_begun() => return Some(format!("{PROMPT}{}", self.line.shown(room))),
            (_, true) => format!("{PROMPT}type to steer · Esc interrupts"),
            (_, false) if typed_ahead.is_empty() => "Tab steers · Esc interrupts".to_owned(),
            (_, false) => "Tab steers · Esc interrupts · your typing waits for the next prompt".to_owned(),
        };
        Some(Style::DIM.paint(&crate::text::one_line(&hint, room), colour))
    }
}

#[test]
fn only_what_follows_tab_goes_to_the_agent() {
    let (mut line, mut ahead) = (SteeringLine::new(Typing::OnTab), Vec::new());
    for keys in ["ls\n", "\x1b[A", "\tuse ", "pnpm\n", "pwd", "\t", "and"] {
        assert_eq!(line.hear(keys.as_bytes(), &mut ahead), None);
    }
    assert_eq!((line.entered.pop_front().unwrap(), &ahead[..]), ("use pnpm".into(), &b"ls\n\x1b[Apwd"[..]));
    assert_eq!(line.hear(b"\x1b", &mut ahead), Some(Interruption::Escape));
    assert_eq!(line.take_unsent().unwrap(), "and");
}
