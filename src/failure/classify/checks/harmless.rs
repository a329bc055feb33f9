//! Signs that a non-zero exit is not a failure.

use super::{runs_a_build, script, when};
use crate::failure::classify::evidence::Evidence;
use crate::failure::classify::phrases;
use crate::failure::classify::rules::Clue;
use crate::failure::command_line::Call;
use crate::failure::pattern::Phrases;

/// Our commands explain their own errors. `^agent` and `./agent` are other programs.
pub fn is_ours(evidence: &Evidence) -> Option<Clue> {
    let is_ours = |call: &Call| call.head.text == "agent" || call.program() == "nu_plugin_agent";
    let ours = evidence.calls.iter().filter(|call| is_ours(call)).count();
    // In `gti diff | agent send` or `agent send ...; cargo test`, the other command may be the one that failed.
    let other_failed = || {
        ours < evidence.calls.len()
            && match &evidence.diagnostic {
                Some(diagnostic) => diagnostic.is_about_status() || diagnostic.code.ends_with("external_command"),
                None => evidence.run.exit_code != 1 || evidence.run.not_found.is_some() || !evidence.lines.is_empty(),
            }
    };
    when(evidence.run.by_agent || (ours > 0 && !other_failed()))
}

pub fn picker_was_closed(evidence: &Evidence) -> Option<Clue> {
    when(
        matches!(evidence.run.exit_code, 1 | 130)
            && evidence.calls_any(phrases::PICKERS)
            && evidence.find(phrases::ERROR).is_empty(),
    )
}

/// The terminal echoes Ctrl-C as `^C`, and many programs then exit with a code of their own.
pub fn ctrl_c_was_echoed(evidence: &Evidence) -> Option<Clue> {
    let is_echo = |line: &str| {
        line.split_once("^C").is_some_and(|(before, after)| {
            let is_advice = after.starts_with(" to ") || before.ends_with(['(', '"', '\'', '`', '/', '^', '[']);
            !is_advice && (before.is_empty() || !after.starts_with(|c: char| c.is_ascii_lowercase() || c == ' '))
        })
    };
    // The bytes are searched and not the screen, where a progress bar may have drawn over the echo.
    let ending = evidence.last_bytes();
    when(
        evidence.run.exit_code > 0
            && ending.split(['\r', '\n']).any(|line| !line.contains(['|', '│']) && is_echo(line)),
    )
}

/// `producer | head`, where the producer reports the closed pipe as an error.
pub fn reader_left_early(evidence: &Evidence) -> Option<Clue> {
    let is_piped = evidence.calls.len() > 1 && evidence.run.command.contains('|');
    let line = evidence.text.find(phrases::BROKEN_PIPE).pop().filter(|_| is_piped)?;
    when(evidence.is_near_end(line, 12) && evidence.diagnostic.as_ref().is_none_or(|diagnostic| diagnostic.line < line))
}

/// `grep` found nothing, `diff` saw a difference.
pub fn status_is_an_answer(evidence: &Evidence) -> Option<Clue> {
    let code = evidence.run.exit_code.to_string();
    let answers = |call: &&Call| {
        phrases::ANSWERING_PROGRAMS.patterns().filter_map(|line| line.split_once(": ")).any(|(codes, descriptions)| {
            codes.split(' ').any(|listed| listed == code) && descriptions.split(", ").any(|wanted| call.is(wanted))
        })
    };
    let call = evidence.calls.iter().rfind(answers)?;
    if evidence.diagnostic.as_ref().is_some_and(|diagnostic| !diagnostic.is_about_status()) {
        return None;
    }
    // What a comparison prints is the user's data, whatever words it holds.
    let is_data = |at: usize| evidence.lines[at].starts_with(['<', '>', '+', '-', ' ', '\t', '!', '@']);
    let is_complaint = |at: usize| {
        let speaker =
            evidence.text.line(at).split_once(": ").map(|(speaker, _)| speaker.rsplit('/').next().unwrap_or(speaker));
        evidence.calls.len() > 1
            || speaker.is_some_and(|speaker| {
                speaker == call.program()
                    || (!call.is("*diff") && ["error", "fatal", "usage", "sudo"].contains(&speaker))
            })
    };
    let lists = [phrases::ERROR, phrases::USAGE, phrases::PERMISSION, phrases::NOT_FOUND];
    let answer_lines = evidence.find(phrases::ANSWER);
    let mut errors = lists.into_iter().flat_map(|list| evidence.find(list)).filter(|at| !answer_lines.contains(at));
    when(!errors.any(|at| !is_data(at) && is_complaint(at)))
}

/// Whatever prints a unified diff and exits with 1 has been asked whether there is a difference.
pub fn printed_only_a_diff(evidence: &Evidence) -> Option<Clue> {
    let is_diff = |line: &&str| {
        line.is_empty() || [" ", "+", "-", "@@ ", "\\ ", "diff ", "index "].iter().any(|start| line.starts_with(start))
    };
    let has_hunk = evidence.lines.iter().any(|line| line.starts_with("@@ "));
    when(evidence.run.exit_code == 1 && has_hunk && evidence.lines.iter().all(is_diff) && !runs_a_build(evidence))
}

/// By convention, a tool that is told to keep quiet, or asked `is-something`, answers no with a silent 1.
pub fn quiet_question_got_no(evidence: &Evidence) -> Option<Clue> {
    let [call] = evidence.calls.as_slice() else { return None };
    let has = |words: &[&str]| words.iter().any(|word| call.is(&format!("* {word}")));
    let asks = has(&["--quiet", "--exit-code", "--exit-status", "--exists", "exists", "is-*", "has-*"])
        && !has(&["install", "run"]);
    let is_tool = script(call).is_none() && !runs_a_build(evidence);
    when(evidence.run.exit_code == 1 && evidence.lines.is_empty() && asks && is_tool)
}

/// A yes-or-no question near the end, not answered with yes, and followed by no error of another kind.
pub fn question_was_declined(evidence: &Evidence) -> Option<Clue> {
    let line = evidence.text.find(phrases::QUESTION).pop().filter(|&line| evidence.is_near_end(line, 5))?;
    let question = evidence.text.line(line);
    let answer = question.rsplit([' ', ']', ')', '?', ':', '›']).next().unwrap_or_default();
    let takes_enter_as_yes = evidence.lines[line].contains("Y/n") && answer.is_empty();
    if matches!(answer, "y" | "yes" | "j" | "ja" | "o" | "oui" | "s" | "是") || takes_enter_as_yes {
        return None;
    }
    let expected = [phrases::CONSEQUENCE, phrases::CANCEL, Phrases("cancel*\nabort*\ndeclined")]
        .map(|list| evidence.find(list))
        .concat();
    let failed_later = evidence.find(phrases::ERROR).iter().any(|at| *at > line && !expected.contains(at));
    (!failed_later).then_some(Clue::Line(line))
}

/// Ctrl-D at `Name: ` leaves the cursor on that line.
pub fn prompt_was_left_unanswered(evidence: &Evidence) -> Option<Clue> {
    let last_line = evidence.text.line(evidence.last_lines().next()?);
    when(
        last_line.ends_with([':', '?', '>'])
            && evidence.last_bytes().rsplit('\n').next()?.contains([':', '?', '>'])
            && evidence.run.exit_code == 1,
    )
}
