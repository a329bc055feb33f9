//! The rules that take more than a list of phrases.

use super::evidence::Evidence;
use super::rules::Clue;
use super::{missing_command, phrases, status};
use crate::failure::command_line::Call;
use crate::failure::pattern::Phrases;

fn when(applies: bool) -> Option<Clue> {
    applies.then_some(Clue::NoLine)
}

fn first(evidence: &Evidence, phrases: Phrases) -> Option<Clue> {
    evidence.find(phrases).first().copied().map(Clue::Line)
}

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

/// Ctrl-D at `Name: ` leaves the cursor on that line.
pub fn prompt_was_left_unanswered(evidence: &Evidence) -> Option<Clue> {
    let last_line = evidence.text.line(evidence.last_lines().next()?);
    when(
        last_line.ends_with([':', '?', '>'])
            && evidence.last_bytes().rsplit('\n').next()?.contains([':', '?', '>'])
            && evidence.run.exit_code == 1,
    )
}

pub fn died_by_signal(evidence: &Evidence) -> Option<Clue> {
    status::is_fatal_signal(evidence.run.exit_code).then(|| first(evidence, phrases::CRASH).unwrap_or(Clue::NoLine))
}

pub fn nushell_found_no_command(evidence: &Evidence) -> Option<Clue> {
    // The hook also fires inside `try`, so it is believed only when the output has no other story.
    let hook_fired = evidence.run.not_found.is_some() && evidence.run.exit_code == 1 && evidence.lines.is_empty();
    let line = evidence.last_lines().take(8).find(|&at| missing_command(evidence.lines[at]).is_some());
    line.map(Clue::Line).or(when(hook_fired))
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
            || speaker.is_some_and(|speaker| [call.program(), "error", "fatal", "usage", "sudo"].contains(&speaker))
    };
    let lists = [phrases::ERROR, phrases::USAGE, phrases::PERMISSION, phrases::NOT_FOUND];
    let answer_lines = evidence.find(phrases::ANSWER);
    let mut errors = lists.into_iter().flat_map(|list| evidence.find(list)).filter(|at| !answer_lines.contains(at));
    when(!errors.any(|at| !is_data(at) && is_complaint(at)))
}

