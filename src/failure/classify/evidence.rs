//! A run, prepared for the rules.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::nushell::Diagnostic;
use super::shapes::{continues, indent, is_arrow, is_quoted_source};
use super::wording;
use crate::failure::command_line::{Invocation, calls, calls_with_aliases};
use crate::failure::diagnosis::Execution;
use crate::failure::pattern::{Haystack, Phrases};

/// What made a rule apply.
#[derive(Clone, Copy)]
pub enum Clue {
    Line(usize),
    NoLine,
}

pub struct Evidence<'a> {
    pub run: &'a Execution<'a>,
    pub calls: Vec<Invocation<'a>>,
    pub lines: &'a [&'a str],
    pub diagnostic: Option<Diagnostic>,
    /// The lines, with quoted source code blanked: it may hold any words at all.
    pub text: Haystack,
    warnings: OnceCell<Vec<usize>>,
    consequences: OnceCell<Vec<usize>>,
    trailer: OnceCell<Vec<usize>>,
    asides: OnceCell<Vec<bool>>,
}

impl<'a> Evidence<'a> {
    pub fn new(run: &'a Execution<'a>, lines: &'a [&'a str]) -> Self {
        let diagnostic = Diagnostic::find(lines);
        // Nushell's account of how a program ended is not that program's output.
        let end = diagnostic.as_ref().filter(|found| found.is_about_status()).map_or(lines.len(), |found| found.line);
        let own_words = (0..lines.len()).map(|at| if at >= end || quotes_source(lines, at) { "" } else { lines[at] });
        Self {
            run,
            calls: calls_with_aliases(run.command, run.aliases).into_iter().flat_map(through_shell).collect(),
            lines,
            diagnostic,
            text: Haystack::new(own_words),
            warnings: OnceCell::new(),
            consequences: OnceCell::new(),
            trailer: OnceCell::new(),
            asides: OnceCell::new(),
        }
    }

    /// The lines that a list matches, apart from warnings, which do not make a command fail.
    pub fn find(&self, phrases: Phrases) -> Vec<usize> {
        let mut found = self.text.find(phrases);
        found.retain(|&line| !self.is_warning(line));
        found
    }

    pub fn is_warning(&self, line: usize) -> bool {
        let warnings = self.warnings.get_or_init(|| self.text.find(wording::WARNING));
        let is_listed = |line: usize| warnings.binary_search(&line).is_ok();
        is_listed(line) || (line > 0 && is_listed(line - 1) && is_arrow(self.lines[line]))
    }

    /// False for a blank line, a summary, advice, help, a stack frame and quoted source.
    pub fn says_something(&self, line: usize) -> bool {
        self.text.line(line).chars().any(char::is_alphanumeric)
            && !is_quoted_source(self.lines, line)
            && !self.asides.get_or_init(|| self.find_asides())[line]
    }

    fn find_asides(&self) -> Vec<bool> {
        let mut asides = vec![false; self.lines.len()];
        let own_errors = self.text.find(Phrases("^error: * *\n: error: * *\n^@error: * *\n: * not *\n: no *"));
        // A real error may end with advice, or hold a count.
        for list in [wording::ADVICE, wording::HELP] {
            for line in self.text.find(list).into_iter().filter(|line| own_errors.binary_search(line).is_err()) {
                asides[line] = true;
            }
        }
        self.text.find(wording::CONSEQUENCE).into_iter().for_each(|line| asides[line] = true);
        for line in 1..asides.len() {
            asides[line] |= asides[line - 1] && continues(self.lines[line - 1], self.lines[line]);
        }
        for list in [wording::SUMMARY, wording::TRAILER] {
            self.text.find(list).into_iter().for_each(|line| asides[line] = true);
        }
        asides
    }

    /// As `find`, for any of several lists, and in no order.
    pub fn find_any(&self, lists: &[Phrases]) -> Vec<usize> {
        lists.iter().flat_map(|&list| self.find(list)).collect()
    }

    /// Nushell's report, if it does more than repeat how a program ended.
    pub fn nushell_error(&self) -> Option<&Diagnostic> {
        self.diagnostic.as_ref().filter(|diagnostic| !diagnostic.is_about_status())
    }

    /// The matching lines that do more than report an earlier error.
    pub fn causes(&self, phrases: Phrases) -> Vec<usize> {
        let mut found = self.find(phrases);
        found.retain(|line| {
            self.consequences.get_or_init(|| self.text.find(wording::CONSEQUENCE)).binary_search(line).is_err()
        });
        found
    }

    /// The lines that say something, last first. A spinner's last frame does not.
    pub fn last_lines(&self) -> impl Iterator<Item = usize> {
        (0..self.lines.len()).rev().filter(|&at| self.text.line(at).chars().any(char::is_alphanumeric))
    }

    /// The end of the output as it was received.
    pub fn last_bytes(&self) -> Cow<'a, str> {
        String::from_utf8_lossy(&self.run.output[self.run.output.len().saturating_sub(6000)..])
    }

    pub fn is_near_end(&self, line: usize, distance: usize) -> bool {
        let trailer = self.trailer.get_or_init(|| self.text.find(wording::TRAILER));
        self.last_lines()
            .filter(|at| trailer.binary_search(at).is_err())
            .nth(distance - 1)
            .is_none_or(|first| line >= first)
    }

    pub fn is_piped(&self) -> bool {
        self.calls.len() > 1 && self.run.command.contains('|')
    }

    /// Whether the line has a call that one of the descriptions, given one on each line, fits.
    pub fn calls_any(&self, descriptions: Phrases) -> bool {
        descriptions
            .patterns()
            .flat_map(|line| line.split(", "))
            .any(|wanted| self.calls.iter().any(|call| call.is(wanted)))
    }
}

/// The calls inside `sh -c '...'`, or else the call itself.
fn through_shell(call: Invocation<'_>) -> Vec<Invocation<'_>> {
    let is_shell = matches!(call.program(), "sh" | "bash" | "dash" | "zsh" | "fish" | "nu");
    let mut options = call.arguments.iter().take_while(|word| word.text.starts_with('-') || word.text == "pipefail");
    let flag = options.position(|word| word.text.ends_with('c') && !word.text.starts_with("--"));
    match flag.and_then(|at| call.arguments.get(at + 1)).filter(|_| is_shell) {
        Some(script) => calls(script.unquoted()),
        None => vec![call],
    }
}

/// `12 | code` from a compiler or Nushell, or the line under `File "x.py", line 12` in a Python traceback.
fn quotes_source(lines: &[&str], at: usize) -> bool {
    let line = lines[at].trim_start_matches([' ', '>']);
    let after_number = line.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_numbered = after_number.len() < line.len() && after_number.trim_start().starts_with(['|', '│']);
    let is_in_traceback =
        at > 0 && lines[at - 1].trim_start().starts_with("File \"") && indent(lines[at]) > indent(lines[at - 1]);
    is_numbered || is_in_traceback || line.starts_with("snippet line ")
}
