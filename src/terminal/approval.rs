//! Asks whether an agent may make a tool call.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::consent::{DenialMessage, KeyJudge};
use super::keyboard::Keyboard;
use super::output::columns;
use super::question::QuestionText;
use crate::app::sink::{ApprovalQuestion, Consent};
use crate::text::{cells, scrub};

const TICK: Duration = Duration::from_millis(25);
const MESSAGE_PROMPT: &str = "Message: ";

/// When the last question ended.
static LAST_ANSWER: Mutex<Option<Instant>> = Mutex::new(None);

/// Shows the whole request, and waits for an answer for as long as `is_open` holds.
pub fn ask(
    keyboard: &mut Keyboard,
    question: &ApprovalQuestion,
    colour: bool,
    mut is_open: impl FnMut() -> bool,
) -> Consent {
    if keyboard.interrupted() {
        return Consent::Interrupt;
    }
    let mut last_answer = LAST_ANSWER.lock().unwrap_or_else(PoisonError::into_inner);
    keyboard.write(&QuestionText(question).text(columns(), colour));
    let mut judge = KeyJudge::new(Instant::now(), *last_answer);
    let consent = match read_until(keyboard, &mut is_open, |keyboard, keys| {
        judge.hear(keys, Instant::now(), &mut keyboard.typed_ahead)
    }) {
        Consent::DenyWith(_) if question.takes_message => read_message(keyboard, &mut is_open),
        Consent::DenyWith(_) => Consent::Deny,
        consent => consent,
    };
    *last_answer = Some(Instant::now());
    keyboard.write(match consent {
        Consent::Allow => "allowed\n",
        Consent::AllowAgain => "allowed for this session\n",
        Consent::Deny | Consent::DenyWith(_) | Consent::Interrupt | Consent::Unattended => "denied\n",
        Consent::Expired => "denied: the agent stopped waiting\n",
    });
    consent
}

/// Asks a question whose answer is no unless `y` is pressed. Ctrl-C gives `None`.
pub fn confirm(keyboard: &mut Keyboard, question: &str, mut is_open: impl FnMut() -> bool) -> Option<bool> {
    keyboard.write(&format!("{} [y/N] ", scrub(question)));
    let mut judge = KeyJudge::new(Instant::now(), None);
    let consent = read_until(keyboard, &mut is_open, |keyboard, keys| {
        judge.hear(keys, Instant::now(), &mut keyboard.typed_ahead)
    });
    keyboard.write(if consent == Consent::Allow { "yes\n" } else { "no\n" });
    (consent != Consent::Interrupt && consent != Consent::Expired).then_some(consent == Consent::Allow)
}

fn read_until(
    keyboard: &mut Keyboard,
    is_open: &mut impl FnMut() -> bool,
    mut hear: impl FnMut(&mut Keyboard, &[u8]) -> Option<Consent>,
) -> Consent {
    loop {
        let Ok(keys) = keyboard.read(TICK) else { return Consent::Deny };
        if let Some(consent) = hear(keyboard, &keys) {
            return consent;
        }
        if !is_open() {
            return Consent::Expired;
        }
    }
}

fn read_message(keyboard: &mut Keyboard, is_open: &mut impl FnMut() -> bool) -> Consent {
    keyboard.write(&format!("\n{MESSAGE_PROMPT}"));
    let mut message = DenialMessage::default();
    let consent = read_until(keyboard, is_open, |keyboard, keys| {
        let consent = message.hear(keys);
        if !keys.is_empty() {
            let room = columns().saturating_sub(MESSAGE_PROMPT.len() + 1);
            keyboard.write(&format!("\r{MESSAGE_PROMPT}{}\x1b[K", end_that_fits(&scrub(message.text()), room)));
        }
        consent
    });
    keyboard.write("\n");
    consent
}

/// A line that wraps could not be redrawn.
fn end_that_fits(text: &str, room: usize) -> &str {
    let mut used = 0;
    let fitting = text.char_indices().rev().take_while(|(_, c)| {
        used += cells(*c);
        used <= room
    });
    &text[fitting.last().map_or(text.len(), |(at, _)| at)..]
}
