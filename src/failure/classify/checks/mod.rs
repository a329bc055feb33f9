//! The rules that take more than a list of phrases.

mod answers;
mod failures;
mod harmless;

use super::evidence::{Clue, Evidence};
use super::wording;
use crate::failure::command_line::Invocation;
use crate::failure::pattern::Phrases;

pub use answers::*;
pub use failures::*;
pub use harmless::*;

pub fn when(applies: bool) -> Option<Clue> {
    applies.then_some(Clue::NoLine)
}

pub fn first(evidence: &Evidence, phrases: Phrases) -> Option<Clue> {
    evidence.find(phrases).first().copied().map(Clue::Line)
}

/// A known build tool, or a script with a name like `run_tests.sh`.
pub fn runs_a_build(evidence: &Evidence) -> bool {
    let mut words = evidence
        .calls
        .iter()
        .filter_map(script)
        .flat_map(|path| path.rsplit('/').next().unwrap_or(path).split(['.', '_', '-']));
    words.any(|word| matches!(word, "test" | "tests" | "spec" | "build")) || evidence.calls_any(wording::BUILD_TOOLS)
}

/// The path of the user's own program, if that is what the call runs.
pub fn script<'a>(call: &Invocation<'a>) -> Option<&'a str> {
    let is_interpreter =
        ["python*", "node", "ruby", "perl", "php", "lua*", "bash", "sh", "nu"].iter().any(|name| call.is(name));
    let path = if is_interpreter { call.arguments.first()?.text } else { call.head.text };
    let is_installed = !is_interpreter && path.trim_start_matches('^').starts_with('/') && path.contains("/bin/");
    (path.contains(['.', '/']) && !is_installed).then_some(path)
}
