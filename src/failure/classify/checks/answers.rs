//! Signs that a non-zero status is a program's answer, or comes from a closed pipe.

use super::{runs_a_build, script, when};
use crate::failure::classify::evidence::{Clue, Evidence};
use crate::failure::classify::wording;
use crate::failure::command_line::Invocation;
use crate::failure::pattern::Phrases;

/// `producer | head`, where the producer reports the closed pipe as an error.
pub fn reader_left_early(evidence: &Evidence) -> Option<Clue> {
    const NAMES_THE_PIPE: Phrases = Phrases("stdout\nstandard output\nwrite error\n141\nsignal 13");
    let line = evidence.text.find(wording::BROKEN_PIPE).pop()?;
    // The pipe may be inside a script, and then only the message says which one broke.
    let is_piped = evidence.is_piped() || evidence.text.find(NAMES_THE_PIPE).contains(&line);
    // A stack trace may follow, of any length.
    let is_last_error = evidence.is_near_end(line, 12) || evidence.calls_any(wording::EARLY_READERS);
    let nushell_failed_after = evidence.diagnostic.as_ref().is_some_and(|diagnostic| diagnostic.line >= line);
    when(is_piped && is_last_error && !nushell_failed_after)
}

/// Some runtimes leave a closed pipe with a code of their own and no message. All that shows is that `head` got
/// every line that it asked for.
pub fn head_got_its_lines(evidence: &Evidence) -> Option<Clue> {
    if !evidence.is_piped() || !evidence.calls.last()?.is("head") {
        return None;
    }
    let heads = evidence.calls.iter().filter(|call| call.is("head"));
    let wanted: usize = heads.map(lines_wanted).sum::<Option<usize>>()?;
    when(evidence.lines.len() == wanted && evidence.find(wording::ERROR).is_empty() && !runs_a_build(evidence))
}

/// The 5 in `head -5`, `head -n 5` or `head --lines=5`.
fn lines_wanted(head: &Invocation) -> Option<usize> {
    let Some(last) = head.arguments.last() else { return Some(10) };
    let count: u32 = last.text.trim_start_matches(|c: char| !c.is_ascii_digit()).parse().ok()?;
    usize::try_from(count).ok()
}

/// `grep` found nothing, `diff` saw a difference.
pub fn status_is_an_answer(evidence: &Evidence) -> Option<Clue> {
    let (call, description) = answering_call(evidence)?;
    if evidence.nushell_error().is_some() {
        return None;
    }
    let errors = error_lines_outside_data(evidence);
    // Only a listed program, by itself, is known well enough to tell its complaints from its report.
    let is_known = evidence.calls.len() == 1 && !description.starts_with("* ");
    if is_known {
        when(!has_complaint(evidence, call, &errors))
    } else {
        when(errors.is_empty() && evidence.find(wording::HELP).is_empty())
    }
}

/// The call for which this exit code is listed as an answer, and the list's description of it.
fn answering_call<'a>(evidence: &'a Evidence) -> Option<(&'a Invocation<'a>, &'static str)> {
    let code = evidence.run.exit_code.to_string();
    wording::ANSWERING_PROGRAMS
        .patterns()
        .filter_map(|line| line.split_once(": "))
        .filter(|(codes, _)| codes.split(' ').any(|listed| listed == code))
        .flat_map(|(_, descriptions)| descriptions.split(", "))
        .find_map(|description| Some((evidence.calls.iter().rfind(|call| call.is(description))?, description)))
}

/// What a comparison prints is the user's data, whatever words it holds.
fn error_lines_outside_data(evidence: &Evidence) -> Vec<usize> {
    const MISMATCH: Phrases = Phrases("mismatch\n!error\n!fatal");
    let is_diff = has_hunk(evidence);
    let is_data = |line: &str| {
        let is_file_header = line.starts_with("diff ") || line.starts_with("Index: ");
        line.starts_with(['<', '>', '+', '-', ' ', '\t', '!', '@']) || (is_diff && is_file_header)
    };
    let answers = evidence.find_any(&[wording::ANSWER, MISMATCH]);
    let mut errors = evidence.find_any(&[wording::ERROR, wording::USAGE, wording::PERMISSION, wording::NOT_FOUND]);
    errors.retain(|at| !answers.contains(at) && !is_data(evidence.lines[*at]));
    errors
}

