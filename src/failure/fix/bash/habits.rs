//! Bash's spelling in a line that is otherwise Nushell.

use crate::failure::command_line::{Invocation, Token, is_variable_name, runs_bash};
use crate::failure::fix::attempt::{Attempt, Replacement, conditions};
use crate::failure::fix::{attempt, files};

/// Bash's operators and Nushell's, longest first.
const REDIRECTIONS: &[(&str, &str)] =
    &[("&>>", "o+e>>"), ("2>>", "e>>"), ("&>", "o+e>"), ("2>", "e>"), (">>", "o>>"), (">", "o>")];
/// Nushell's commands that say no by failing, and whose result is not missed.
const ACTIONS: &[&str] = &["cd", "mkdir", "touch", "rm", "mv", "save", "print", "sleep", "clear"];

pub fn habits(attempt: &Attempt) -> Option<String> {
    let is_nushells = |call: &Invocation| {
        attempt.facts.declares(call.head.text)
            && !attempt::has("shadowing", call.head.text)
            && !attempt::has("bash", call.head.text)
    };
    if runs_bash(attempt.line) || !attempt.calls.iter().any(is_nushells) {
        return None;
    }
    let mut replacements = Vec::new();
    for (token, _) in conditions(attempt.line).iter().filter(|(_, in_condition)| !in_condition) {
        let call = attempt.calls.iter().rfind(|call| call.head.start < token.start);
        replacements
            .extend(call.and_then(|call| chain(attempt, call, token).or_else(|| redirection(attempt, call, token))));
    }
    if attempt.is_refused() {
        replacements.extend(conditions(attempt.line).iter().filter_map(|(token, _)| substitution(attempt, token)));
    }
    attempt.replace_all(replacements).filter(|fix| attempt.facts.parses(fix))
}

fn is_program(attempt: &Attempt, call: &Invocation) -> bool {
    let name = call.head.text;
    let is_declared = || attempt::has("nushell", name) || matches!(name, "true" | "false");
    name.starts_with('^')
        || name.starts_with("./")
        || (!is_declared() && attempt.facts.program(call.program()).is_some())
}

/// `a; b` stops if `a` fails. But a value such as `false` or an empty table is no failure.
fn chain(attempt: &Attempt, before: &Invocation, token: &Token) -> Option<Replacement> {
    let end = before.arguments.last().unwrap_or(&before.head).span().end;
    let follows_it = attempt.line.get(end..token.start)?.trim().is_empty();
    let stops = || is_program(attempt, before) || ACTIONS.contains(&before.head.text);
    (token.text == "&&" && follows_it && stops()).then(|| (end..token.span().end, ";".to_owned()))
}

fn redirection(attempt: &Attempt, call: &Invocation, token: &Token) -> Option<Replacement> {
    let at = call.arguments.iter().position(|argument| argument == token)?;
    let previous = call.arguments[..at].last().unwrap_or(&call.head);
    if token.text == "2>&1" {
        let rest = attempt.line[token.span().end..].trim_start();
        let has_file = call.arguments.iter().any(|word| word.text.starts_with('>'));
        return Some(match rest.starts_with('|') && !has_file {
            true => (token.start..attempt.line.len() - rest.len(), "o+e>".to_owned()),
            false => (previous.span().end..token.span().end, String::new()),
        });
    }
    let (operator, target) =
        REDIRECTIONS.iter().find_map(|(bash, nushell)| Some((*nushell, token.text.strip_prefix(bash)?)))?;
    // `to json` gives text, which a file can take as it is.
    if target.starts_with(['&', '=']) || !(is_program(attempt, call) || call.head.text == "to") {
        return None;
    }
    let takes_errors = call.arguments[at..].iter().any(|word| word.text == "2>&1");
    let operator = if takes_errors { operator.replacen("o>", "o+e>", 1) } else { operator.to_owned() };
    Some((token.span(), format!("{operator} {target}").trim_end().to_owned()))
}

/// `$HOME`, `$HOME/x`, `$?` and the `$` of `$(...)`.
fn substitution(attempt: &Attempt, token: &Token) -> Option<Replacement> {
    let rest = token.text.strip_prefix('$')?;
    let (name, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let name = name.trim_matches(['{', '}']);
    let is_set = is_variable_name(name) && (name == "PATH" || attempt.variable(name).is_some());
    let nushell = match rest {
        "" if attempt.line[token.span().end..].starts_with('(') => String::new(),
        "?" => "$env.LAST_EXIT_CODE".to_owned(),
        _ if !is_set => return None,
        _ if path.is_empty() => format!("$env.{name}"),
        _ if files::argument(path) == path => format!("$\"($env.{name}){path}\""),
        _ => return None,
    };
    Some((token.span(), nushell))
}
