//! Which class a run belongs to, and which line says why. The first rule in [`rules::RULES`] that applies decides.

mod cause;
mod checks;
mod evidence;
mod nushell;
pub mod phrases;
mod rules;
mod status;

use super::class::Class;
use super::execution::Execution;
use cause::Verdict;
use evidence::{Clue, Evidence};
pub use nushell::missing_command;

/// `lines` is the run's output as the screen showed it.
pub fn classify(run: &Execution, lines: &[&str]) -> Verdict {
    let evidence = Evidence::new(run, lines);
    let decided = rules::RULES.iter().find_map(|rule| Some((rule.class, rule.apply(&evidence)?)));
    let (class, clue) = decided.unwrap_or((Class::UnknownFailure, Clue::NoLine));
    cause::explain(&evidence, class, clue)
}