/// Whether one of these lines is the program's own, as in `grep: x: No such file`, or announces itself as an error.
fn has_complaint(evidence: &Evidence, call: &Invocation, errors: &[usize]) -> bool {
    let labelled = evidence.find_any(&[wording::LABELLED_ERROR, wording::EXCEPTION]);
    errors.iter().any(|at| {
        let speaker = evidence.text.line(*at).split_once(": ").and_then(|(path, _)| path.rsplit('/').next());
        let is_announced = labelled.contains(at) || matches!(speaker, Some("usage" | "sudo"));
        speaker == Some(call.program()) || (is_announced && !call.is("*diff"))
    })
}

fn has_hunk(evidence: &Evidence) -> bool {
    evidence.lines.iter().any(|line| line.starts_with("@@ "))
}

/// Whatever prints a unified diff and exits with 1 has been asked whether there is a difference.
pub fn printed_only_a_diff(evidence: &Evidence) -> Option<Clue> {
    const STARTS: [&str; 7] = [" ", "+", "-", "@@ ", "\\ ", "diff ", "index "];
    // A line of one word names a file.
    let belongs_in_a_diff = |line: &&str| !line.contains(' ') || STARTS.iter().any(|start| line.starts_with(start));
    let is_diff = has_hunk(evidence) && evidence.lines.iter().all(belongs_in_a_diff);
    when(evidence.run.exit_code == 1 && is_diff && !runs_a_build(evidence))
}

/// By convention, a tool that is asked a question answers no with 1, and says nothing or just that.
pub fn quiet_question_got_no(evidence: &Evidence) -> Option<Clue> {
    let [call] = evidence.calls.as_slice() else { return None };
    if evidence.run.exit_code != 1 {
        return None;
    }
    let said_no = matches!(evidence.lines, ["false" | "False" | "no"]);
    let said_nothing = || evidence.text.find(wording::WARNING).len() == evidence.lines.len();
    when(said_no || (asks_quietly(evidence, call) && said_nothing()))
}

fn asks_quietly(evidence: &Evidence, call: &Invocation) -> bool {
    const DOES_WORK: Phrases = Phrases("* install, * run, * exec, wget, ssh, scp");
    let is_installed_tool = script(call).is_none() && !runs_a_build(evidence);
    let hides_its_errors = evidence.run.command.contains("e>");
    evidence.calls_any(wording::QUIET_QUESTIONS)
        && (is_installed_tool || call.is("* --check"))
        && !evidence.calls_any(DOES_WORK)
        && !hides_its_errors
}

/// A tool that was asked a question and reported no error. This is weak evidence, so it comes late.
pub fn question_got_a_report(evidence: &Evidence) -> Option<Clue> {
    when(evidence.run.exit_code == 1 && evidence.calls.len() == 1 && evidence.calls_any(wording::REPORT_QUESTIONS))
}

/// A formatter that is told to change nothing lists the files that it would have changed.
pub fn formatter_listed_files(evidence: &Evidence) -> Option<Clue> {
    let is_formatter = evidence.calls_any(Phrases("*fmt, *format, * fmt, * format, prettier, stylua"));
    let changes_nothing = evidence.calls_any(Phrases("* -l, * --list*, * -check, * --check"));
    let is_file = |line: &&str| line.contains('.') && !line.contains([' ', ':']);
    let lists_files = !evidence.lines.is_empty() && evidence.lines.iter().all(is_file);
    when(is_formatter && changes_nothing && lists_files)
}

/// "Nothing to commit" may also end a report on a merge that failed, and a script may take an answer for a failure.
pub fn ended_with_an_answer(evidence: &Evidence) -> Option<Clue> {
    let answers = evidence.find(wording::ANSWER);
    let line = *answers.last().filter(|&&line| evidence.is_near_end(line, 2))?;
    let has_error =
        evidence.find(Phrases("^conflict (*): *\n^error: *\n^fatal: *")).iter().any(|at| !answers.contains(at));
    let has_failed_after = evidence.find(Phrases("failed")).iter().any(|&at| at > line);
    (!has_error && !has_failed_after).then_some(Clue::Line(line))
}
