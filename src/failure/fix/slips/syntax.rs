//! Other languages' habits in Nushell's expressions.

use super::path::destroys;
use crate::failure::command_line::{Token, is_variable_name, tokens};
use crate::failure::fix::attempt::{Attempt, COMPARISONS, conditions, places_of};
use crate::failure::fix::files;
use crate::failure::fix::nearest::{is_reordering, mistyping, only, undo_slips};

const OPERATORS: &[(&str, &str)] =
    &[("=", "=="), ("===", "=="), ("!==", "!="), ("<>", "!="), ("=<", "<="), ("=>", ">="), ("&&", "and"), ("||", "or")];
const SIZES: &[(&str, &str)] = &[("", "b"), ("k", "kb"), ("m", "mb"), ("g", "gb")];
const DURATIONS: &[(&str, &str)] = &[("s", "sec"), ("m", "min"), ("h", "hr"), ("d", "day"), ("w", "wk")];

/// `=` for `==`, or `&&` for `and`, in a condition.
pub fn operators(attempt: &Attempt) -> Option<String> {
    let words = conditions(attempt.line);
    let replacements =
        words.iter().enumerate().filter(|(_, (_, in_condition))| *in_condition).filter_map(|(at, (word, _))| {
            // `where type=dir`
            if let Some((column, value)) =
                word.text.split_once('=').filter(|_| attempt.output.contains(&format!("column '{}'", word.text)))
            {
                return is_variable_name(column)
                    .then(|| (word.span(), format!("{column} == {}", value.trim_start_matches('='))));
            }
            let (_, nushell) = OPERATORS.iter().find(|(other, _)| *other == word.text && attempt.is_refused())?;
            // In `where size > 1kb && make`, what follows is a command. And `{||` starts a closure.
            let mut following =
                words[at + 1..].iter().map(|(word, _)| word).take_while(|word| !word.is_separator || word.text == "(");
            let joins_conditions = words[..at].last()?.0.text != "{"
                && following.any(|word| COMPARISONS.contains(&word.text) || word.text.starts_with(['$', '(']));
            (!word.is_separator || joins_conditions).then(|| (word.span(), (*nushell).to_owned()))
        });
    attempt.replace_all(replacements).filter(|fix| attempt.facts.parses(fix))
}

/// A quote or a bracket that was never closed, or was closed with the other quote.
pub fn unclosed(attempt: &Attempt) -> Option<String> {
    if !attempt.is_refused() || attempt.line.contains('\n') {
        return None;
    }
    let last = tokens(attempt.line).pop()?;
    let (before, text) = last.text.split_at(last.text.find(['"', '\'']).unwrap_or(0));
    let guesses = match text.chars().next()? {
        // In `it's`, the quote is part of a word.
        '\'' if before.ends_with(char::is_alphabetic) && text.matches('\'').count() == 1 => {
            let call = attempt.calls.last()?;
            let first = call.arguments.iter().rfind(|word| word.text.starts_with('-')).map_or(&call.head, |flag| flag);
            let is_text = matches!(first.text, "echo" | "print" | "-m" | "-am") && !text.contains(['|', ';', '&']);
            let words = attempt.line[first.span().end..].trim_start();
            let span = attempt.line.len() - words.len()..attempt.line.len();
            let words = words.strip_prefix('\'').and_then(|inside| inside.strip_suffix('\'')).unwrap_or(words);
            Vec::from_iter(is_text.then(|| attempt.replace(span, &files::quoted(words))))
        }
        quote @ ('"' | '\'') if text.matches(quote).count() == 1 => {
            let other = if quote == '"' { '\'' } else { '"' };
            // What follows the text may be meant to stay outside.
            let has_one_end = !text.contains(['|', ';', '&']) && !text.contains(" -");
            let takes_a_sentence = ["echo ", "print ", "-m ", "-am ", "== ", "=~ ", "cd "]
                .iter()
                .any(|start| attempt.line[..last.start].ends_with(start));
            match text.matches(other).count() {
                1 if text.split(' ').any(|word| word.ends_with(other)) => {
                    let at = last.start + before.len() + text.find(other)?;
                    vec![attempt.replace(at..at + 1, &quote.to_string())]
                }
                _ if has_one_end && text.len() > 1 && (takes_a_sentence || !text.contains(' ')) => {
                    vec![format!("{}{quote}", attempt.line)]
                }
                _ => Vec::new(),
            }
        }
        _ => {
            let is_open =
                |open: char, close: char| attempt.line.matches(open).count() > attempt.line.matches(close).count();
            let ends = [('(', ')'), ('{', '}'), ('[', ']')].into_iter().filter(|&(open, close)| is_open(open, close));
            ends.map(|(_, close)| format!("{}{close}", attempt.line)).collect()
        }
    };
    only(guesses.into_iter().filter(|guess| attempt.facts.parses(guess)))
}

