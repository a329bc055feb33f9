//! Tells an answer to an approval from keys that were meant for something else.

use std::time::{Duration, Instant};

use super::keyboard::{CTRL_C, ESC};
use crate::app::sink::Consent;

/// Those who type `y` and then Enter must not deny the next request unread.
const ENTER_LAG: Duration = Duration::from_secs(1);
/// Every answer also begins words, so a pause must follow it.
const CALM_AFTER_ANSWER: Duration = Duration::from_millis(350);
/// Those who are typing something else pause between its words.
const CALM_WHILE_TYPING: Duration = Duration::from_secs(1);
const CTRL_D: u8 = 4;

pub struct KeyJudge {
    calm_from: Instant,
    enter_counts_from: Instant,
    /// A lone answer and its key. It counts if a pause follows.
    held: Option<(Consent, Vec<u8>)>,
    /// The user has begun a line, which Enter would end.
    is_typing: bool,
}

impl KeyJudge {
    pub fn new(asked: Instant, last_answer: Option<Instant>, typed_ahead: &[u8]) -> Self {
        let follows_an_answer = last_answer.is_some_and(|answered| asked - answered < ENTER_LAG);
        let enter_counts_from = asked + if follows_an_answer { ENTER_LAG } else { Duration::ZERO };
        let is_typing = typed_ahead.last().is_some_and(|key| !b"\r\n".contains(key));
        Self {
            calm_from: if is_typing { asked + CALM_WHILE_TYPING } else { asked },
            enter_counts_from,
            held: None,
            is_typing,
        }
    }

    /// Takes the keys of one read, which may be none. Those that answer nothing go to `typed_ahead`.
    pub fn hear(&mut self, keys: &[u8], now: Instant, typed_ahead: &mut Vec<u8>) -> Option<Consent> {
        let (is_calm, is_enter) = (now >= self.calm_from, matches!(keys, b"\r" | b"\n"));
        if keys.contains(&CTRL_C) {
            return Some(Consent::Interrupt);
        }
        if keys.is_empty() {
            return self.held.take_if(|_| is_calm).map(|(consent, _)| consent);
        }
        if is_enter && !self.is_typing {
            return (self.held.is_none() && is_calm && now >= self.enter_counts_from).then_some(Consent::Deny);
        }
        let earlier = self.held.take().map(|(_, keys)| keys);
        self.held = meaning(keys).filter(|_| is_calm && earlier.is_none()).map(|consent| (consent, keys.to_vec()));
        if self.held.is_none() {
            typed_ahead.extend(earlier.iter().flatten().chain(keys));
            self.is_typing = !keys.ends_with(b"\n") && !keys.ends_with(b"\r");
        }
        self.calm_from = now + if self.held.is_some() { CALM_AFTER_ANSWER } else { CALM_WHILE_TYPING };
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
        ESC | CTRL_D if keys.len() == 1 => Some(Consent::Deny),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each read comes so many milliseconds after the question.
    fn judge(reads: &[(u64, &str)], follows_an_answer: bool) -> (Option<Consent>, String) {
        let (asked, mut typed) = (Instant::now(), Vec::new());
        let mut judge = KeyJudge::new(asked, follows_an_answer.then_some(asked), b"");
        let consent = reads
            .iter()
            .find_map(|(at, keys)| judge.hear(keys.as_bytes(), asked + Duration::from_millis(*at), &mut typed));
        (consent, String::from_utf8(typed).unwrap())
    }

    #[test]
    fn a_lone_key_answers() {
        assert_eq!(judge(&[(500, "y"), (900, "")], false).0, Some(Consent::Allow));
        assert_eq!(judge(&[(500, "N\r"), (900, "")], false).0, Some(Consent::Deny));
        assert_eq!(judge(&[(500, "\r")], false).0, Some(Consent::Deny));
        assert_eq!(judge(&[(10, "y"), (50, "\r"), (400, "")], false).0, Some(Consent::Allow));
    }

    #[test]
    fn typing_and_pasting_answer_nothing() {
        assert_eq!(judge(&[(500, "yes yes"), (900, "")], false), (None, "yes yes".into()));
        assert_eq!(judge(&[(500, "b"), (550, "y"), (900, "")], false), (None, "by".into()));
        assert_eq!(judge(&[(500, "y"), (700, "a"), (2000, "")], false), (None, "ya".into()));
        assert_eq!(judge(&[(500, "ls -"), (1200, "a"), (3000, "\r"), (5000, "")], false), (None, "ls -a\r".into()));
    }

    #[test]
    fn a_word_that_begins_with_a_allows_nothing() {
        assert_eq!(judge(&[(500, "a"), (950, "")], false).0, Some(Consent::AllowAgain));
        assert_eq!(judge(&[(500, "a"), (700, ""), (750, "n"), (850, "y"), (2000, "")], false).0, None);
    }

    #[test]
    fn the_enter_after_one_answer_does_not_deny_the_next() {
        assert_eq!(judge(&[(300, "\r"), (900, "")], true).0, None);
        assert_eq!(judge(&[(1200, "\r")], true).0, Some(Consent::Deny));
    }
}
