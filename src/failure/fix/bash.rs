//! Bash habits, in Nushell's spelling.

use super::attempt::{Attempt, replace, typed_name};
use super::builtin::SHADOWING;
use crate::failure::command_line::{Token, assignment, calls, is_variable_name, tokens, unquote};

/// Bash's operators and Nushell's, longest first.
const REDIRECTIONS: &[(&str, &str)] = &[
    ("&>>", "o+e>>"),
    ("2>>", "e>>"),
    ("1>>", "o>>"),
    ("&>", "o+e>"),
    ("2>", "e>"),
    ("1>", "o>"),
    (">>", "o>>"),
    (">", "o>"),
];
/// Nushell commands in whose arguments `>` compares.
const COMPARING: &[&str] = &["where", "if", "while", "filter", "any", "all", "take", "skip", "let", "mut", "assert"];

pub fn fixes(&Attempt { command, exit_code, output, missing, .. }: &Attempt) -> Vec<String> {
    // `ssh host $HOME` may fail for any reason, but a line that Nushell did not run failed for its syntax.
    let was_not_run = exit_code == 1 && (missing.is_some() || output.is_empty() || output.contains("nu::parser::"));
    // Nushell hands `>` to the program as an argument, and the program complains of it.
    let got_a_redirection = [">", "&>", "<"].iter().any(|sign| {
        command.contains(&format!(" {sign}"))
            && ["'", "‘", "\"", ": "].iter().any(|quote| output.contains(&format!("{quote}{sign}")))
    });
    // A translation that still calls the missing command mends nothing.
    let is_mended = |line: &String| !calls(line).iter().any(|call| Some(typed_name(call)) == missing);
    (was_not_run || got_a_redirection).then(|| translate(command)).flatten().filter(is_mended).into_iter().collect()
}

/// The line in Nushell, or None if it has no bash in it.
pub fn translate(line: &str) -> Option<String> {
    let both_streams = tokens(line)
        .windows(2)
        .find(|pair| pair[0].text == "|" && pair[1].text == "&")
        .map(|pair| pair[0].start..pair[1].span().end);
    if let Some(operator) = both_streams {
        return translate(&replace(line, operator, " 2>&1 |"));
    }
    let tokens = tokens(line);
    let (mut translated, mut changed) = (String::new(), false);
    // Where the current `;`-separated statement starts in `translated`, and whether it is inside a `catch`.
    let (mut statement, mut open_catches, mut depth) = (0, 0, 0_usize);
    let mut done = 0;
    for run in tokens.chunk_by(|a, b| !a.is_separator && !b.is_separator) {
        let (first, end) = (&run[0], run[run.len() - 1].span().end);
        let (gap, original) = (&line[done..first.start], &line[first.start..end]);
        let next = line[end..].trim_start();
        done = end;
        let text = match first.text {
            // `{|| ...}` is a closure.
            "||" if depth == 0 => {
                let attempt = translated.split_off(statement);
                translated += &format!("{}try {{ {} }} catch {{", if statement > 0 { " " } else { "" }, attempt.trim());
                (statement, open_catches, changed) = (translated.len(), open_catches + 1, true);
                translated += if line[end..].starts_with(' ') { "" } else { " " };
                continue;
            }
            ";" | "&&" if depth == 0 && open_catches > 0 => " }".repeat(std::mem::take(&mut open_catches)) + ";",
            "&&" => ";".to_owned(),
            _ if first.is_separator => original.to_owned(),
            _ => call(run, next.starts_with('|') && !next.starts_with("||"), line[end..].starts_with('('))
                .unwrap_or_else(|| original.to_owned()),
        };
        changed |= text != original;
        // `o+e>|` is one word.
        let is_joined = first.text == "&&" || (first.text == "|" && translated.ends_with("o+e>"));
        translated += if is_joined { "" } else { gap };
        translated += &text;
        match first.text {
            "(" | "{" => depth += 1,
            ")" | "}" => depth = depth.saturating_sub(1),
            ";" if depth == 0 => statement = translated.len(),
            _ => {}
        }
    }
    changed.then(|| translated + &" }".repeat(open_catches))
}

/// One call, or None if it stays as it is.
fn call(words: &[Token], is_piped: bool, is_before_parenthesis: bool) -> Option<String> {
    let original: Vec<&str> = words.iter().map(|word| word.text).collect();
    let mut texts = original.clone();
    // The `$` of `$(...)`
    if is_before_parenthesis && let Some(last) = texts.last_mut() {
        *last = last.strip_suffix('$').unwrap_or(last);
    }
    let translated = match texts.as_slice() {
        ["export", pairs @ ..] | pairs if !pairs.is_empty() && pairs.iter().all(|pair| assignment(pair).is_some()) => {
            let statements = pairs.iter().filter_map(|pair| assignment(pair));
            statements
                .map(|(name, value)| set_variable(name, value, is_before_parenthesis))
                .collect::<Vec<_>>()
                .join("; ")
        }
        ["unset", names @ ..] if !names.is_empty() => format!("hide-env {}", names.join(" ")),
        ["source" | ".", script] if script.ends_with("bin/activate") => format!("overlay use {script}.nu"),
        ["mkdir", "-p", rest @ ..] => format!("mkdir {}", arguments(rest, is_piped)),
        [program @ .., "<", file] if !program.is_empty() && !compares(program) && !is_before_parenthesis => {
            let caret = if SHADOWING.contains(&program[0]) { "^" } else { "" };
            format!("open --raw {} | {caret}{}", argument(file), arguments(program, is_piped))
        }
        _ => arguments(&texts, is_piped),
    };
    (translated != original.join(" ")).then_some(translated)
}

