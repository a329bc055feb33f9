//! Asks whether an agent may make a tool call.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::consent::{DenialMessage, KeyJudge};
use super::keyboard::Keyboard;
use super::output::{Style, columns};
use crate::abi::Approval;
use crate::app::sink::{ApprovalQuestion, Consent};
use crate::text::{cells, reveal, scrub, width};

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

/// Past this many rows, the top of a request may have left the screen.
const TALL: usize = 12;

pub struct QuestionText<'a>(pub &'a ApprovalQuestion<'a>);

impl<'a> std::ops::Deref for QuestionText<'a> {
    type Target = ApprovalQuestion<'a>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl QuestionText<'_> {
    pub fn text(&self, columns: usize, colour: bool) -> String {
        let heading = Style::BOLD | Style::YELLOW;
        let title = format!("{} asks to use {}", self.agent, reveal(&self.approval.name).escape_debug());
        let mut lines = vec![(heading, title.clone())];
        lines.extend(reveal(&self.subject()).lines().map(|line| (Style::PLAIN, format!("  {line}"))));
        lines.extend(self.diff_lines());
        let rows: usize = lines.iter().map(|(_, line)| width(line).div_ceil(columns.max(1)).max(1)).sum();
        if rows > TALL {
            lines.push((heading, format!("{title}{}", self.reminder())));
        }
        lines.push((Style::DIM, format!("  in {}", on_one_line(self.cwd))));
        if self.approval.lasting {
            lines.push((Style::YELLOW, "  The agent offers only to allow this from now on.".to_owned()));
        }
        let message_key = if self.takes_message { " · m deny with a message" } else { "" };
        lines.push((Style::DIM, format!("  a allow {} for this session{message_key}", self.again)));
        let lines = lines.iter().map(|(style, line)| style.paint(line, colour) + "\n");
        lines.chain([Style::BOLD.paint("Allow? [y/N] ", colour)]).collect()
    }

    /// A command is shown exactly, and a path from the project's root.
    fn subject(&self) -> String {
        let Approval { args, paths, command, .. } = self.approval;
        if let Some(command) = command {
            return command.clone();
        }
        let unlisted_paths = paths.iter().filter(|path| !args.contains(path));
        let shorten =
            |word: &'_ String| if paths.contains(word) { self.in_project(word).to_owned() } else { word.clone() };
        let mut words: Vec<String> = args.iter().chain(unlisted_paths).map(shorten).collect();
        words.dedup_by(|word, earlier| word == earlier && !paths.is_empty());
        // An argument is quoted only where the reader could not otherwise tell where it ends.
        let is_ambiguous = |word: &str| words.len() > 1 && (word.is_empty() || word.contains(char::is_whitespace));
        let quoted = words.iter().map(|word| if is_ambiguous(word) { format!("{word:?}") } else { word.clone() });
        quoted.collect::<Vec<_>>().join(" ")
    }

    fn diff_lines(&self) -> Vec<(Style, String)> {
        let paint = |line: &str| match line.split_at_checked(4) {
            Some((marker @ ("--- " | "+++ "), path)) => (Style::DIM, format!("  {marker}{}", self.in_project(path))),
            _ if line.starts_with('@') => (Style::DIM, format!("  {line}")),
            _ if line.starts_with('+') => (Style::GREEN, format!("  {line}")),
            _ if line.starts_with('-') => (Style::RED, format!("  {line}")),
            _ => (Style::PLAIN, format!("  {line}")),
        };
        let diff = self.approval.diff.as_deref().unwrap_or_default().replace("\r\n", "\n");
        reveal(&diff).lines().map(paint).collect()
    }

    /// The files, again, for below a long diff.
    fn reminder(&self) -> String {
        let in_diff =
            self.approval.diff.iter().flat_map(|diff| diff.lines()).filter_map(|line| line.strip_prefix("+++ "));
        let files: Vec<&str> = match self.approval.paths.as_slice() {
            [] => in_diff.collect(),
            paths => paths.iter().map(String::as_str).collect(),
        };
        let files: Vec<String> = files.iter().map(|path| on_one_line(self.in_project(path))).collect();
        if files.is_empty() { ", as shown above".to_owned() } else { format!(" on {}", files.join(", ")) }
    }

    fn in_project<'p>(&self, path: &'p str) -> &'p str {
        let inside = Path::new(path).strip_prefix(self.project).ok().and_then(Path::to_str);
        inside.filter(|rest| !rest.is_empty() && self.project.parent().is_some()).unwrap_or(path)
    }
}

fn on_one_line(text: &str) -> String {
    reveal(text).replace('\n', "\\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(approval: &Approval) -> String {
        let project = Path::new("/work/app");
        let (again, takes_message) = ("this", true);
        QuestionText(&ApprovalQuestion {
            agent: "coder",
            approval,
            cwd: "/work/app/src",
            project,
            again,
            takes_message,
        })
        .text(80, false)
    }

    fn edit(path: &str, added: usize) -> Approval {
        let diff = Some(format!("--- {path}\n+++ {path}\n@@ -40,0 +40,{added} @@\n{}", "+new\n".repeat(added)));
        Approval { name: "edit".into(), args: vec![path.into()], paths: vec![path.into()], diff, ..Approval::default() }
    }

    #[test]
    fn paths_are_shown_from_the_root_only_inside_the_project() {
        let inside = shown(&edit("/work/app/src/a.rs", 1));
        assert!(inside.contains("\n  src/a.rs\n  --- src/a.rs\n") && inside.contains("in /work/app/src\n"), "{inside}");
        assert!(shown(&edit("/work/apple/a.rs", 1)).contains("\n  /work/apple/a.rs\n"));
    }

    #[test]
    fn a_long_diff_ends_with_its_file() {
        let text = shown(&edit("/work/app/src/a.rs", 200));
        assert_eq!(text.lines().nth_back(3), Some("coder asks to use edit on src/a.rs"));
    }

    #[test]
    fn a_command_is_shown_exactly() {
        let command = Some("rm /work/app/a\u{202e}".to_owned());
        let text = shown(&Approval { command, paths: vec!["/work/app/a".into()], ..Approval::default() });
        assert!(text.contains("\n  rm /work/app/a\\u{202e}\n"), "{text}");
    }
}