/// `let x=3`, `x = 3`, and `let` for `mut`.
pub fn assignment(attempt: &Attempt) -> Option<String> {
    let replacements = attempt.calls.iter().filter_map(|call| {
        let (head, first) = (&call.head, call.arguments.first()?);
        match head.text {
            "let" | "mut" | "const" if first.text.contains('=') => {
                let (name, value) = first.text.split_once('=')?;
                Some((first.span(), format!("{name} = {value}").trim_end().to_owned()))
            }
            "let" if attempt.says(&["assignment to an immutable variable"]) => {
                let name = format!("${}", first.text);
                let is_assigned = attempt.calls.iter().any(|other| {
                    other.head.text == name
                        && other
                            .arguments
                            .first()
                            .is_some_and(|word| ["=", "+=", "-=", "*=", "++="].contains(&word.text))
                });
                is_assigned.then(|| (head.span(), "mut".to_owned()))
            }
            name if first.text == "=" && is_variable_name(name) && attempt.says(&["assignment_requires_variable"]) => {
                // A name in capitals may be meant for the environment.
                (!attempt.facts.declares(name) && name.contains(char::is_lowercase))
                    .then(|| (head.span(), format!("let {name}")))
            }
            _ => None,
        }
    });
    attempt.replace_all(replacements).filter(|fix| attempt.is_refused() && attempt.facts.parses(fix))
}

/// `size > 10`, `size > 5M` and `sleep 5`.
pub fn units(attempt: &Attempt) -> Option<String> {
    let with_unit = |word: &Token, units: &[(&str, &str)]| {
        let (number, typed) = word.text.split_at(word.text.find(char::is_alphabetic).unwrap_or(word.text.len()));
        let (_, unit) = units.iter().find(|(short, _)| short.eq_ignore_ascii_case(typed))?;
        number.parse::<f64>().is_ok().then(|| (word.span(), format!("{number}{unit}")))
    };
    let words = tokens(attempt.line);
    if attempt.says(&["types 'filesize' and"]) {
        let is_size = |word: &Token| {
            ["size", "mem", "virtual", "physical", "apparent"].iter().any(|column| word.text.ends_with(column))
        };
        let compared = words.windows(3).filter(|words| is_size(&words[0]) && COMPARISONS.contains(&words[1].text));
        return attempt.replace_all(compared.filter_map(|words| with_unit(&words[2], SIZES)));
    }
    let durations = words.windows(2).filter_map(|pair| match pair[0].text {
        "sleep" if attempt.says(&["expected duration"]) => {
            with_unit(&pair[1], DURATIONS).or_else(|| with_unit(&pair[1], &[("", "sec")]))
        }
        "+" | "-" if attempt.says(&["'datetime' and 'string'"]) => with_unit(&pair[1], DURATIONS),
        _ => None,
    });
    attempt.replace_all(durations)
}

/// Nushell names the variable that it thinks was meant, but not after a swap of two letters in a short name.
pub fn variable(attempt: &Attempt) -> Option<String> {
    if attempt.calls.iter().any(destroys) {
        return None;
    }
    let mut names = attempt
        .line
        .split('$')
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next());
    if let Some(meant) = attempt.quoted("Did you mean '$", "'") {
        return renamed(attempt, only(names.filter(|name| mistyping(name, meant).is_some()))?, meant);
    }
    if !attempt.says(&["nu::parser::variable_not_found"]) {
        return None;
    }
    names.find_map(|typed| {
        let swapped = undo_slips(typed).into_iter().filter(|guess| is_reordering(typed, guess));
        only(swapped.filter_map(|guess| renamed(attempt, typed, &guess)).filter(|line| attempt.facts.parses(line)))
    })
}

fn renamed(attempt: &Attempt, typed: &str, meant: &str) -> Option<String> {
    let uses = places_of(typed, attempt.line).filter(|span| attempt.line[..span.start].ends_with('$'));
    attempt.replace_all(uses.map(|span| (span, meant.to_owned())))
}
