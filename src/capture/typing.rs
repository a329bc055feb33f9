//! What the user types while a command runs is not its output, though the terminal shows it there.
//!
//! The terminal's own echo is taken out as it passes, so that output which falls between two keys does not hide it.
//! What a program writes back itself is looked for at the end, line by line.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use memchr::memmem;

use super::interactive::is_parting;
use crate::text::Scrubber;

const PLACEHOLDER: &str = "[typed]";
/// They tell a refusal from a failure.
const ANSWERS: &[&str] = &["yes", "no", "all", "ja", "nein", "oui", "non"];
/// Shorter lines are found all over any output.
const SHORTEST_SOUGHT: usize = 4;
const MOST_LINES: usize = 1000;
const LONGEST_LINE: usize = 4096;
/// An echo that has not come by now was switched off just before the key arrived.
const ECHO_DELAY: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Typing {
    keys: Scrubber,
    line: String,
    lines: VecDeque<String>,
    awaited: VecDeque<Echo>,
}

struct Echo {
    bytes: Vec<u8>,
    kept_as: String,
    since: Instant,
}

impl Typing {
    /// Before the keys are given to the pty.
    pub fn note(&mut self, keys: &[u8], are_echoed: bool) {
        for key in String::from_utf8_lossy(keys).chars() {
            let (echo, kept_as) = match (key, self.keys.push(key)) {
                ('\x7f' | '\x08', _) => (self.line.pop().map_or("", |_| "\x08 \x08").to_owned(), String::new()),
                ('\x03' | '\x15', _) => {
                    self.end_line();
                    continue;
                }
                (_, Some('\n')) => ("\r\n".to_owned(), self.end_line() + "\r\n"),
                (_, None | Some(char::REPLACEMENT_CHARACTER)) => continue,
                (_, Some(shown)) => {
                    self.line.extend((self.line.len() < LONGEST_LINE).then_some(shown));
                    (shown.to_string(), String::new())
                }
            };
            if are_echoed && !echo.is_empty() && self.awaited.len() < LONGEST_LINE {
                self.awaited.push_back(Echo { bytes: echo.into_bytes(), kept_as, since: Instant::now() });
            }
        }
    }

    /// Gives what stands for the line in the output.
    fn end_line(&mut self) -> String {
        let line = std::mem::take(&mut self.line);
        let text = line.trim();
        if text.chars().count() <= 1 || ANSWERS.contains(&text.to_lowercase().as_str()) || is_parting(text) {
            return line;
        }
        if text.len() >= SHORTEST_SOUGHT {
            self.lines.truncate(MOST_LINES);
            self.lines.push_front(text.to_owned());
        }
        PLACEHOLDER.to_owned()
    }

    /// The command's own line is not hidden: errors quote it.
    pub fn start_command(&mut self) {
        self.line.clear();
        self.lines.clear();
    }

    pub fn awaits_an_echo(&mut self) -> bool {
        self.awaited.retain(|echo| echo.since.elapsed() < ECHO_DELAY);
        !self.awaited.is_empty()
    }

    pub fn without_echo(&mut self, output: &[u8]) -> Vec<u8> {
        // Output that was already waiting comes before the echo, and may have the same letters.
        let all: Vec<u8> = self.awaited.iter().flat_map(|echo| echo.bytes.iter().copied()).collect();
        let (before, mut rest) = output.split_at(memmem::rfind(output, &all).unwrap_or(0));
        let mut kept = before.to_vec();
        while let Some((echo, at)) =
            self.awaited.front().and_then(|echo| Some((echo, memmem::find(rest, &echo.bytes)?)))
        {
            kept.extend([&rest[..at], echo.kept_as.as_bytes()].concat());
            rest = &rest[at + echo.bytes.len()..];
            self.awaited.pop_front();
        }
        [&kept, rest].concat()
    }

    pub fn without_typed_lines(&mut self, output: &[u8]) -> Vec<u8> {
        self.end_line();
        let text = String::from_utf8_lossy(output).into_owned();
        self.lines.drain(..).fold(text, |text, line| text.replace(&line, PLACEHOLDER)).into_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is keys, and then what the pty gives.
    fn kept(are_echoed: bool, steps: &[(&str, &str)]) -> String {
        let (mut typing, mut kept) = (Typing::default(), Vec::new());
        for (keys, output) in steps {
            typing.note(keys.as_bytes(), are_echoed);
            kept.extend(typing.without_echo(output.as_bytes()));
        }
        String::from_utf8(typing.without_typed_lines(&kept)).unwrap()
    }

    #[test]
    fn an_echo_is_taken_out_from_between_lines_of_output() {
        let steps =
            [("hun", "hun"), ("", "the tunnel is up\r\n"), ("tx\x7f", "tx\x08 \x08"), ("er2\r", "retry\r\ner2\r\n")];
        assert_eq!(kept(true, &steps), "the tunnel is up\r\nretry\r\n[typed]\r\n");
    }

    #[test]
    fn what_a_program_writes_back_is_hidden() {
        assert_eq!(kept(false, &[("hunter2\r", "Key: hunter2\r\nbad key hunter2")]), "Key: [typed]\r\nbad key [typed]");
        assert_eq!(kept(false, &[("hunter2", "> hunter2")]), "> [typed]");
    }

    #[test]
    fn an_answer_and_a_goodbye_stay() {
        assert_eq!(
            kept(true, &[("", "Go on? "), ("n\r", "n\r\n"), ("exit 3\r", "exit 3\r\n")]),
            "Go on? n\r\nexit 3\r\n"
        );
    }
}
