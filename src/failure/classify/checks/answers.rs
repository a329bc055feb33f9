//! Signs that a non-zero status is a program's answer, or comes from a closed pipe.

use super::{runs_a_build, script, when};
use crate::failure::classify::evidence::Evidence;
use crate::failure::classify::phrases;
use crate::failure::classify::rules::Clue;
use crate::failure::command_line::Invocation;
use crate::failure::pattern::Phrases;

/// `producer | head`, where the producer reports the closed pipe as an error.
pub fn reader_left_early(evidence: &Evidence) -> Option<Clue> {
    let line = evidence.text.find(phrases::BROKEN_PIPE).pop()?;
    // The pipe may be inside a script, and then only the message says which one broke.
    let is_piped = evidence.is_piped()
        || evidence.text.find(Phrases("stdout\nstandard output\nwrite error\n141\nsignal 13")).contains(&line);
    // A stack trace may follow, of any length.
    let is_last_error = evidence.is_near_end(line, 12) || evidence.calls_any(phrases::EARLY_READERS);
    when(is_piped && is_last_error && evidence.diagnostic.as_ref().is_none_or(|diagnostic| diagnostic.line < line))
}

/// Some runtimes leave a closed pipe with a code of their own and no message. All that shows is that `head` got
/// every line that it asked for.
pub fn head_got_its_lines(evidence: &Evidence) -> Option<Clue> {
    evidence.calls.last().filter(|call| call.is("head") && evidence.is_piped())?;
    let count = |head: &Invocation| match head.arguments.last() {
        Some(count) => {
            count.text.trim_start_matches(|c: char| !c.is_ascii_digit()).parse::<u32>().ok().map(|count| count as usize)
        }
        None => Some(10),
    };
    let wanted: usize = evidence.calls.iter().filter(|call| call.is("head")).map(count).sum::<Option<usize>>()?;
    when(evidence.lines.len() == wanted && evidence.find(phrases::ERROR).is_empty() && !runs_a_build(evidence))
}

/// `grep` found nothing, `diff` saw a difference.
pub fn status_is_an_answer(evidence: &Evidence) -> Option<Clue> {
    let code = evidence.run.exit_code.to_string();
    let entries = phrases::ANSWERING_PROGRAMS.patterns().filter_map(|line| line.split_once(": "));
    let (call, description) = entries
        .filter(|(codes, _)| codes.split(' ').any(|listed| listed == code))
        .flat_map(|(_, descriptions)| descriptions.split(", "))
        .find_map(|wanted| Some((evidence.calls.iter().rfind(|call| call.is(wanted))?, wanted)))?;
    if evidence.diagnostic.as_ref().is_some_and(|diagnostic| !diagnostic.is_about_status()) {
        return None;
    }
    // Only a listed program, by itself, is known well enough to tell its complaints from its report.
    let is_known = evidence.calls.len() == 1 && !description.starts_with("* ");
    let shows_differences = evidence.lines.iter().any(|line| line.starts_with("@@ "));
    let announced = [phrases::LABELLED_ERROR, phrases::EXCEPTION].map(|list| evidence.find(list)).concat();
    let is_complaint = |at: usize| {
        let speaker = evidence.text.line(at).split_once(": ").and_then(|(speaker, _)| speaker.rsplit('/').next());
        // What a comparison prints is the user's data, whatever words it holds.
        let is_data = evidence.lines[at].starts_with(['<', '>', '+', '-', ' ', '\t', '!', '@'])
            || (shows_differences && ["diff ", "Index: "].iter().any(|start| evidence.lines[at].starts_with(start)));
        let is_announced = announced.contains(&at) || matches!(speaker, Some("usage" | "sudo"));
        !is_data && (!is_known || speaker == Some(call.program()) || (is_announced && !call.is("*diff")))
    };
    let lists = [phrases::ERROR, phrases::USAGE, phrases::PERMISSION, phrases::NOT_FOUND];
    let answer_lines = [phrases::ANSWER, Phrases("mismatch\n!error\n!fatal")].map(|list| evidence.find(list)).concat();
    let mut errors = lists.into_iter().flat_map(|list| evidence.find(list)).filter(|at| !answer_lines.contains(at));
    when(!errors.any(is_complaint) && (is_known || evidence.find(phrases::HELP).is_empty()))
}

/// Whatever prints a unified diff and exits with 1 has been asked whether there is a difference.
pub fn printed_only_a_diff(evidence: &Evidence) -> Option<Clue> {
    // A line of one word names a file.
    let is_diff = |line: &&str| {
        !line.contains(' ')
            || [" ", "+", "-", "@@ ", "\\ ", "diff ", "index "].iter().any(|start| line.starts_with(start))
    };
    let has_hunk = evidence.lines.iter().any(|line| line.starts_with("@@ "));
    when(evidence.run.exit_code == 1 && has_hunk && evidence.lines.iter().all(is_diff) && !runs_a_build(evidence))
}

/// By convention, a tool that is asked a question answers no with 1, and says nothing or just that.
pub fn quiet_question_got_no(evidence: &Evidence) -> Option<Clue> {
    let [call] = evidence.calls.as_slice() else { return None };
    let does_work =
        |call: &Invocation| ["* install", "* run", "* exec", "wget", "ssh", "scp"].iter().any(|work| call.is(work));
    let is_tool = (call.is("* --check") || (script(call).is_none() && !runs_a_build(evidence))) && !does_work(call);
    let asks = is_tool && evidence.calls_any(phrases::QUIET_QUESTIONS) && !evidence.run.command.contains("e>");
    let said_no = matches!(evidence.lines, ["false" | "False" | "no"]);
    when(
        evidence.run.exit_code == 1
            && (said_no || (asks && evidence.text.find(phrases::WARNING).len() == evidence.lines.len())),
    )
}

/// A tool that was asked a question and reported no error. This is weak evidence, so it comes late.
pub fn question_got_a_report(evidence: &Evidence) -> Option<Clue> {
    when(evidence.run.exit_code == 1 && evidence.calls.len() == 1 && evidence.calls_any(phrases::REPORT_QUESTIONS))
}

/// A formatter that is told to change nothing lists the files that it would have changed.
pub fn formatter_listed_files(evidence: &Evidence) -> Option<Clue> {
    let is_file = |line: &&str| line.contains('.') && !line.contains([' ', ':']);
    when(
        evidence.calls_any(Phrases("*fmt, *format, * fmt, * format, prettier, stylua"))
            && evidence.calls_any(Phrases("* -l, * --list*, * -check, * --check"))
            && !evidence.lines.is_empty()
            && evidence.lines.iter().all(is_file),
    )
}
