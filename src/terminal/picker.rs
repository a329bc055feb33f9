//! An agent's question: its choices, and room for the user's own words.

use std::time::{Duration, Instant};

use super::approval::Dialogue;
use super::keyboard::CTRL_C;
use super::line_input::{LineEnd, LineInput};
use super::output::{Style, columns};
use crate::abi::{Question, UserAnswer};
use crate::app::sink::{Asker, Consent};
use crate::text::{one_line, scrub};

/// Keys that follow the question, or each other, sooner than this were typed before it could be read.
const CALM: Duration = Duration::from_millis(400);
const MOST_ROWS: usize = 10;

pub fn ask(dialogue: &mut Dialogue, asker: &Asker, question: &Question) -> Consent {
    let subject = question.header.as_ref().map(|header| format!(" about {}", one_line(header, 40))).unwrap_or_default();
    let (title, colour) = (format!("{} asks{subject}", asker.agent), dialogue.colour);
    dialogue.begin(
        asker,
        &format!("{}\n{}\n", (Style::BOLD | Style::YELLOW).paint(&title, colour), scrub(question.text.trim())),
    );
    if let Some(consent) = dialogue.finish_line() {
        return consent;
    }
    let mut picker = Picker { question, at: 0, picked: Vec::new(), words: LineInput::default() };
    let (mut rows, mut calm_from) = (0, Some(Instant::now() + CALM));
    let mut redraw = |dialogue: &mut Dialogue, lines: &[String]| {
        let up = if rows > 1 { format!("\x1b[{}A", rows - 1) } else { String::new() };
        dialogue.keyboard.write(&format!("\r{up}\x1b[J{}", lines.join("\n")));
        rows = lines.len();
    };
    redraw(dialogue, &picker.lines(colour));
    let consent = dialogue.read_until(|dialogue, keys| {
        calm_from.take_if(|time| *time <= Instant::now());
        if keys.is_empty() {
            return None;
        }
        if calm_from.is_some() && !keys.contains(&CTRL_C) {
            dialogue.keyboard.typed_ahead.extend(keys);
            calm_from = Some(Instant::now() + CALM);
            return None;
        }
        let consent = picker.hear(keys);
        redraw(dialogue, &picker.lines(colour));
        consent
    });
    let said = match &consent {
        Consent::Answer(_) if question.secret => "> (hidden)".to_owned(),
        Consent::Answer(answer) => {
            format!("> {}", answer.choices.iter().chain(&answer.message).cloned().collect::<Vec<_>>().join(", "))
        }
        Consent::Unanswered => "The agent no longer waits for this.".to_owned(),
        _ => "not answered".to_owned(),
    };
    redraw(dialogue, &[Style::BOLD.paint(&scrub(said), colour), String::new()]);
    consent
}

struct Picker<'a> {
    question: &'a Question,
    /// One past the choices is the row for the user's own words.
    at: usize,
    picked: Vec<usize>,
    words: LineInput,
}

impl Picker<'_> {
    fn hear(&mut self, keys: &[u8]) -> Option<Consent> {
        let Question { choices, multiple, words: takes_words, .. } = self.question;
        let (rows, is_on_choice) = ((choices.len() + usize::from(*takes_words)).max(1), self.at < choices.len());
        match keys {
            b"\x1b[A" | b"\x1bOA" | b"\x10" => self.at = (self.at + rows - 1) % rows,
            b"\x1b[B" | b"\x1bOB" | b"\x0e" | b"\t" => self.at = (self.at + 1) % rows,
            b" " if is_on_choice => self.toggle(),
            [digit @ b'1'..=b'9', rest @ ..]
                if is_on_choice && usize::from(digit - b'1') < rows && matches!(rest, [] | [b'\r' | b'\n']) =>
            {
                self.at = usize::from(digit - b'1');
                self.toggle();
                return (!rest.is_empty()).then(|| self.answer()).flatten();
            }
            _ => {
                let end = self.words.hear(keys);
                if !takes_words {
                    self.words.take();
                } else if !self.words.is_empty() && !matches!(keys, [b'\r' | b'\n']) {
                    self.at = choices.len();
                }
                return match end? {
                    LineEnd::Enter => self.answer(),
                    LineEnd::Escape => Some(Consent::Deny),
                    LineEnd::CtrlC => Some(Consent::Interrupt),
                };
            }
        }
        self.picked.retain(|_| *multiple);
        None
    }

    fn toggle(&mut self) {
        if self.picked.extract_if(.., |picked| *picked == self.at).count() == 0 && self.at < self.question.choices.len()
        {
            self.picked.push(self.at);
        }
    }

    fn answer(&mut self) -> Option<Consent> {
        let is_several = self.question.multiple && !self.picked.is_empty();
        let picked = if is_several { self.picked.clone() } else { vec![self.at] };
        let choices: Vec<String> =
            picked.iter().filter_map(|at| Some(self.question.choices.get(*at)?.label.clone())).collect();
        let message = (choices.is_empty() || is_several).then(|| self.words.take()).flatten();
        (message.is_some() || !choices.is_empty())
            .then(|| Consent::Answer(UserAnswer { choices, message, ..UserAnswer::allowing() }))
    }

    fn lines(&self, colour: bool) -> Vec<String> {
        let (Question { choices, multiple, secret, .. }, room) = (self.question, columns().saturating_sub(10));
        let row = |at: usize, text: String| {
            let line = format!("{} {}. {text}", if at == self.at { "❯" } else { " " }, at + 1);
            if at == self.at { Style::CYAN.paint(&line, colour) } else { line }
        };
        let mut lines = Vec::new();
        for (at, choice) in choices.iter().enumerate().skip((self.at + 1).saturating_sub(MOST_ROWS)).take(MOST_ROWS) {
            let mark = if !multiple {
                ""
            } else if self.picked.contains(&at) {
                "[x] "
            } else {
                "[ ] "
            };
            lines.push(row(at, format!("{mark}{}", one_line(&choice.label, room))));
            let description = choice.description.iter().filter(|_| at == self.at || choices.len() <= MOST_ROWS / 2);
            let parts = description.flat_map(|text| wrapped(text, room, if at == self.at { 4 } else { 1 }));
            lines.extend(parts.map(|part| Style::DIM.paint(&format!("     {part}"), colour)));
        }
        if self.question.words {
            let typed = self.words.shown(room);
            let typed = if *secret { "•".repeat(typed.chars().count()) } else { typed };
            lines.push(row(choices.len(), if typed.is_empty() { "Type your own answer".to_owned() } else { typed }));
        }
        let keys = format!("↑↓ move{} · Enter answers · Esc skips", if *multiple { " · Space picks" } else { "" });
        lines.push(Style::DIM.paint(&one_line(&keys, room), colour));
        lines
    }
}

/// At most so many lines, of which the last may be cut.
fn wrapped(text: &str, room: usize, most: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        let is_full = lines.len() == most;
        match lines.last_mut().filter(|line| is_full || crate::text::width(line) + word.len() < room) {
            Some(line) => *line = format!("{line} {word}"),
            None => lines.push(word.to_owned()),
        }
    }
    lines.iter().map(|line| one_line(line, room)).collect()
}
