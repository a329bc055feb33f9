//! Tells an answer to an approval from keys that were meant for something else.

use std::time::{Duration, Instant};

use super::keyboard::CTRL_C;

/// A key counts once there has been no other for this long, and no sooner after the question.
const CALM: Duration = Duration::from_millis(150);
/// Those who type `y` and then Enter must not deny the next request unread.
const ENTER_LAG: Duration = Duration::from_secs(1);
const ESC: u8 = 0x1b;
const CTRL_D: u8 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Consent {
    Allow,
    Deny,
    Interrupt,
    /// The agent stopped waiting.
    Expired,
}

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
            return self.early.filter(|_| is_calm);
        }
        if is_enter && (now < self.enter_counts_from || self.early.is_some()) {
            return None;
        }
        let answer = meaning(keys);
        if is_calm && answer.is_some() {
            return answer;
        }
        self.early = answer.filter(|_| typed_ahead.is_empty());
        if self.early.is_none() {
            typed_ahead.extend(keys);
        }
        self.calm_from = now + CALM;
        None
    }
}

fn meaning(keys: &[u8]) -> Option<Consent> {
    let ([key] | [key, b'\r' | b'\n']) = keys else { return None };
    match key.to_ascii_lowercase() {
        b'y' => Some(Consent::Allow),
        b'n' => Some(Consent::Deny),
        b'\r' | b'\n' | ESC | CTRL_D if keys.len() == 1 => Some(Consent::Deny),
        _ => None,
    }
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
        assert_eq!(judge(&[(500, "m"), (550, "y"), (900, "")], false), (None, "my".into()));
        assert_eq!(judge(&[(10, "y"), (50, "a"), (900, "")], false).0, None);
    }

    #[test]
    fn the_enter_after_one_answer_does_not_deny_the_next() {
        assert_eq!(judge(&[(300, "\r"), (900, "")], true).0, None);
        assert_eq!(judge(&[(1200, "\r")], true).0, Some(Consent::Deny));
    }
}
