//! Asks whether an agent may make a tool call.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::consent::KeyJudge;
use super::diff_lines::numbered;
use super::keyboard::{CTRL_C, Keyboard};
use super::line_input::{LineEnd, LineInput};
use super::markdown::Markdown;
use super::output::{Style, columns};
use super::steering_line::{SteeringLine, Typing};
use crate::abi::Approval;
use crate::app::sink::{ApprovalQuestion, Asker, Consent, Interruption};
use crate::text::{listed, one_line, path_end, reveal, scrub, width};

const TICK: Duration = Duration::from_millis(25);
const MESSAGE_PROMPT: &str = "Message: ";
/// By then the user may be in another window.
const RINGS_AFTER: Duration = Duration::from_secs(10);

/// When the last question ended.
static LAST_ANSWER: Mutex<Option<Instant>> = Mutex::new(None);

/// The terminal, while the user is asked something.
pub struct Dialogue<'a> {
    pub keyboard: &'a mut Keyboard,
    pub steering: &'a mut SteeringLine,
    /// Whether an answer is still wanted.
    pub is_open: &'a mut dyn FnMut() -> bool,
    pub colour: bool,
}

impl Dialogue<'_> {
    pub fn begin(&mut self, asker: &Asker, text: &str) {
        let bell = if asker.waited >= RINGS_AFTER { "\x07" } else { "" };
        let about = asker.about.map(|about| {
            Style::DIM.paint(&one_line(&format!("── {about}"), columns().saturating_sub(1)), self.colour) + "\n"
        });
        self.keyboard.write(&format!("{bell}{}{text}", about.unwrap_or_default()));
    }

    pub fn read_until(&mut self, mut hear: impl FnMut(&mut Self, &[u8]) -> Option<Consent>) -> Consent {
        loop {
            let Ok(keys) = self.keyboard.read(TICK) else { return Consent::Interrupt };
            // As the terminal itself would.
            if keys.contains(&CTRL_C) {
                self.keyboard.typed_ahead.clear();
            }
            if let Some(consent) = hear(self, &keys) {
                return consent;
            }
            if !(self.is_open)() {
                return Consent::Unanswered;
            }
        }
    }

    /// While a message for the agent is half typed, no key can be an answer. It gives how the question ended meanwhile.
    pub fn finish_line(&mut self) -> Option<Consent> {
        if !self.steering.is_begun() {
            return None;
        }
        let hint = one_line(
            "To answer, first end your line with Enter, or clear it with Ctrl-U.",
            columns().saturating_sub(1),
        );
        self.keyboard.write(&format!("{}\n", Style::DIM.paint(&hint, self.colour)));
        let mut shown = None;
        let ending = self.read_until(|Self { keyboard, steering, .. }, keys| {
            if steering.hear(keys, &mut keyboard.typed_ahead) == Some(Interruption::CtrlC) {
                return Some(Consent::Interrupt);
            }
            let line = steering.footer(&[], false);
            if std::mem::replace(&mut shown, line.clone()) != line {
                keyboard.write(&format!("\r{}\x1b[K", line.unwrap_or_default()));
            }
            (!steering.is_begun()).then_some(Consent::Allow)
        });
        self.keyboard.write("\r\x1b[A\x1b[J");
        Some(ending).filter(|ending| *ending != Consent::Allow)
    }

    /// Shows the whole request, and waits for an answer.
    pub fn approve(&mut self, question: &ApprovalQuestion, has_shown_plan: bool) -> Consent {
        let mut last_answer = LAST_ANSWER.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(plan) = question.approval.plan.as_ref().filter(|_| !has_shown_plan) {
            let mut markdown = Markdown::new(columns(), self.colour);
            self.keyboard.write(&(markdown.push(plan) + &markdown.finish()));
        }
        self.begin(&question.asker, &QuestionText(question).text(columns(), self.colour));
        let consent = match self.yes_or_no(&Style::BOLD.paint("Allow? [y/N] ", self.colour), *last_answer) {
            Consent::DenyWith(_) if question.takes_message => self.read_message(),
            Consent::DenyWith(_) => Consent::Deny,
            consent => consent,
        };
        *last_answer = Some(Instant::now());
        self.keyboard.write(&match consent {
            Consent::Allow => "allowed\n".to_owned(),
            Consent::AllowAgain => format!("allowed {}\n", question.scope),
            Consent::Unanswered => "the agent stopped waiting, or was answered elsewhere\n".to_owned(),
            Consent::Interrupt => "not allowed\n".to_owned(),
            _ => "denied\n".to_owned(),
        });
        consent
    }

    fn yes_or_no(&mut self, prompt: &str, mut last_answer: Option<Instant>) -> Consent {
        loop {
            self.keyboard.write(prompt);
            if self.steering.is_begun() {
                self.keyboard.write("\n");
                let ending = self.finish_line();
                self.keyboard.write(&format!("\x1b[A\r\x1b[K{prompt}"));
                if let Some(ending) = ending {
                    return ending;
                }
                last_answer = Some(Instant::now());
            }
            let mut judge = KeyJudge::new(Instant::now(), last_answer, &self.keyboard.typed_ahead);
            let consent = self.read_until(|Self { keyboard, steering, .. }, keys| {
                let mut strays = Vec::new();
                let consent = judge.hear(keys, Instant::now(), &mut strays);
                if steering.takes_keys() {
                    _ = steering.hear(&strays, &mut keyboard.typed_ahead)
                } else {
                    keyboard.typed_ahead.extend(strays)
                }
                consent.or(steering.is_begun().then_some(Consent::Unattended))
            });
            if consent != Consent::Unattended {
                return consent;
            }
            self.keyboard.write("\r\x1b[K");
        }
    }

    fn read_message(&mut self) -> Consent {
        self.keyboard.write(&format!("\n{MESSAGE_PROMPT}"));
        let mut message = LineInput::default();
        let consent = self.read_until(|dialogue, keys| {
            let end = message.hear(keys);
            if !keys.is_empty() {
                let room = columns().saturating_sub(MESSAGE_PROMPT.len() + 1);
                dialogue.keyboard.write(&format!("\r{MESSAGE_PROMPT}{}\x1b[K", message.shown(room)));
            }
            Some(match end? {
                LineEnd::Enter => message.take().map_or(Consent::Deny, Consent::DenyWith),
                LineEnd::Escape => Consent::Deny,
                LineEnd::CtrlC => Consent::Interrupt,
            })
        });
        self.keyboard.write("\n");
        consent
    }
}

