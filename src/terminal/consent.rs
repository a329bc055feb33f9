//! Tells an answer to an approval from keys that were meant for something else.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use super::keyboard::CTRL_C;
use crate::app::sink::Consent;

/// A key counts once there has been no other for this long, and no sooner after the question.
const CALM: Duration = Duration::from_millis(150);
/// Those who type `y` and then Enter must not deny the next request unread.
const ENTER_LAG: Duration = Duration::from_secs(1);
/// `a` also begins words, and allows the most, so a longer pause must follow it.
const CALM_AFTER_LASTING: Duration = Duration::from_millis(400);
const ESC: u8 = 0x1b;
const CTRL_D: u8 = 4;
const CTRL_U: u8 = 0x15;
const BACKSPACE: u8 = 8;
const DELETE: u8 = 0x7f;
const MAX_MESSAGE_BYTES: usize = 8192;

pub struct KeyJudge {
    calm_from: Instant,
    enter_counts_from: Instant,
    /// A lone answer that came early. It counts if a pause follows.
    early: Option<Consent>,
}

impl KeyJudge {
    pub fn new(asked: Instant, last_answer: Option<Instant>) -> Self {
        let follows_an_answer = last_answer.is_some_and(|answered| asked - answered < ENTER_LAG);
        let enter_counts_from = if follows_an_answer { asked + ENTER_LAG } else { asked };
        Self { calm_from: asked + CALM, enter_counts_from, early: None }
    }

    /// Takes the keys of one read, which may be none. Those that answer nothing go to `typed_ahead`.
    pub fn hear(&mut self, keys: &[u8], now: Instant, typed_ahead: &mut Vec<u8>) -> Option<Consent> {
        let is_calm = now >= self.calm_from;
        let is_enter = matches!(keys, b"\r" | b"\n");
        if keys.contains(&CTRL_C) {
            return Some(Consent::Interrupt);
        }
        if keys.is_empty() {
            return self.early.take_if(|_| is_calm);
        }
        if is_enter && (now < self.enter_counts_from || self.early.is_some()) {
            return None;
        }
        let answer = meaning(keys).filter(|_| self.early.is_none());
        let is_lasting = answer == Some(Consent::AllowAgain);
        if is_calm && answer.is_some() && !is_lasting {
            return answer;
        }
        self.early = answer.filter(|_| is_calm || typed_ahead.is_empty());
        if self.early.is_none() {
            typed_ahead.extend(keys);
        }
        self.calm_from = now + if is_lasting { CALM_AFTER_LASTING } else { CALM };
        None
    }
}

fn meaning(keys: &[u8]) -> Option<Consent> {
    let ([key] | [key, b'\r' | b'\n']) = keys else { return None };
    match key.to_ascii_lowercase() {
        b'y' => Some(Consent::Allow),
        b'a' => Some(Consent::AllowAgain),
        b'n' => Some(Consent::Deny),
        b'm' if keys.len() == 1 => Some(Consent::DenyWith(String::new())),
        b'\r' | b'\n' | ESC | CTRL_D if keys.len() == 1 => Some(Consent::Deny),
        _ => None,
    }
}

/// The message that goes with a denial, as it is typed.
#[derive(Default)]
pub struct DenialMessage(Vec<u8>);

impl DenialMessage {
    /// Takes the keys of one read. Enter sends the message, and Esc denies without it.
    pub fn hear(&mut self, keys: &[u8]) -> Option<Consent> {
        match keys {
            _ if keys.contains(&CTRL_C) => return Some(Consent::Interrupt),
            [ESC] | [CTRL_D] => return Some(Consent::Deny),
            // An arrow or a function key.
            [ESC, ..] => return None,
            _ => {}
        }
        for key in keys {
            match *key {
                BACKSPACE | DELETE => {
                    self.0.truncate(self.0.iter().rposition(|byte| !is_continuation(*byte)).unwrap_or(0))
                }
                CTRL_U => self.0.clear(),
                _ if self.0.len() >= MAX_MESSAGE_BYTES => {}
                // A line break in the midst of a paste does not end it.
                b'\r' | b'\n' | b'\t' => self.0.push(b' '),
                b' '.. => self.0.push(*key),
                _ => {}
            }
        }
        let message = self.text().trim().to_owned();
        let consent = if message.is_empty() { Consent::Deny } else { Consent::DenyWith(message) };
        matches!(keys.last(), Some(b'\r' | b'\n')).then_some(consent)
    }

    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.0)
    }
}

fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each read comes so many milliseconds after the question.
    fn judge(reads: &[(u64, &str)], follows_an_answer: bool) -> (Option<Consent>, String) {
        let (asked, mut typed) = (Instant::now(), Vec::new());
        let mut judge = KeyJudge::new(asked, follows_an_answer.then_some(asked));
        let consent = reads
            .iter()
            .find_map(|(at, keys)| judge.hear(keys.as_bytes(), asked + Duration::from_millis(*at), &mut typed));
        (consent, String::from_utf8(typed).unwrap())
    }

    #[test]
    fn a_lone_key_answers() {
        assert_eq!(judge(&[(500, "y")], false).0, Some(Consent::Allow));
        assert_eq!(judge(&[(500, "N\r")], false).0, Some(Consent::Deny));
        assert_eq!(judge(&[(500, "\r")], false).0, Some(Consent::Deny));
        assert_eq!(judge(&[(10, "y"), (50, "\r"), (300, "")], false).0, Some(Consent::Allow));
    }

    #[test]
    fn typing_and_pasting_answer_nothing() {
        assert_eq!(judge(&[(500, "yes yes"), (900, "")], false), (None, "yes yes".into()));
        assert_eq!(judge(&[(500, "b"), (550, "y"), (900, "")], false), (None, "by".into()));
        assert_eq!(judge(&[(10, "y"), (50, "a"), (900, "")], false).0, None);
    }

    #[test]
    fn a_word_that_begins_with_a_allows_nothing() {
        assert_eq!(judge(&[(500, "a"), (950, "")], false).0, Some(Consent::AllowAgain));
        assert_eq!(judge(&[(500, "a"), (700, ""), (750, "n"), (850, "y"), (2000, "")], false).0, None);
    }

    #[test]
    fn a_message_can_be_corrected() {
        let mut message = DenialMessage::default();
        for keys in ["oops\x15", "use né", "\x7f", "\x1b[D", "ext\ntest"] {
            assert_eq!(message.hear(keys.as_bytes()), None);
        }
        assert_eq!(message.hear(b"\r"), Some(Consent::DenyWith("use next test".into())));
        assert_eq!(DenialMessage::default().hear(b"\r"), Some(Consent::Deny));
    }

    #[test]
    fn the_enter_after_one_answer_does_not_deny_the_next() {
        assert_eq!(judge(&[(300, "\r"), (900, "")], true).0, None);
        assert_eq!(judge(&[(1200, "\r")], true).0, Some(Consent::Deny));
    }
}
