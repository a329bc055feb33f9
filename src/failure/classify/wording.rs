//! Makes a reason of the line that names the cause, by adding what completes it.

use super::evidence::Evidence;
use super::shapes::{continues, ends_mid_sentence, indent, is_pointer, pointer_label, substance};
use crate::failure::pattern::Phrases;

/// How far below a line its details are looked for.
const REACH: usize = 8;
/// Past this many bytes, only the root of a chain of errors is given.
const LONGEST_CHAIN: usize = 250;
const CAUSES: &str = "Caused by:";
/// An exception whose message has these gives the fault on a later line.
const OPENINGS: [&str; 4] = [": while ", ":  while ", " validation error for ", " validation errors for "];
const VALUE_LABELS: [&str; 9] =
    ["what():", "got:", "received:", "actual:", "but was:", "left:", "right:", "expected:", "e       assert "];

pub fn reason(evidence: &Evidence, line: usize) -> String {
    let text = bare(evidence.lines[line]);
    let (mut reason, mut last) = match last_cause(evidence, line) {
        Some((cause, at)) => (format!("{text}: {cause}"), at),
        None => (text.to_owned(), line),
    };
    for added in 0..4 {
        if added >= 2 && !ends_mid_sentence(&reason) {
            break;
        }
        let Some(next) = completion(evidence, &reason, last) else { break };
        let joint =
            if reason.ends_with(':') || continues(evidence.lines[last], evidence.lines[next]) { " " } else { ": " };
        reason = format!("{}{joint}{}", reason.trim_end_matches('.'), bare(evidence.lines[next]));
        last = next;
    }
    let reason = values_after(evidence, last).fold(reason, |reason, value| format!("{reason}, {value}"));
    if let Some((_, place)) = text.split_once(" panicked at ").filter(|_| last > line && text.ends_with(':')) {
        return format!("{} ({})", reason[text.len()..].trim_start(), place.trim_end_matches(':'));
    }
    if let Some(test) = compared_by(evidence, line) {
        return format!("{test}: {reason}");
    }
    if let Some(effect) = effect_of(evidence, line).filter(|effect| effect.len() + reason.len() < LONGEST_CHAIN) {
        return format!("{effect}. {reason}");
    }
    if let Some(root) = raised_from(evidence, line).filter(|root| root.len() + reason.len() < LONGEST_CHAIN) {
        let message = root.split_once(": ").map_or(root, |(_, message)| message);
        return if reason.contains(message) { reason } else { format!("{reason}, from {root}") };
    }
    match detail(evidence, &reason, last) {
        Some(detail) => format!("{}: {detail}", reason.trim_end_matches('.')),
        None => reason,
    }
}

/// The last of the `Cause: ...` lines just below, and where it is.
fn last_cause<'a>(evidence: &'a Evidence, line: usize) -> Option<(&'a str, usize)> {
    let is_cause = |&at: &usize| evidence.text.line(at).starts_with("cause: ");
    let at = (line + 1..evidence.lines.len()).take_while(is_cause).last()?;
    let said = bare(evidence.lines[at]);
    Some((said.split_once(": ").map_or(said, |(_, cause)| cause), at))
}

/// Bare values do not say what was compared. The failure just above them does.
fn compared_by<'a>(evidence: &'a Evidence, line: usize) -> Option<&'a str> {
    let failures = evidence.text.line(line).starts_with("expected:").then(|| evidence.find(ERROR))?;
    let above = failures.into_iter().rfind(|&at| at < line && line - at <= 3 && evidence.says_something(at))?;
    Some(bare(evidence.lines[above]).trim_end_matches(':'))
}

/// The exception that began a Python chain of `raise ... from`. It is printed first.
fn raised_from<'a>(evidence: &'a Evidence, line: usize) -> Option<&'a str> {
    let link = (0..line).find(|&at| evidence.text.line(at).starts_with("the above exception was the direct cause"))?;
    let root = evidence.find(EXCEPTION).into_iter().rfind(|&at| at < link)?;
    Some(bare(evidence.lines[root]))
}

