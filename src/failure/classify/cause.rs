//! Picks the one line that names the cause. It is often not the line that decided the class: "2 tests failed"
//! decides, and "expected 4, got 5" explains.

use super::evidence::{Clue, Evidence};
use super::shapes::{
    Location, LogLevel, ends_mid_sentence, is_arrow, is_bare_place, is_finding, location, log_level, substance,
};
use super::{status, wording};
use crate::failure::class::Class;
use crate::failure::pattern::Phrases;

/// Errors this close together are one report.
const GROUP_GAP: usize = 3;

/// The reason, and the line of output that it comes from.
pub fn explain(evidence: &Evidence, class: Class, clue: Clue) -> (String, Option<usize>) {
    let exit_code = evidence.run.exit_code;
    if let Some(reason) = harmless_reason(class, exit_code) {
        return (reason, None);
    }
    if let Some(diagnostic) = evidence.nushell_error() {
        return (diagnostic.summary.clone(), Some(diagnostic.line));
    }
    let decisive = match clue {
        Clue::Line(line) => Some(line),
        Clue::NoLine => None,
    };
    let telling = decisive.filter(|&line| evidence.says_something(line));
    let line = match class {
        Class::BuildOrTestFailure => in_a_build(evidence)
            .or(telling)
            .or_else(|| last_words(evidence))
            .or(decisive)
            .or_else(|| evidence.last_lines().next()),
        Class::GenericRuntimeFailure => at_run_time(evidence).or(telling).or_else(|| last_words(evidence)).or(decisive),
        Class::UsageOrHelp => {
            let refusal = telling.or_else(|| around_the_help(evidence));
            refusal.or_else(|| stated_before(evidence, decisive?)).or(decisive).or_else(|| last_words(evidence))
        }
        Class::AbnormalSignal | Class::UnknownFailure => decisive,
        _ => decisive.or_else(|| last_error(evidence)),
    };
    match (line.map(|line| start_of(evidence, line)), evidence.run.not_found) {
        (Some(line), _) => (wording::reason(evidence, line), Some(line)),
        (None, Some(name)) if class == Class::CommandNotFound => (format!("Command `{name}` not found"), None),
        (None, _) => (status::describe(exit_code), None),
    }
}

/// The log keeps the reason of a non-failure, so it holds none of the output.
fn harmless_reason(class: Class, exit_code: i64) -> Option<String> {
    Some(match class {
        Class::Success => "exit code 0".into(),
        Class::ProviderOrInternalArtifact => "an agent command, or a command run by an agent".into(),
        Class::UserInterrupt => "interrupted from the keyboard".into(),
        Class::InteractiveCancel => "cancelled at a prompt".into(),
        Class::PipelineNormal if status::signal(exit_code).is_some() => "the reader of its output stopped early".into(),
        Class::PipelineNormal => format!("exit code {exit_code} is a normal answer here"),
        _ => return None,
    })
}

/// The first error is the one to mend: later ones often follow from it.
fn in_a_build(evidence: &Evidence) -> Option<usize> {
    let first = |list| explanations(evidence, list).first().copied();
    let labelled = labelled_errors(evidence);
    first(wording::COMPILER)
        // pytest marks the error, and quotes the source above it with no mark.
        .or_else(|| first(Phrases("^e   *")))
        // Go prints what a test logs as it does its failures.
        .or_else(|| first(Phrases("^@_test.go:#: *want*\n^@_test.go:#: *expected*")))
        .or_else(|| first(wording::ASSERTION))
        .or_else(|| first(wording::EXCEPTION))
        .or_else(|| labelled.iter().copied().find(|&line| substance(evidence.lines[line]) > 0))
        .or_else(|| worst_finding(evidence))
        .or(labelled.first().copied())
        .or_else(|| first(wording::ERROR))
        .or_else(|| fatal_warning(evidence))
}

