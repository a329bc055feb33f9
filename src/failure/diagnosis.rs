use super::class::Class;
use super::classify::failing_tests::FailingTests;
use super::command_line::Alias;
use super::redact::Redactor;
use super::{classify, excerpt, screen};

/// The longest command line that is stored or sent.
pub const MAX_COMMAND_BYTES: usize = 4000;
const MAX_REASON_BYTES: usize = 300;

/// What can be said about a run without an agent. Every text is redacted, and its only control characters are
/// newline and tab.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnosis {
    pub class: Class,
    /// The name of the rule that chose the class.
    pub rule: &'static str,
    /// One line that names the cause: a line of the output if there is one, else what the exit code means.
    pub reason: String,
    /// Where in the code the cause is, as `path:line`.
    pub place: Option<String>,
    pub failing_tests: Option<FailingTests>,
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
        rule: verdict.rule,
        place: verdict.place.filter(|place| place.len() <= MAX_REASON_BYTES),
        failing_tests: verdict.failing_tests,
        reason: excerpt::shorten(&reason, MAX_REASON_BYTES).into_owned(),
        command: excerpt::shorten(&command, MAX_COMMAND_BYTES).into_owned(),
        excerpt: excerpt::excerpt(&lines, verdict.line),
    }
}

/// A command line that has finished.
#[derive(Debug, Clone, Copy, Default)]
pub struct Execution<'a> {
    /// As typed, secrets included.
    pub command: &'a str,
    /// Signal N is -N, or 128 + N from another shell.
    pub exit_code: i64,
    /// What the terminal received, or plain text. Empty if nothing was captured.
    pub output: &'a [u8],
    /// A program that the line calls and that is not there.
    pub not_found: Option<&'a str>,
    /// An agent ran the command, not the user.
    pub by_agent: bool,
    /// The shell's variables. The value of one with a name like `API_TOKEN` is redacted wherever it appears.
    pub environment: &'a [(String, String)],
    pub aliases: &'a [Alias],
}
