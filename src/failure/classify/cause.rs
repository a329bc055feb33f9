//! Picks the one line that names the cause. It is often not the line that decided the class: "2 tests failed"
//! decides, and "expected 4, got 5" explains.

use super::evidence::{Clue, Evidence};
use super::{phrases, status};
use crate::failure::class::Class;
use crate::failure::pattern::Phrases;

pub struct Verdict {
    pub class: Class,
    pub reason: String,
    /// The index of the line of output that `reason` comes from.
    pub line: Option<usize>,
}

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
    if let Some(diagnostic) = evidence.nushell_error() {
        return Verdict { class, reason: diagnostic.summary.clone(), line: Some(diagnostic.line) };
    }
    let decisive = match clue {
        Clue::Line(line) => Some(line),
        Clue::NoLine => None,
    };
    let line = match class {
        Class::BuildOrTestFailure => first_of(
            evidence,
            &[
                phrases::COMPILER,
                phrases::ASSERTION,
                phrases::EXCEPTION,
                phrases::LABELLED_ERROR,
                phrases::LOCATION,
                phrases::ERROR,
            ],
        )
        .or(decisive),
        Class::GenericRuntimeFailure => {
            evidence.causes(phrases::EXCEPTION).pop().or_else(|| last_error(evidence)).or(decisive)
        }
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

fn first_of(evidence: &Evidence, lists: &[Phrases]) -> Option<usize> {
    lists.iter().find_map(|&list| evidence.causes(list).first().copied())
}

/// The first line of the last group of errors: earlier groups were survived, and later lines add detail.
fn last_error(evidence: &Evidence) -> Option<usize> {
    let last_group = |list| evidence.causes(list).chunk_by(|a, b| b - a <= 3).next_back().map(|group| group[0]);
    match (last_group(phrases::LABELLED_ERROR), last_group(phrases::ERROR)) {
        // `CONFLICT ...` or `! [rejected] ...` just above a labelled error says more than it does.
        (Some(labelled), Some(other)) if (other..=other + 3).contains(&labelled) => Some(other),
        (labelled, other) => labelled.or(other),
    }
}

/// The line, joined to what completes it: the message after `panicked at src/main.rs:2:5:`, or the value that was
/// received after the one that was expected.
fn with_continuation(evidence: &Evidence, line: usize) -> String {
    let text = evidence.lines[line].trim().trim_matches('│').trim();
    let mut following =
        evidence.lines[line + 1..].iter().take(3).map(|next| next.trim()).filter(|next| !next.is_empty());
    let is_value = |next: &&str| {
        ["got:", "received:", "actual:", "but was:", "left:", "right:"]
            .iter()
            .any(|label| next.to_lowercase().starts_with(label))
    };
    let (head, place) =
        match (text.split_once(" panicked at "), text.ends_with(':').then(|| following.next()).flatten()) {
            (Some((_, place)), Some(message)) => (message.to_owned(), format!(" ({})", place.trim_end_matches(':'))),
            (None, Some(next)) => (format!("{text} {next}"), String::new()),
            (_, None) => (text.strip_prefix("E  ").unwrap_or(text).to_owned(), String::new()),
        };
    following.take_while(is_value).fold(head, |reason, value| format!("{reason}, {value}")) + &place
}