/// The error that a `Caused by: ...` line explains.
fn effect_of<'a>(evidence: &'a Evidence, line: usize) -> Option<&'a str> {
    let is_cause = |at: usize| ["caused by: ", "[cause]: "].iter().any(|mark| evidence.text.line(at).starts_with(mark));
    let is_effect = |&at: &usize| !is_cause(at) && !evidence.lines[at].starts_with([' ', '\t']);
    let effect = is_cause(line).then(|| (0..line).rfind(is_effect))??;
    Some(bare(evidence.lines[effect]).trim_end_matches('.')).filter(|effect| !effect.is_empty())
}

/// Without a frame around it, or pytest's mark.
fn bare(line: &str) -> &str {
    let text = line.trim().trim_matches(['│', '━']).trim();
    text.strip_prefix("E  ").unwrap_or(text).trim_start()
}

/// The next line that says something, if the text so far is a heading or half a sentence.
fn completion(evidence: &Evidence, text: &str, last: usize) -> Option<usize> {
    let mut below = (last + 1..evidence.lines.len()).take(REACH);
    if evidence.lines.get(last + 1).is_some_and(|next| continues(evidence.lines[last], next)) {
        return below.next().filter(|&next| evidence.says_something(next));
    }
    let has_rule_below = evidence.lines.get(last + 1).is_some_and(|next| next.starts_with("-----"));
    if text.ends_with(':') && !has_rule_below {
        let after_a_traceback = || evidence.find(EXCEPTION).into_iter().find(|&next| next > last);
        return below.find(|&next| evidence.says_something(next)).or_else(after_a_traceback);
    }
    let is_heading = is_heading(text) || evidence.lines[last].ends_with("━━━");
    if !is_heading || values_after(evidence, last).next().is_some() {
        return None;
    }
    let details: Vec<usize> =
        below.filter(|&next| evidence.says_something(next) && substance(evidence.lines[next]) > 0).collect();
    let is_message = |next: &&usize| evidence.text.line(**next).trim_start_matches('"').starts_with("message");
    details.iter().find(is_message).or(details.first()).copied()
}

/// Whether it says only that something failed, or when, or where.
fn is_heading(text: &str) -> bool {
    let lower = text.to_lowercase();
    let (start, end) = lower.rsplit_once(": ").unwrap_or(("", &lower));
    let only_says_when = start.is_empty() && ["error while ", "error during "].iter().any(|when| end.contains(when));
    let only_says_where = substance(end) < 2 && (end.contains("error at line ") || is_error_in(end));
    let opens_a_report = lower.split(": ").count() == 2 && OPENINGS.iter().any(|opening| lower.contains(opening));
    substance(text) == 0 || text.ends_with([':', '{']) || only_says_when || only_says_where || opens_a_report
}

/// `error in main`
fn is_error_in(text: &str) -> bool {
    text.split_once(" in ").is_some_and(|(label, _)| label.starts_with("error") && !label.contains(' '))
}

/// What was expected and what came, under a failed assertion.
fn values_after<'a>(evidence: &'a Evidence, line: usize) -> impl Iterator<Item = &'a str> {
    let below = (line + 1..evidence.lines.len()).take(3).filter(|&next| !evidence.lines[next].trim().is_empty());
    below
        .take_while(|&next| VALUE_LABELS.iter().any(|label| evidence.text.line(next).starts_with(label)))
        .map(|next| bare(evidence.lines[next]))
}

/// The end of a list of causes, the first item of a list, or the label under the source when the headline is as short
/// as "mismatched types".
fn detail(evidence: &Evidence, reason: &str, line: usize) -> Option<String> {
    let below = &evidence.lines[line + 1..evidence.lines.len().min(line + 1 + REACH)];
    if let Some(heading) = below.iter().take(3).position(|next| next.trim() == CAUSES) {
        return root_of_causes(&evidence.lines[line + 1 + heading..]);
    }
    let arrows = below.iter().take_while(|next| next.trim_start().starts_with(['├', '│', '╰']));
    if let Some(root) = arrows.filter_map(|next| next.trim_start().strip_prefix("╰─▶")).last() {
        return Some(root.trim().to_owned());
    }
    let item =
        below.first().and_then(|next| next.trim_start().strip_prefix("- ").or(next.trim_start().strip_prefix("→ ")));
    let is_under_it = || indent(below[0]) > indent(evidence.lines[line]) && evidence.says_something(line + 1);
    if let Some(item) = item.filter(|item| is_under_it() && reason.len() + item.len() < LONGEST_CHAIN) {
        return Some(item.trim().to_owned());
    }
    let pointer = below.iter().take_while(|next| !next.is_empty()).find(|next| is_pointer(next))?;
    pointer_label(pointer).filter(|_| substance(reason) <= 2 || reason.contains("syntax error")).map(str::to_owned)
}

