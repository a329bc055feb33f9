//! Picks the one line that names the cause. It is often not the line that decided the class: "2 tests failed"
//! decides, and "expected 4, got 5" explains.

use super::evidence::Evidence;
use super::rules::Clue;
use super::{Verdict, phrases, status};
use crate::failure::Class;
use crate::failure::pattern::Phrases;

pub fn explain(evidence: &Evidence, class: Class, clue: Clue) -> Verdict {
    let exit_code = evidence.run.exit_code;
    let without_line = |reason: String| Verdict { class, reason, line: None };
    // The log keeps the reason of a non-failure, and none of its output.
    match class {
        Class::Success => return without_line("exit code 0".into()),
        Class::ProviderOrInternalArtifact => {
            return without_line("an agent command, or a command run by an agent".into());
        }
        Class::UserInterrupt => return without_line("interrupted from the keyboard".into()),
        Class::InteractiveCancel => return without_line("cancelled at a prompt".into()),
        Class::PipelineNormal if status::signal(exit_code).is_some() => {
            return without_line("the reader of its output stopped early".into());
        }
        Class::PipelineNormal => return without_line(format!("exit code {exit_code} is a normal answer here")),
        _ => {}
    }
    if let Some(diagnostic) = evidence.diagnostic.as_ref().filter(|diagnostic| !diagnostic.is_about_status()) {
        return Verdict { class, reason: diagnostic.summary.clone(), line: Some(diagnostic.line) };
    }
    let decisive = match clue {
        Clue::Line(line) => Some(line),
        Clue::NoLine => None,
    };
    let line = match class {
        Class::BuildOrTestFailure => {
            first_of(evidence, &[phrases::COMPILER, phrases::ASSERTION, phrases::EXCEPTION, phrases::ERROR])
                .or(decisive)
        }
        Class::GenericRuntimeFailure => thrown(evidence).or_else(|| last_error(evidence)).or(decisive),
        Class::AbnormalSignal | Class::UnknownFailure => decisive,
        _ => decisive.or_else(|| last_error(evidence)),
    };
    let line = line.or_else(|| evidence.last_lines().next().filter(|_| class == Class::BuildOrTestFailure));
    match (line, evidence.run.not_found) {
        (Some(line), _) => Verdict { class, reason: with_continuation(evidence, line), line: Some(line) },
        (None, Some(name)) if class == Class::CommandNotFound => without_line(format!("Command `{name}` not found")),
        (None, _) => without_line(status::describe(exit_code)),
    }
}

/// The matching lines that do more than report an earlier error.
fn causes(evidence: &Evidence, list: Phrases) -> Vec<usize> {
    let mut found = evidence.find(list);
    if !found.is_empty() {
        let consequences = evidence.find(phrases::CONSEQUENCE);
        found.retain(|line| consequences.binary_search(line).is_err());
    }
    found
}

fn first_of(evidence: &Evidence, lists: &[Phrases]) -> Option<usize> {
    lists.iter().find_map(|&list| causes(evidence, list).first().copied())
}

fn thrown(evidence: &Evidence) -> Option<usize> {
    causes(evidence, phrases::EXCEPTION).pop()
}

/// The first line of the last group of errors: earlier groups were survived, and later lines add detail.
fn last_error(evidence: &Evidence) -> Option<usize> {
    causes(evidence, phrases::ERROR).chunk_by(|a, b| b - a <= 3).next_back().map(|group| group[0])
}

/// A line like `thread 'main' panicked at src/main.rs:2:5:` only introduces the next.
fn with_continuation(evidence: &Evidence, line: usize) -> String {
    let text = evidence.lines[line].trim();
    let next = evidence.lines[line + 1..].iter().take(2).map(|next| next.trim()).find(|next| !next.is_empty());
    match (next, text.split_once(" panicked at ")) {
        (Some(next), Some((_, place))) if text.ends_with(':') => format!("{next} ({})", place.trim_end_matches(':')),
        (Some(next), _) if text.ends_with(':') => format!("{text} {next}"),
        _ => text.strip_prefix("E  ").unwrap_or(text).to_owned(),
    }
}