/// Asks a question whose answer is no unless `y` is pressed. Ctrl-C gives `None`.
pub fn confirm(keyboard: &mut Keyboard, question: &str, mut is_open: impl FnMut() -> bool) -> Option<bool> {
    let mut dialogue =
        Dialogue { keyboard, steering: &mut SteeringLine::new(Typing::Ahead), is_open: &mut is_open, colour: false };
    let consent = dialogue.yes_or_no(&format!("{} [y/N] ", scrub(question)), None);
    dialogue.keyboard.write(if consent == Consent::Allow { "yes\n" } else { "no\n" });
    (consent != Consent::Interrupt && consent != Consent::Unanswered).then_some(consent == Consent::Allow)
}

/// Past this many rows, the top of a request may have left the screen.
const TALL: usize = 18;

struct QuestionText<'a>(&'a ApprovalQuestion<'a>);

impl QuestionText<'_> {
    fn text(&self, columns: usize, colour: bool) -> String {
        let (ApprovalQuestion { asker, approval, cwd, again, scope, .. }, heading) =
            (self.0, Style::BOLD | Style::YELLOW);
        let files = listed(self.files().iter().map(|path| on_one_line(self.in_project(path))));
        let title = match (&approval.plan, reveal(&approval.name).escape_debug()) {
            (Some(_), _) => format!("{} asks to go ahead with this plan", asker.agent),
            (_, tool) if files.is_empty() => format!("{} asks to use {tool}", asker.agent),
            (_, tool) => format!("{} asks to use {tool} on {files}", asker.agent),
        };
        let mut lines = vec![(heading, title.clone())];
        lines.extend(
            approval
                .reason
                .iter()
                .map(|reason| (Style::DIM | Style::ITALIC, format!("  Its reason: {}", one_line(reason, 300)))),
        );
        lines.extend(reveal(&self.subject()).lines().map(|line| (Style::PLAIN, format!("  {line}"))));
        lines.extend(
            approval
                .diff
                .iter()
                .flat_map(|diff| numbered(diff, |path| self.in_project(path)))
                .map(|line| (line.style, line.text)),
        );
        let rows: usize = lines.iter().map(|(_, line)| width(line).div_ceil(columns.max(1)).max(1)).sum();
        if rows > TALL {
            lines.push((heading, if files.is_empty() { format!("{title}, as shown above") } else { title }));
        }
        if approval.plan.is_none() && (files.is_empty() || asker.about.is_some()) {
            // A checkout's path is long, and only its end tells anything.
            let cwd =
                if asker.about.is_some() && width(cwd) + 5 > columns { path_end(cwd, 3) } else { (*cwd).to_owned() };
            lines.push((Style::DIM, format!("  in {}", on_one_line(&cwd))));
        }
        if approval.lasting {
            lines.push((Style::YELLOW, "  The agent offers only to allow this from now on.".to_owned()));
        }
        let again = approval.plan.is_none().then(|| format!("a allow {again} {scope}"));
        let keys: Vec<String> =
            again.into_iter().chain(self.0.takes_message.then(|| "m deny with a message".to_owned())).collect();
        lines.push((Style::DIM, format!("  {}", keys.join(" · "))));
        lines.iter().map(|(style, line)| style.paint(line, colour) + "\n").collect()
    }

    /// Those that the title names. A command is shown by itself.
    fn files(&self) -> Vec<&str> {
        let Approval { paths, diff, command: None, .. } = self.0.approval else { return Vec::new() };
        match paths.as_slice() {
            [] => {
                diff.iter().flat_map(|diff| diff.lines().nth(1)).filter_map(|line| line.strip_prefix("+++ ")).collect()
            }
            paths => paths.iter().map(String::as_str).collect(),
        }
    }

    /// A command exactly, or else what the title leaves out.
    fn subject(&self) -> String {
        let Approval { args, command, plan, .. } = self.0.approval;
        if let Some(command) = command {
            return command.clone();
        }
        let files = self.files();
        let (in_title, others) = files.split_at(files.len().min(8));
        let words = args.iter().map(String::as_str).filter(|word| !in_title.contains(word) && plan.is_none());
        let words: Vec<&str> =
            words.chain(others.iter().copied().filter(|path| !args.iter().any(|word| word == path))).collect();
        // An argument is quoted only where the reader could not otherwise tell where it ends.
        let is_ambiguous = |word: &str| words.len() > 1 && (word.is_empty() || word.contains(char::is_whitespace));
        let quoted = words.iter().map(|word| if is_ambiguous(word) { format!("{word:?}") } else { (*word).to_owned() });
        quoted.collect::<Vec<_>>().join(" ")
    }

    fn in_project<'p>(&self, path: &'p str) -> &'p str {
        let inside = Path::new(path).strip_prefix(self.0.project).ok().and_then(Path::to_str);
        inside.filter(|rest| !rest.is_empty() && self.0.project.parent().is_some()).unwrap_or(path)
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
            asker: Asker { agent: "coder", ..Asker::default() },
            scope: "now",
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
        assert!(inside.starts_with("coder asks to use edit on src/a.rs\n    40 +new\n  a allow"), "{inside}");
        assert!(shown(&edit("/work/apple/a.rs", 1)).contains(" on /work/apple/a.rs\n"));
    }

    #[test]
    fn a_long_diff_ends_with_its_file() {
        let text = shown(&edit("/work/app/src/a.rs", 200));
        assert_eq!(text.lines().nth_back(1), Some("coder asks to use edit on src/a.rs"));
    }

    #[test]
    fn a_command_is_shown_exactly() {
        let command = Some("rm /work/app/a\u{202e}".to_owned());
        let text = shown(&Approval { command, paths: vec!["/work/app/a".into()], ..Approval::default() });
        assert!(text.contains("\n  rm /work/app/a\\u{202e}\n"), "{text}");
    }
}
