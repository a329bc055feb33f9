//! A line of text as it is typed, where no line editor can have the screen.

use std::borrow::Cow;

use super::keyboard::{CTRL_C, ESC};
use crate::text::{cells, scrub};

const CTRL_D: u8 = 4;
const CTRL_U: u8 = 0x15;
const CTRL_W: u8 = 0x17;
const BACKSPACE: u8 = 8;
const DELETE: u8 = 0x7f;

#[derive(Default)]
pub struct LineInput(Vec<u8>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineEnd {
    Enter,
    Escape,
    CtrlC,
}

impl LineInput {
    /// Takes the keys of one read. A line break in the midst of a paste does not end it.
    pub fn hear(&mut self, keys: &[u8]) -> Option<LineEnd> {
        let (keys, end) = match keys {
            _ if keys.contains(&CTRL_C) => return Some(LineEnd::CtrlC),
            [keys @ .., ESC] | [keys @ .., CTRL_D] => (keys, Some(LineEnd::Escape)),
            [keys @ .., b'\r' | b'\n'] => (keys, Some(LineEnd::Enter)),
            _ => (keys, None),
        };
        let mut keys = keys.iter();
        while let Some(key) = keys.next() {
            match *key {
                // An arrow or a function key.
                ESC if matches!(keys.next(), Some(b'[' | b'O')) => _ = keys.find(|key| (b'@'..=b'~').contains(key)),
                BACKSPACE | DELETE => self.0.truncate(self.0.iter().rposition(|byte| byte & 0xc0 != 0x80).unwrap_or(0)),
                CTRL_U => self.0.clear(),
                CTRL_W => self.0.truncate(
                    self.0.trim_ascii_end().iter().rposition(u8::is_ascii_whitespace).map_or(0, |space| space + 1),
                ),
                b'\r' | b'\n' => self.0.push(b'\n'),
                b'\t' | b' '.. => self.0.push(*key),
                _ => {}
            }
        }
        end
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self) -> Option<String> {
        let text = self.text().trim().to_owned();
        self.0.clear();
        Some(text).filter(|text| !text.is_empty())
    }

    /// As much of its end as fits, since a line that wraps could not be redrawn.
    pub fn shown(&self, room: usize) -> String {
        let (text, mut used) = (scrub(self.text()).replace('\n', "↵").replace('\t', " "), 0);
        let fitting = text.char_indices().rev().take_while(|(_, c)| {
            used += cells(*c);
            used <= room
        });
        text[fitting.last().map_or(text.len(), |(at, _)| at)..].to_owned()
    }
}

#[test]
fn a_line_can_be_corrected() {
    let mut line = LineInput::default();
    for keys in ["oops\x15", "use né", "\x7f", "\x1b[D", "ext\ntest now\x17"] {
        assert_eq!(line.hear(keys.as_bytes()), None);
    }
    assert_eq!((line.hear(b"\r"), line.take()), (Some(LineEnd::Enter), Some("use next\ntest".into())));
}
