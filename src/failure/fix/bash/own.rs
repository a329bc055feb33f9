//! Calls that stay with this shell's own commands: Nushell's, and the user's aliases and `def`s.

use super::expression::Expressions;
use super::script::SimpleCommand;
use super::word::BashWord;
use crate::failure::command_line::{assignment, calls, runs_bash, tokens};
use crate::failure::fix::attempt::{self, Attempt, conditions};
use crate::failure::fix::safety;

/// The word after one of these is a command too.
const KEYWORDS: &[&str] = &["do", "then", "else", "elif", "if", "while", "until", "!", "time", "&"];

/// The call with its name kept, if its arguments can be given so that they mean the same.
pub fn call(attempt: &Attempt, words: &Expressions, command: &SimpleCommand) -> Option<String> {
    let (name, meant) = (command.name(), attempt.stands_for(command.name()));
    let is_nushells = attempt::has("giving", meant) || attempt::has("acting", meant);
    if !is_nushells && !attempt.facts.is_users(name) {
        return None;
    }
    let mut spelled = vec![name.to_owned()];
    for word in command.arguments() {
        spelled.push(match word.typed.strip_prefix('-') {
            _ if !is_nushells => words.argument(word)?,
            Some("-parents") if meant == "mkdir" => continue,
            Some("") => word.typed.clone(),
            Some(long) if long.starts_with('-') => words.argument(word).filter(|_| long != "-")?,
            Some(letters) => match respelled(meant, letters)?.as_str() {
                "" => continue,
                letters => format!("-{letters}"),
            },
            None if meant == "sleep" => duration(word)?,
            None if meant == "kill" => words.argument(word)?,
            None => words.paths(word)?,
        });
    }
    Some(spelled.join(" ")).filter(|call| attempt.facts.parses(call))
}

fn respelled(command: &str, letters: &str) -> Option<String> {
    let list = format!("respelled flags of {command}");
    let each = letters.split_inclusive(|_| true).map(|letter| attempt::meaning(&list, letter).unwrap_or(letter));
    // Among other letters, an `h` asks Nushell for help.
    Some(each.collect::<String>()).filter(|letters| !letters.contains(['!', 'h']))
}

fn duration(word: &BashWord) -> Option<String> {
    let text = word.text()?;
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = match unit {
        "" | "s" => "sec",
        "m" => "min",
        "h" => "hr",
        other => other,
    };
    Some(format!("{number}{unit}"))
}

/// Whether the call gives a value, which Nushell shows only at the end of a line.
pub fn gives_a_value(attempt: &Attempt, name: &str) -> bool {
    attempt::has("giving", attempt.stands_for(name))
}

/// Whether the name leads to a program, whose output Nushell's own redirections take.
pub fn is_program(attempt: &Attempt, name: &str) -> bool {
    let meant = attempt.stands_for(name);
    let is_nushells = attempt::has("nushell", meant) || matches!(meant, "true" | "false" | "pwd");
    let is_a_def = meant == name && attempt.facts.is_users(name) && !attempt.is_alias(name);
    meant.starts_with('^')
        || (meant.contains('/') && !meant.starts_with(['"', '\'', '$']))
        || (!is_nushells && !is_a_def && attempt.facts.program(meant).is_some())
}

/// `> file` or `>> file`, for a value.
pub fn saving(attempt: &Attempt, file: &str, appends: bool) -> String {
    let path = crate::failure::command_line::unquote(file);
    let may_exist = path.contains('$') || attempt.facts.absolute(path).is_none_or(|path| path.exists());
    match (path, appends, may_exist) {
        ("/dev/null", ..) => "| ignore".to_owned(),
        (_, true, _) => format!("| save --append {file}"),
        (_, _, true) => format!("| save --force {file}"),
        _ => format!("| save {file}"),
    }
}

/// Whether these statements must not run after one that failed in silence. A further copy may.
pub fn may_lose_work(later: &str) -> bool {
    let redirects = conditions(later).iter().any(|(word, in_condition)| word.text.contains('>') && !in_condition);
    redirects || calls(later).iter().any(|call| call.program() != "cp" && safety::is_harmful(call))
}

/// Whether it changes the directory or a variable, which is undone at the end of a closure.
pub fn changes_the_shell(part: &Attempt) -> bool {
    part.calls.iter().any(|call| {
        matches!(call.program(), "cd" | "export" | "unset" | "source" | "z") || call.head.text.starts_with("$env.")
    })
}

/// The words that the shell itself would look up as commands, in loops and conditions too.
pub fn command_words(line: &str) -> Vec<&str> {
    let end_of_first_line = line.find("<<").and_then(|at| Some(at + line[at..].find('\n')?));
    let (mut names, mut is_head) = (Vec::new(), true);
    for token in tokens(&line[..end_of_first_line.unwrap_or(line.len())]) {
        let leads_on = token.is_separator || token.text == "&" || token.text.ends_with(')');
        let is_prefix = is_head && (KEYWORDS.contains(&token.text) || assignment(token.text).is_some());
        names.extend((is_head && !leads_on && !is_prefix).then_some(token.text));
        is_head = leads_on || is_prefix;
    }
    names
}

/// Whether bash would run any of the line without what the user has set up for it.
pub fn is_lost_in_bash(attempt: &Attempt) -> bool {
    command_words(attempt.line).into_iter().any(|name| attempt.must_keep(name))
}

/// Whether a proposed line goes around an alias or the trash, where the user's own line did not.
pub fn skips_a_protection(proposed: &Attempt, original: &str) -> bool {
    let typed = command_words(original);
    let goes_around = |word: &str| word.strip_prefix('^').is_some_and(|name| proposed.must_keep(name));
    command_words(proposed.line).into_iter().any(|word| goes_around(word) && !typed.contains(&word))
        || (runs_bash(proposed.line) && !runs_bash(original) && is_lost_in_bash(proposed))
}
