//! Nushell's own commands, given arguments that they refuse.

use super::attempt::{Attempt, replace};
use super::typo::undo_slips;
use crate::failure::command_line::Invocation;

/// Nushell's commands that hide a system program with other arguments.
pub const SHADOWING: &[&str] =
    &["ls", "ps", "du", "find", "sort", "uniq", "date", "cp", "kill", "which", "watch", "uname"];
/// Programs that read text, so that what feeds them need not give a table.
const TEXT_FILTERS: &[&str] = &["grep", "rg", "head", "tail", "awk", "sed", "cut", "wc", "less", "xargs"];

pub fn fixes(&Attempt { command, ref calls, output, facts, .. }: &Attempt) -> Vec<String> {
    let fix = |(at, call): (usize, &Invocation)| {
        let (name, first) = (call.head.text, call.arguments.first()?);
        let has_extra_word = output.contains("nu::parser::extra_positional")
            && output
                .lines()
                .filter_map(|line| line.split_once("Usage: "))
                .any(|(_, usage)| usage.split(' ').next() == Some(name));
        // `str upcsae`
        let is_subcommand = |word: &String| facts.is_command(&format!("{name} {word}"));
        if has_extra_word && let Some(word) = undo_slips(first.text).into_iter().find(is_subcommand) {
            return Some(replace(command, first.span(), &word));
        }
        if name == "sleep" && first.text.parse::<f64>().is_ok() && output.contains("expected duration") {
            return Some(replace(command, first.span(), &format!("{}sec", first.text)));
        }
        let was_refused = has_extra_word || output.contains(&format!("The `{name}` command doesn't have flag `-"));
        let is_piped = command[call.arguments.last()?.span().end..].trim_start().starts_with('|');
        let wants_text = !is_piped || calls.get(at + 1).is_some_and(|next| TEXT_FILTERS.contains(&next.program()));
        (SHADOWING.contains(&name) && was_refused && wants_text)
            .then(|| replace(command, call.head.span(), &format!("^{name}")))
    };
    calls.iter().enumerate().filter_map(fix).collect()
}
