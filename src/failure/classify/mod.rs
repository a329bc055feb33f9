//! Which class a run belongs to, and which line says why. The first rule in [`rules::RULES`] that applies decides.

mod cause;
mod checks;
mod evidence;
mod nushell;
mod phrases;
mod rules;
mod status;

use super::pattern::Haystack;
use super::{Class, Execution};
use evidence::Evidence;

pub struct Verdict {
    pub class: Class,
    pub reason: String,
    /// The index of the line of output that `reason` comes from.
    pub line: Option<usize>,
}

/// `lines` is the run's output as the screen showed it.
pub fn classify(run: &Execution, lines: &[&str]) -> Verdict {
    let evidence = Evidence::new(run, lines);
    let decided = rules::RULES.iter().find_map(|rule| Some((rule.class, rule.apply(&evidence)?)));
    let (class, clue) = decided.unwrap_or((Class::UnknownFailure, rules::Clue::NoLine));
    cause::explain(&evidence, class, clue)
}

/// The indexes of the lines that seem to report an error.
pub fn error_lines(lines: &[impl AsRef<str>]) -> Vec<usize> {
    let haystack = Haystack::new(lines.iter().map(AsRef::as_ref));
    let mut found = [phrases::ERROR, phrases::ASSERTION, phrases::COMPILER].map(|list| haystack.find(list)).concat();
    found.sort_unstable();
    found.dedup();
    found
}

/// The name in Nushell's "Command `name` not found".
pub fn missing_command(output: &str) -> Option<&str> {
    output.lines().rev().find_map(|line| Some(line.split_once("Command `")?.1.split_once("` not found")?.0))
}
