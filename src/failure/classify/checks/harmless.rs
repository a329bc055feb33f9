//! Signs that a command was ours, or that the user ended it.

use super::when;
use crate::failure::classify::evidence::{Clue, Evidence};
use crate::failure::classify::wording;
use crate::failure::command_line::Invocation;
use crate::failure::pattern::Phrases;
use crate::sys::process;

/// Our commands explain their own errors. `^agent` and `./agent` are other programs.
pub fn is_ours(evidence: &Evidence) -> Option<Clue> {
    let is_ours = |call: &Invocation| call.head.text == "agent" || call.program() == "nu_plugin_agent";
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

/// A shell ends with the status of its last command, which the user has seen.
pub fn subshell_was_left(evidence: &Evidence) -> Option<Clue> {
    let [call] = &evidence.calls[..] else { return None };
    let is_a_subshell = matches!(call.program(), "bash" | "sh" | "dash" | "zsh" | "fish" | "ksh")
        && call.arguments.iter().all(|word| matches!(word.text, "-i" | "-l" | "--login" | "--norc" | "--noprofile"));
    let has_started = evidence.run.not_found.is_none() && evidence.nushell_error().is_none();
    when(is_a_subshell && has_started && evidence.run.exit_code > 0 && !evidence.run.command.contains('|'))
}

pub fn picker_was_closed(evidence: &Evidence) -> Option<Clue> {
    when(
        matches!(evidence.run.exit_code, 1 | 130 | 255)
            && evidence.calls_any(wording::PICKERS)
            && !evidence.calls_any(Phrases("* --filter"))
            && evidence.find(wording::ERROR).is_empty(),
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
    let was_pressed =
        |line: &str| (!line.contains(['|', '│']) && is_echo(line)) || line.contains("^\\SIGQUIT") || line == "^\\";
    // A supervisor passes Ctrl-C on as SIGTERM, to itself as well.
    let is_orderly = evidence.run.exit_code > 0 || evidence.run.exit_code == -i64::from(process::SIGTERM);
    when(is_orderly && ending.split(['\r', '\n']).any(was_pressed))
}

/// A yes-or-no question near the end, not answered with yes, and followed by no error of another kind.
pub fn question_was_declined(evidence: &Evidence) -> Option<Clue> {
    let line = evidence.text.find(wording::QUESTION).pop()?;
    let question = evidence.text.line(line);
    let answer = question.rsplit([' ', ']', ')', '?', '？', ':', '›']).next().unwrap_or_default();
    // After a yes, a program that fails says more.
    let takes_enter_as_yes = answer.is_empty()
        && !evidence.is_near_end(line, 1)
        && (evidence.lines[line].contains("Y/n") || question.ends_with("(y)") || question.ends_with("(yes)"));
    let said_yes = matches!(answer, "y" | "yes" | "j" | "ja" | "o" | "oui" | "s" | "是" | "д" | "a" | "all");
    let said_no = matches!(answer, "n" | "no" | "q" | "nein" | "non" | "否");
    // A wrapper such as npm adds its own lines about the exit code.
    if said_yes || takes_enter_as_yes || !evidence.is_near_end(line, if said_no { 12 } else { 5 }) {
        return None;
    }
    let expected = [wording::CONSEQUENCE, wording::CANCEL, Phrases("cancel*\nabort*\ndeclined\n^npm error")]
        .map(|list| evidence.find(list))
        .concat();
    let follows = |list: Phrases| evidence.find(list).iter().any(|at| *at > line && !expected.contains(at));
    // Many programs word the refusal itself as an error, on the next line.
    let is_the_refusal = said_no
        && evidence.is_near_end(line, 3)
        && ![wording::STATED_CAUSE, wording::PERMISSION, wording::CRASH, wording::COMPILER].into_iter().any(follows);
    (is_the_refusal || !follows(wording::ERROR)).then_some(Clue::Line(line))
}

/// Ctrl-D at `Name: ` leaves the cursor on that line. Enter leaves the space that ends a prompt, and perhaps a goodbye.
pub fn prompt_was_left_unanswered(evidence: &Evidence) -> Option<Clue> {
    const SIGNS: [char; 3] = [':', '?', '>'];
    let ending = evidence.last_bytes();
    let cursor_stayed = evidence.text.line(evidence.last_lines().next()?).ends_with(SIGNS)
        && ending.rsplit('\n').next()?.contains(SIGNS);
    let is_empty_prompt = |line: &str| {
        // A password is not echoed, so its prompt always looks unanswered.
        line.strip_suffix(' ').is_some_and(|prompt| prompt.ends_with(SIGNS)) && !line.to_lowercase().contains("pass")
    };
    when(evidence.run.exit_code == 1 && (cursor_stayed || ending.lines().rev().take(2).any(is_empty_prompt)))
}

/// The last answer is the number of a menu's way out.
pub fn quit_was_chosen(evidence: &Evidence) -> Option<Clue> {
    let exits = evidence.find(Phrases("^@ quit$\n^@ exit$\n^@ cancel$\n^@ abort$"));
    let key = evidence.text.line(*exits.last()?).split(' ').next()?.trim_matches(|c: char| !c.is_alphanumeric());
    when(evidence.last_lines().take(2).any(|at| evidence.text.line(at).rsplit(' ').next() == Some(key)))
}