/// The last error is the one that stopped the program: it survived the earlier ones.
fn at_run_time(evidence: &Evidence) -> Option<usize> {
    explanations(evidence, wording::EXCEPTION)
        .pop()
        .or_else(|| last_error(evidence))
        .or_else(|| fatal_warning(evidence))
}

/// The first line of the last group of errors, whose later lines add detail.
fn last_error(evidence: &Evidence) -> Option<usize> {
    let last_group = |lines: Vec<usize>| lines.chunk_by(|a, b| b - a <= GROUP_GAP).next_back().map(|group| group[0]);
    let mut errors = explanations(evidence, wording::ERROR);
    if errors.is_empty() {
        errors = lines_where(evidence, |line| is_finding(line) || is_signed(evidence, line));
    }
    match (last_group(labelled_errors(evidence)), last_group(errors)) {
        // `CONFLICT ...` or `! [rejected] ...` just above a labelled error says more than it does.
        (Some(labelled), Some(other))
            if (other..=other + GROUP_GAP).contains(&labelled) && substance(evidence.lines[other]) > 1 =>
        {
            Some(other)
        }
        (labelled, other) => labelled.or(other),
    }
}

/// A refusal comes before a usage text or after it. What is inside may hold any words.
fn around_the_help(evidence: &Evidence) -> Option<usize> {
    let help = evidence.text.find(wording::HELP).first().copied().unwrap_or(evidence.lines.len());
    let before = |lines: Vec<usize>| lines.into_iter().find(|&line| line < help);
    labelled_errors(evidence)
        .first()
        .copied()
        .or_else(|| before(explanations(evidence, wording::ERROR)))
        .or_else(|| lines_where(evidence, |line| is_signed(evidence, line)).first().copied())
        .or_else(|| before(lines_where(evidence, |_| true)).filter(|_| help <= 2))
}

/// A request for an argument may follow the sentence that says why it is needed.
fn stated_before(evidence: &Evidence, request: usize) -> Option<usize> {
    request.checked_sub(1).filter(|&line| could_be_the_cause(evidence, line))
}

/// A linter lists its findings by place, so a mere matter of style may come before the real error.
fn worst_finding(evidence: &Evidence) -> Option<usize> {
    let mut findings = [explanations(evidence, wording::LOCATION), lines_where(evidence, is_finding)].concat();
    findings.sort_unstable();
    let severe = evidence.text.find(Phrases("^@ error\n^@ e#: *"));
    let undefined = evidence.text.find(Phrases("undefined\nnot defined\nundeclared"));
    let first_of = |lines: &[usize]| findings.iter().copied().find(|line| lines.contains(line));
    first_of(&undefined).or_else(|| first_of(&severe)).or(findings.first().copied())
}

/// With no error, a tool that fails was told to take its warnings as errors.
fn fatal_warning(evidence: &Evidence) -> Option<usize> {
    let is_counted = !evidence.text.find(Phrases("# warning*\nas errors\nstrict\nnothing to do")).is_empty();
    let warnings = evidence.text.find(Phrases("warning\nwarn"));
    warnings.into_iter().find(|&line| is_counted && evidence.says_something(line))
}

/// The first line of the sentence or list that a line is part of.
fn start_of(evidence: &Evidence, line: usize) -> usize {
    // A place may also head its finding, which then follows at once.
    let ends_a_paragraph = evidence.lines.get(line + 1).is_none_or(|next| next.trim().is_empty());
    let is_its_place = is_arrow(evidence.lines[line]) || (is_bare_place(evidence.lines[line]) && ends_a_paragraph);
    let is_broken_off =
        line > 0 && (ends_mid_sentence(evidence.lines[line - 1]) || is_its_place) && evidence.says_something(line - 1);
    heading_of(evidence, line).unwrap_or(line - usize::from(is_broken_off))
}

/// A bare name in a list says nothing without the sentence above it.
fn heading_of(evidence: &Evidence, line: usize) -> Option<usize> {
    let is_item = |at: usize| evidence.lines[at].split_whitespace().count() == 1;
    let above = (0..line).rfind(|&at| !is_item(at)).filter(|_| is_item(line))?;
    (evidence.lines[above].ends_with(':') && evidence.says_something(above)).then_some(above)
}

