//! Signs of each kind of real failure.

use super::{first, runs_a_build, when};
use crate::failure::classify::evidence::{Clue, Evidence};
use crate::failure::classify::nushell::missing_command;
use crate::failure::classify::{status, wording};
use crate::failure::excerpt::unusual_lines;
use crate::failure::pattern::Phrases;

pub fn died_by_signal(evidence: &Evidence) -> Option<Clue> {
    status::is_fatal_signal(evidence.run.exit_code).then(|| first(evidence, wording::CRASH).unwrap_or(Clue::NoLine))
}

pub fn nushell_found_no_command(evidence: &Evidence) -> Option<Clue> {
    // The hook also fires inside `try`, so it is believed only when the output has no other story.
    let hook_fired = evidence.run.not_found.is_some() && evidence.run.exit_code == 1 && evidence.lines.is_empty();
    let line = evidence.last_lines().take(8).find(|&at| missing_command(evidence.lines[at]).is_some());
    line.map(Clue::Line).or(when(hook_fired))
}

/// The first matching line, unless an unrelated error follows the last.
pub fn root_cause(evidence: &Evidence, phrases: Phrases) -> Option<usize> {
    let found = evidence.find(phrases);
    let last = *found.last()?;
    let is_wrapped =
        || evidence.text.find(Phrases("was the direct cause of the following")).iter().any(|&at| at > last);
    // An error that comes soon after may well be the same one in other words, unless it is a new exception.
    let is_superseded = [(wording::EXCEPTION, 0), (wording::COMPILER, 0), (wording::LABELLED_ERROR, 20)]
        .into_iter()
        .any(|(list, gap)| {
            evidence
                .causes(list)
                .into_iter()
                .any(|at| at > last + gap && !evidence.text.line(at).starts_with("caused by"))
        });
    (!is_superseded || is_wrapped()).then_some(found[0])
}

/// Most languages report a missing program as a missing file.
pub fn program_could_not_be_spawned(evidence: &Evidence) -> Option<Clue> {
    let attempts = evidence.find(wording::SPAWN);
    let missing = evidence.find(Phrases("no such file or directory\nenoent"));
    let line = missing.into_iter().find(|&line| attempts.iter().any(|&at| (at..=at + 3).contains(&line)))?;
    // The line to show is the one with the program's name in it.
    let names_nothing = evidence.text.line(line).ends_with("(os error 2)");
    attempts.into_iter().rfind(|&at| names_nothing && at <= line).or(Some(line)).map(Clue::Line)
}

pub fn usage_was_refused(evidence: &Evidence) -> Option<Clue> {
    let line = root_cause(evidence, wording::USAGE)?;
    // `a.c:3: error: too few arguments` and `TypeError: missing required argument` are bugs in the code.
    let is_bug = evidence.find(wording::COMPILER).iter().any(|&at| at <= line)
        || (evidence.find(wording::EXCEPTION).contains(&line) && !evidence.text.line(line).contains("option"));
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
    if evidence.nushell_error().is_some() {
        return Some(Clue::NoLine);
    }
    let exceptions = evidence.find(wording::EXCEPTION);
    let (first, last) = (*exceptions.first()?, *exceptions.last()?);
    // A build tool that throws before it has said anything has not come to the code, unless it could not parse it.
    let never_began = first == 0
        && evidence.find(Phrases("*syntaxerror\n*parseerror\n*parsererror\nassertion*")).is_empty()
        && evidence.lines.iter().any(|line| line.contains("/node_modules/"));
    let is_build = (runs_a_build(evidence) && !never_began) || !evidence.find(wording::BUILD).is_empty();
    (!is_build).then_some(Clue::Line(last))
}

pub fn build_tool_complained(evidence: &Evidence) -> Option<Clue> {
    let is_build = runs_a_build(evidence) || has_a_build_verb(evidence);
    when(is_build && evidence.last_lines().next().is_some() && help_was_shown(evidence).is_none())
}

/// `tool build`, but not `rmdir build`: a program that is given a file names it when it complains.
fn has_a_build_verb(evidence: &Evidence) -> bool {
    evidence.calls.iter().any(|call| {
        let Some(word) = call.arguments.first().map(|word| word.text) else { return false };
        let speaker = format!("{}: ", call.program());
        wording::BUILD_VERBS.patterns().any(|verb| verb == word)
            && !evidence.lines.iter().any(|line| line.starts_with(&speaker) && line.contains(word))
    })
}

/// In whatever words: a refusal that repeats a typed flag, or a "did you mean" about a typed subcommand.
pub fn argument_was_named(evidence: &Evidence) -> Option<Clue> {
    let names = |line: usize, name: &str| {
        evidence.lines[line]
            .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
            .any(|word| word.trim_start_matches('-') == name)
    };
    let call = evidence.calls.last().filter(|_| evidence.lines.len() <= 12)?;
    let mut flags = call.arguments.iter().filter_map(|word| word.text.strip_prefix("--")?.split('=').next());
    let refusals = evidence.find(wording::REFUSAL);
    let about_flag = flags.find_map(|flag| refusals.iter().copied().find(|&line| flag.len() > 1 && names(line, flag)));
    let about_subcommand = || {
        let suggestion = *evidence.find(Phrases("did you mean\nmaybe you meant\nperhaps you meant")).first()?;
        (0..=suggestion).find(|&line| call.arguments.first().is_some_and(|word| names(line, word.text)))
    };
    about_flag.or_else(about_subcommand).map(Clue::Line)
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
    first(evidence, wording::HELP).or(when(lists_options || (asked && evidence.lines.len() > 3)))
}

/// "Uploading..." and then a bare exit code explains nothing. Any other last words probably do, and so does a line
/// that stands out from a long log.
pub fn said_more_than_progress(evidence: &Evidence) -> Option<Clue> {
    let is_progress = |line: usize| {
        let text = evidence.text.line(line);
        let word = text.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty()).unwrap_or_default();
        let is_verb = (word.ends_with("ing") || word.ends_with("ed"))
            && !word.ends_with("thing")
            && !matches!(word, "expected" | "expecting" | "missing" | "need");
        is_verb
            || text.ends_with("...")
            || text.starts_with(['=', '>'])
            || matches!(word, "" | "step" | "info" | "done" | "ok")
    };
    let last = evidence.last_lines().next();
    let unusual = unusual_lines(evidence.lines).into_iter().filter(|&line| line > 2);
    unusual.filter(|&line| !is_progress(line)).max().or_else(|| last.filter(|&line| !is_progress(line))).map(Clue::Line)
}
