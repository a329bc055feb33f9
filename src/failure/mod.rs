//! Why a command failed: pure functions, plus the log.
//!
//! 1. [`diagnose`] turns a finished [`Execution`] into a [`Diagnosis`]. Nothing in a diagnosis holds a secret.
//! 2. [`decide`] says what to show for its class in the user's [`Mode`].
//! 3. [`local_fixes`] gives corrected command lines, best first. The caller offers the first that parses as Nushell.
//! 4. [`FailureLog::append`] stores a [`Record`].
//! 5. [`prompt`] is what an agent is asked, [`proposed_fixes`] reads commands out of its answer, and
//!    [`FailureLog::set_analysis`] stores both.
//!
//! All of this runs in a process that has just started, while the user waits for a prompt, so nothing here compiles a
//! regular expression or builds an index.

mod class;
mod classify;
mod command_line;
mod excerpt;
mod fix;
mod log;
mod pattern;
mod prompt;
mod redact;
mod screen;
#[cfg(test)]
mod tests;

pub use class::{Class, Disposition, Mode, decide};
pub use fix::{Facts, FileKind, local_fixes, proposed_fixes};
pub use log::{FailureLog, LogError, Record};
pub use prompt::prompt;
pub use redact::redact;

use redact::Redactor;

/// The longest command line that is stored or sent.
const MAX_COMMAND_BYTES: usize = 4000;
const MAX_REASON_BYTES: usize = 300;

/// A command line that has finished.
#[derive(Debug, Clone, Copy, Default)]
pub struct Execution<'a> {
    /// As typed, secrets included.
    pub command: &'a str,
    /// Signal N is -N, or 128 + N from another shell.
    pub exit_code: i64,
    /// What the terminal received, or plain text. Empty if nothing was captured.
    pub output: &'a [u8],
    /// The name that Nushell's `command_not_found` hook was given, if it fired.
    pub not_found: Option<&'a str>,
    /// An agent ran the command, not the user.
    pub by_agent: bool,
    /// The shell's variables. The value of one with a name like `API_TOKEN` is redacted wherever it appears.
    pub environment: &'a [(String, String)],
}

/// What can be said about a run without an agent. Every text is redacted, and its only control characters are
/// newline and tab.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnosis {
    pub class: Class,
    /// One line that names the cause: a line of the output if there is one, else what the exit code means.
    pub reason: String,
    pub command: String,
    /// The output as the screen showed it, in at most 8 KB.
    pub excerpt: String,
}

pub fn diagnose(run: &Execution) -> Diagnosis {
    let redactor = Redactor::new(run.command, run.environment);
    // Redaction comes before any cut, which could leave half of a secret unrecognisable.
    let text = redactor.apply(&screen::render(run.output));
    let lines: Vec<&str> = text.lines().collect();
    let verdict = classify::classify(run, &lines);
    let command = screen::printable(&redactor.apply(run.command));
    let reason = screen::printable(&redactor.apply(&verdict.reason)).split_whitespace().collect::<Vec<_>>().join(" ");
    Diagnosis {
        class: verdict.class,
        reason: excerpt::shorten(&reason, MAX_REASON_BYTES).into_owned(),
        command: excerpt::shorten(&command, MAX_COMMAND_BYTES).into_owned(),
        excerpt: excerpt::excerpt(&lines, verdict.line),
    }
}