fn last_words(evidence: &Evidence) -> Option<usize> {
    evidence.last_lines().find(|&line| evidence.says_something(line))
}

fn labelled_errors(evidence: &Evidence) -> Vec<usize> {
    let logged = lines_where(evidence, |line| log_level(line) == Some(LogLevel::Error));
    let mut lines = [explanations(evidence, wording::LABELLED_ERROR), logged].concat();
    lines.sort_unstable();
    lines
}

/// `tar: ...` from `tar`. By convention a program puts its name only before a complaint.
fn is_signed(evidence: &Evidence, line: &str) -> bool {
    let speaker = line.split_once(": ").and_then(|(path, _)| path.rsplit('/').next());
    evidence.calls.iter().any(|call| Some(call.program()) == speaker) && substance(line) > 0
}

/// The matching lines that could be a cause.
fn explanations(evidence: &Evidence, phrases: Phrases) -> Vec<usize> {
    let mut found = evidence.find(phrases);
    found.retain(|&line| could_be_the_cause(evidence, line));
    found
}

fn lines_where(evidence: &Evidence, test: impl Fn(&str) -> bool) -> Vec<usize> {
    let passes = |&line: &usize| test(evidence.lines[line]) && !evidence.is_warning(line);
    (0..evidence.lines.len()).filter(passes).filter(|&line| could_be_the_cause(evidence, line)).collect()
}

fn could_be_the_cause(evidence: &Evidence, line: usize) -> bool {
    evidence.says_something(line) && log_level(evidence.lines[line]) != Some(LogLevel::Routine)
}

/// How far from an error's line its place is looked for.
const REACH: usize = 4;

/// `path:line` for the error on this line of output.
pub fn of_error(lines: &[&str], error: usize) -> Option<String> {
    let Location { path, line } = on_line(lines[error])
        .or_else(|| under_an_arrow(&lines[error + 1..]))
        .or_else(|| under_a_file_name(lines, error))
        .or_else(|| in_a_traceback(&lines[..error]))?;
    Some(format!("{}:{line}", path.trim_start_matches("./")))
}

fn on_line(text: &str) -> Option<Location<'_>> {
    text.split_whitespace().find_map(location)
}

/// `--> src/main.rs:2:5`, below the message.
fn under_an_arrow<'a>(below: &[&'a str]) -> Option<Location<'a>> {
    let is_arrow =
        |line: &&&str| ["-->", "┌─", "╭─[", "╭▸", ",-["].iter().any(|arrow| line.trim_start().starts_with(arrow));
    on_line(below.iter().take(REACH).take_while(|line| !line.is_empty()).find(is_arrow)?)
}

/// `  3:5  error ...`, in a list that the file's name heads.
fn under_a_file_name<'a>(lines: &[&'a str], error: usize) -> Option<Location<'a>> {
    let (line, column) = lines[error].strip_prefix(' ')?.split_whitespace().next()?.split_once(':')?;
    let path = lines[..error].iter().rfind(|above| !above.starts_with(' '))?;
    let is_place = line.parse::<u32>().is_ok() && column.parse::<u32>().is_ok();
    (is_place && path.contains('.') && !path.contains(' ')).then_some(Location { path, line })
}

/// The last frame of a Python traceback that is not in a library.
fn in_a_traceback<'a>(above: &[&'a str]) -> Option<Location<'a>> {
    let frames = above.iter().rev().take_while(|line| line.starts_with(' ')).filter_map(|frame| {
        let (path, rest) = frame.trim_start().strip_prefix("File \"")?.split_once("\", line ")?;
        Some(Location { path, line: rest.split(',').next()? })
    });
    frames.into_iter().find(|frame| !frame.path.starts_with('<') && !frame.path.contains("/lib/python"))
}