/// A test may print any error at all, so its runner's verdict comes first.
pub fn tests_failed(evidence: &Evidence) -> Option<Clue> {
    first(evidence, phrases::TEST_REPORT)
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

/// The first matching line, unless an unrelated error follows the last.
pub fn root_cause(evidence: &Evidence, phrases: Phrases) -> Option<usize> {
    let found = evidence.find(phrases);
    let last = *found.last()?;
    // An error that comes soon after may well be the same one in other words, unless it is a new exception.
    let is_superseded = [(phrases::EXCEPTION, 0), (phrases::COMPILER, 0), (phrases::LABELLED_ERROR, 20)]
        .into_iter()
        .any(|(list, gap)| {
            evidence
                .causes(list)
                .into_iter()
                .any(|at| at > last + gap && !evidence.text.line(at).starts_with("caused by"))
        });
    (!is_superseded).then_some(found[0])
}

/// Most languages report a missing program as a missing file.
pub fn program_could_not_be_spawned(evidence: &Evidence) -> Option<Clue> {
    let attempts = evidence.find(phrases::SPAWN);
    let missing = evidence.find(Phrases("no such file or directory\nenoent"));
    let line = missing.into_iter().find(|&line| attempts.iter().any(|&at| (at..=at + 3).contains(&line)))?;
    // The line to show is the one with the program's name in it.
    let names_nothing = evidence.text.line(line).ends_with("(os error 2)");
    attempts.into_iter().rfind(|&at| names_nothing && at <= line).or(Some(line)).map(Clue::Line)
}

pub fn usage_was_refused(evidence: &Evidence) -> Option<Clue> {
    let line = root_cause(evidence, phrases::USAGE)?;
    // `a.c:3: error: too few arguments` and `TypeError: missing required argument` are bugs in the code.
    let is_bug = !evidence.text.line(line).contains("option")
        && (evidence.find(phrases::COMPILER).iter().any(|&at| at <= line)
            || evidence.find(phrases::EXCEPTION).contains(&line));
    // Arguments are refused before any work is done, or else the refusal is the last thing said.
    let is_in_passing = line > 12 && !evidence.is_near_end(line, 12) && help_was_shown(evidence).is_none();
    (!is_bug && !is_in_passing).then_some(Clue::Line(line))
}

pub fn nushell_assertion_failed(evidence: &Evidence) -> Option<Clue> {
    let diagnostic = evidence.diagnostic.as_ref()?;
    let mut report = evidence.lines[diagnostic.line..].iter();
    report
        .any(|line| line.contains("│ assert ") || line.contains("; assert ") || line.contains("  assert "))
        .then_some(Clue::NoLine)
}

/// An uncaught exception or a Nushell error, outside a build.
pub fn program_threw(evidence: &Evidence) -> Option<Clue> {
    if evidence.diagnostic.as_ref().is_some_and(|diagnostic| !diagnostic.is_about_status()) {
        return Some(Clue::NoLine);
    }
    let is_build = runs_a_build(evidence) || !evidence.find(phrases::BUILD).is_empty();
    evidence.find(phrases::EXCEPTION).pop().filter(|_| !is_build).map(Clue::Line)
}

pub fn build_tool_complained(evidence: &Evidence) -> Option<Clue> {
    when(runs_a_build(evidence) && evidence.last_lines().next().is_some() && help_was_shown(evidence).is_none())
}

/// A known build tool, or a script with a name like `run_tests.sh`.
fn runs_a_build(evidence: &Evidence) -> bool {
    let is_build_script = |call: &Call| {
        let is_interpreter =
            ["python*", "node", "ruby", "perl", "php", "lua*", "bash", "sh", "nu"].iter().any(|name| call.is(name));
        let path =
            if is_interpreter { call.arguments.first().map_or("", |script| script.text) } else { call.head.text };
        let mut words = path.rsplit('/').next().unwrap_or(path).split(['.', '_', '-']);
        path.contains(['.', '/']) && words.any(|word| matches!(word, "test" | "tests" | "spec" | "build"))
    };
    evidence.calls_any(phrases::BUILD_TOOLS) || evidence.calls.iter().any(is_build_script)
}

/// A usage text with no error before it, or a table of options.
pub fn help_was_shown(evidence: &Evidence) -> Option<Clue> {
    let is_option = |at: &usize| {
        let line = evidence.lines[*at];
        line.starts_with([' ', '\t'])
            && matches!(line.trim_start().as_bytes(), [b'-', b'-' | b'a'..=b'z' | b'A'..=b'Z', ..])
    };
    let lists_options = (0..evidence.lines.len()).filter(is_option).count() >= 5;
    let asked = evidence
        .calls
        .iter()
        .flat_map(|call| &call.arguments)
        .any(|word| matches!(word.text, "--help" | "-help" | "help"));
    first(evidence, phrases::HELP).or(when(lists_options || (asked && evidence.lines.len() > 3)))
}

/// "Uploading..." and then a bare exit code explains nothing. Any other last words probably do.
pub fn said_more_than_progress(evidence: &Evidence) -> Option<Clue> {
    let line = evidence.last_lines().next()?;
    let text = evidence.text.line(line);
    let first_word = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
    let is_verb = first_word.ends_with("ing") && !matches!(first_word, "missing" | "nothing" | "warning" | "something");
    let is_progress = is_verb || text.ends_with("...") || text.starts_with("==>") || text.starts_with("> ");
    (!is_progress && !first_word.is_empty() && !matches!(first_word, "step" | "info" | "done" | "ok"))
        .then_some(Clue::Line(line))
}