fn set_variable(name: &str, value: &str, is_before_parenthesis: bool) -> String {
    let string =
        |text: &str| expand(text).unwrap_or_else(|| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")));
    let is_path = |part: &&str| matches!(*part, "$PATH" | "${PATH}");
    let parts: Vec<&str> = unquote(value).split(':').collect();
    // Nushell keeps PATH as a list.
    let list =
        |parts: &[&str]| parts.iter().map(|part| string(&part.replacen('~', "$HOME", 1))).collect::<Vec<_>>().join(" ");
    match parts.as_slice() {
        [""] if is_before_parenthesis => format!("$env.{name} = "),
        _ if value.starts_with('\'') => format!("$env.{name} = {value}"),
        [added @ .., last] if name == "PATH" && is_path(last) => format!("$env.PATH = [{} ...$env.PATH]", list(added)),
        [first, added @ ..] if name == "PATH" && is_path(first) => {
            format!("$env.PATH = [...$env.PATH {}]", list(added))
        }
        _ if value.starts_with('"') => format!("$env.{name} = {}", expand(unquote(value)).as_deref().unwrap_or(value)),
        _ if value.starts_with("~/") => format!("$env.{name} = {}", string(&value.replacen('~', "$HOME", 1))),
        _ => format!("$env.{name} = {}", string(value)),
    }
}

fn compares(words: &[&str]) -> bool {
    words.first().is_some_and(|head| {
        COMPARING.contains(head) || !head.starts_with(|c: char| c.is_alphabetic() || "^./~".contains(c))
    })
}

fn arguments(words: &[&str], is_piped: bool) -> String {
    let mut translated: Vec<String> = Vec::new();
    for &word in words {
        let redirection = REDIRECTIONS.iter().find_map(|(bash, nushell)| Some((*nushell, word.strip_prefix(bash)?)));
        match redirection {
            _ if word == "2>&1" => {
                match translated.iter_mut().rfind(|earlier| matches!(earlier.as_str(), "o>" | "o>>")) {
                    Some(operator) => operator.insert_str(1, "+e"),
                    // With neither a file nor a pipe, both streams go to the terminal anyway.
                    None => translated.extend(is_piped.then(|| "o+e>".to_owned())),
                }
            }
            Some((operator, target)) if !compares(words) && !target.starts_with(['&', '=']) => {
                translated.push(operator.to_owned());
                translated.extend((!target.is_empty()).then(|| argument(target)));
            }
            _ => translated.push(argument(word)),
        }
    }
    translated.join(" ")
}

fn argument(word: &str) -> String {
    let is_literal = word.starts_with(['\'', '`']) || word.starts_with("$\"") || word.starts_with("$'");
    let inside = unquote(word);
    if is_literal || inside.contains(['"', '\'']) {
        return word.to_owned();
    }
    match assignment(word) {
        Some((name, value)) => expand(value).map(|value| format!("{name}={value}")),
        None => expand(inside),
    }
    .unwrap_or_else(|| word.to_owned())
}

/// Text with `$NAME`, `${NAME}`, `$?` or `$(command)` in it as a Nushell expression. Lower-case names are left, as
/// they are Nushell's own variables.
fn expand(text: &str) -> Option<String> {
    let (mut string, mut expressions, mut rest) = (String::new(), Vec::new(), text);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match (c, substitution(rest)) {
            ('$', Some((expression, after))) => {
                string += &format!("({expression})");
                expressions.push(expression);
                rest = after;
            }
            ('(', _) => string += "\\(",
            _ => string.push(c),
        }
    }
    match expressions.as_slice() {
        [] => None,
        [only] if string.len() == only.len() + 2 => Some(if only.starts_with("$env.") { only.clone() } else { string }),
        _ => Some(format!("$\"{string}\"")),
    }
}

/// The expression for what follows a `$`, and the text after it.
fn substitution(text: &str) -> Option<(String, &str)> {
    if let Some(rest) = text.strip_prefix('?') {
        return Some(("$env.LAST_EXIT_CODE".into(), rest));
    }
    if let Some(inside) = text.strip_prefix('(') {
        return inside
            .split_once(')')
            .filter(|(command, _)| !command.contains('('))
            .map(|(command, rest)| (command.to_owned(), rest));
    }
    let (name, rest) = match text.strip_prefix('{') {
        Some(inside) => inside.split_once('}')?,
        None => text.split_at(text.bytes().take_while(|&b| b.is_ascii_alphanumeric() || b == b'_').count()),
    };
    (is_variable_name(name) && !name.contains(|c: char| c.is_ascii_lowercase())).then(|| (format!("$env.{name}"), rest))
}
