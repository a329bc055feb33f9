//! Which class a run belongs to, and which line says why. The first rule in [`rules::RULES`] that applies decides.

mod cause;
mod checks;
mod evidence;
pub mod failing_tests;
mod nushell;
mod rules;
mod shapes;
mod status;
pub mod wording;

use super::class::Class;
use super::diagnosis::Execution;
use evidence::{Clue, Evidence};
use failing_tests::FailingTests;

pub use nushell::missing_command;

pub struct Verdict {
    pub class: Class,
    pub rule: &'static str,
    pub reason: String,
    /// The index of the line of output that `reason` comes from.
    pub line: Option<usize>,
    pub place: Option<String>,
    pub failing_tests: Option<FailingTests>,
}

/// `lines` is the run's output as the screen showed it.
pub fn classify(run: &Execution, lines: &[&str]) -> Verdict {
    let evidence = Evidence::new(run, lines);
    let decided = rules::RULES.iter().find_map(|rule| Some((rule, rule.apply(&evidence)?)));
    let (rule, clue) = decided.unwrap_or((&rules::NO_EVIDENCE, Clue::NoLine));
    let (reason, line) = cause::explain(&evidence, rule.class, clue);
    let is_build = rule.class == Class::BuildOrTestFailure;
    let is_in_code = is_build || (rule.class == Class::GenericRuntimeFailure && evidence.nushell_error().is_none());
    Verdict {
        class: rule.class,
        rule: rule.name,
        reason,
        line,
        place: line.filter(|_| is_in_code).and_then(|line| cause::of_error(lines, line)),
        failing_tests: (rule.name == "test_report").then(|| failing_tests::find(lines)).flatten(),
    }
}