/// The causes stand under one heading, or each under its own. The system's error does not say what it was about.
fn root_of_causes(lines: &[&str]) -> Option<String> {
    let list = lines.iter().take_while(|line| line.is_empty() || line.starts_with(' ') || line.trim() == CAUSES);
    let causes: Vec<&str> = list
        .filter(|line| line.starts_with(' ') && substance(line) > 0 && !line.contains('|'))
        .map(|cause| cause.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' '))
        .collect();
    match causes[..] {
        [.., subject, root] if root.contains("(os error ") => Some(format!("{subject}: {root}")),
        _ => causes.last().map(|root| (*root).to_owned()),
    }
}

pub const ADVICE: Phrases = Phrases(include_str!("phrases/advice.txt"));
pub const ANSWER: Phrases = Phrases(include_str!("phrases/answer.txt"));
pub const ANSWERING_PROGRAMS: Phrases = Phrases(include_str!("phrases/answering_programs.txt"));
pub const ASSERTION: Phrases = Phrases(include_str!("phrases/assertion.txt"));
pub const BROKEN_PIPE: Phrases = Phrases(include_str!("phrases/broken_pipe.txt"));
pub const BUILD: Phrases = Phrases(include_str!("phrases/build.txt"));
pub const BUILD_TOOLS: Phrases = Phrases(include_str!("phrases/build_tools.txt"));
pub const BUILD_VERBS: Phrases = Phrases(include_str!("phrases/build_verbs.txt"));
pub const CANCEL: Phrases = Phrases(include_str!("phrases/cancel.txt"));
pub const COMPILER: Phrases = Phrases(include_str!("phrases/compiler.txt"));
pub const CONSEQUENCE: Phrases = Phrases(include_str!("phrases/consequence.txt"));
pub const CRASH: Phrases = Phrases(include_str!("phrases/crash.txt"));
pub const EARLY_READERS: Phrases = Phrases(include_str!("phrases/early_readers.txt"));
pub const ERROR: Phrases = Phrases(include_str!("phrases/error.txt"));
pub const EXCEPTION: Phrases = Phrases(include_str!("phrases/exception.txt"));
pub const HELP: Phrases = Phrases(include_str!("phrases/help.txt"));
pub const INTERRUPT: Phrases = Phrases(include_str!("phrases/interrupt.txt"));
pub const LABELLED_ERROR: Phrases = Phrases(include_str!("phrases/labelled_error.txt"));
pub const LOADER: Phrases = Phrases(include_str!("phrases/loader.txt"));
pub const LOCATION: Phrases = Phrases(include_str!("phrases/location.txt"));
pub const NOT_FOUND: Phrases = Phrases(include_str!("phrases/not_found.txt"));
pub const PERMISSION: Phrases = Phrases(include_str!("phrases/permission.txt"));
pub const PICKERS: Phrases = Phrases(include_str!("phrases/pickers.txt"));
pub const QUESTION: Phrases = Phrases(include_str!("phrases/question.txt"));
pub const QUIET_QUESTIONS: Phrases = Phrases(include_str!("phrases/quiet_questions.txt"));
pub const REFUSAL: Phrases = Phrases(include_str!("phrases/refusal.txt"));
pub const REPORT_QUESTIONS: Phrases = Phrases(include_str!("phrases/report_questions.txt"));
pub const SETUP: Phrases = Phrases(include_str!("phrases/setup.txt"));
pub const SPAWN: Phrases = Phrases(include_str!("phrases/spawn.txt"));
pub const STATED_CAUSE: Phrases = Phrases(include_str!("phrases/stated_cause.txt"));
pub const SUMMARY: Phrases = Phrases(include_str!("phrases/summary.txt"));
pub const TEST_REPORT: Phrases = Phrases(include_str!("phrases/test_report.txt"));
pub const TRAILER: Phrases = Phrases(include_str!("phrases/trailer.txt"));
pub const USAGE: Phrases = Phrases(include_str!("phrases/usage.txt"));
pub const WARNING: Phrases = Phrases(include_str!("phrases/warning.txt"));
