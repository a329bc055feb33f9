//! Bash's own words around commands of Nushell: `then` and `fi`, `do` and `done`, `[ -f x ]`, `-gt` and the like.

use super::own;
use super::word::BashWord;
use crate::failure::command_line::{Token, assignment, group_at, is_variable_name, own_tokens, unquote};
use crate::failure::fix::attempt::{Attempt, Replacement, conditions};
use crate::failure::fix::files;

const COMPARING_FLAGS: &[(&str, &str)] =
    &[("-eq", "=="), ("-ne", "!="), ("-gt", ">"), ("-ge", ">="), ("-lt", "<"), ("-le", "<=")];

/// The line with Nushell's words for those, which may be as it is. None if a condition is still bash's.
pub fn in_nushell(attempt: &Attempt) -> Option<String> {
    if !attempt.has_failed && !attempt.is_refused() && !is_continued(attempt.line) {
        return Some(attempt.line.to_owned());
    }
    let rules = [continuation, block, loop_values, function, variable, counter, test, operator];
    let line = rules.into_iter().fold(attempt.line.to_owned(), |line, rule| {
        let (so_far, words) = (attempt.respelled(&line), own_tokens(&line));
        let found = (0..words.len()).filter_map(|at| rule(&so_far, &words[..at], &words[at..]));
        so_far.replace_all(found).unwrap_or_else(|| line.clone())
    });
    let is_bashs = |first: &str| matches!(first, "[" | "[[" | "!") || own::is_program(attempt, first);
    let has_bash_condition =
        own_tokens(&line).windows(2).any(|pair| matches!(pair[0].text, "if" | "while") && is_bashs(pair[1].text));
    (line == attempt.line || !has_bash_condition).then_some(line)
}

/// Whether the line has a block of bash's, in which every command shows what it gives.
pub fn has_block(line: &str) -> bool {
    own_tokens(line).windows(2).any(|pair| ends_a_statement(pair[0].text) && matches!(pair[1].text, "fi" | "done"))
}

/// Nushell passes the backslash at the end of a line as text, and takes the next line by itself.
pub fn is_continued(line: &str) -> bool {
    own_tokens(line).windows(2).any(|pair| (pair[0].text, pair[1].text) == ("\\", "\n"))
}

fn ends_a_statement(word: &str) -> bool {
    matches!(word, ";" | "\n")
}

fn starts_a_statement(before: &[Token]) -> bool {
    before.last().is_none_or(|last| matches!(last.text, ";" | "\n" | "{" | "&&"))
}

fn texts<'a>(words: &[Token<'a>]) -> Vec<&'a str> {
    words.iter().take(6).map(|word| word.text).collect()
}

/// A backslash at the end of a line.
fn continuation(_: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let ["\\", "\n", _, ..] = texts(words)[..] else { return None };
    Some((before.last()?.span().end..words[2].start, " ".to_owned()))
}

fn block(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let previous = before.last()?.text;
    if previous == "}" && words[0].text == "elif" {
        return Some((words[0].span(), "else if".to_owned()));
    }
    let nushell = match texts(words)[..] {
        [end, ..] if !ends_a_statement(end) => return None,
        [_, "do", "{", ..] => return None,
        [_, "then" | "do", ..] => " {",
        [_, "else", ..] => " } else {",
        [_, "elif", ..] => " } else if",
        [_, "fi" | "done", ..] => " }",
        _ => return None,
    };
    has_block(attempt.line).then(|| (words[0].start..words[1].span().end, nushell.to_owned()))
}

/// The words or the glob after `for name in`, which Nushell would take as one text.
fn loop_values(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let [.., keyword, _, last] = before else { return None };
    let count = words.iter().position(|word| word.is_separator).filter(|&at| words[at].text == "{")?;
    let span = words[..count].first()?.start..words[count - 1].span().end;
    let values = &attempt.line[span.clone()];
    let is_plain = |word: &Token| files::argument(word.text) == word.text && !word.text.contains("..");
    let nushell = match &words[..count] {
        _ if (keyword.text, last.text) != ("for", "in") => return None,
        all if all.iter().all(is_plain) => format!("[{values}]"),
        [glob] if glob.text.contains('*') && !attempt.facts.is_users("ls") => format!("(ls {values} | get name)"),
        _ => return None,
    };
    Some((span, nushell))
}

/// `name() { ... }`, if it takes no arguments.
fn function(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let [name, "(", ")", "{", ..] = texts(words)[..] else { return None };
    let body = group_at(attempt.line, words[3].start).filter(|_| starts_a_statement(before))?;
    let takes_arguments =
        body.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit() || "@*#{".contains(c)));
    let keeps_changes = own::changes_the_shell(&attempt.with_part(body));
    let definition = format!("def {}{name} []", if keeps_changes { "--env " } else { "" });
    (!takes_arguments).then(|| (words[0].start..words[2].span().end, definition))
}

/// `name=value;`
fn variable(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let [word, ";" | "&&" | "\n", ..] = texts(words)[..] else { return None };
    let (name, value) = assignment(word).filter(|_| starts_a_statement(before))?;
    let text = BashWord::parse(value).text().filter(|_| attempt.variable(name).is_none() && !attempt.binds(name))?;
    let is_a_number = value.parse::<i64>().is_ok_and(|number| number.to_string() == value);
    let is_set_again = attempt.line[words[1].start..].contains(&format!("{name}="));
    let value = if is_a_number { text } else { files::quoted(&text) };
    (!is_set_again).then(|| (words[0].span(), format!("let {name} = {value}")))
}

/// `((name++))`
fn counter(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let ["(", "(", step, ")", ")", ..] = texts(words)[..] else { return None };
    let name = step.strip_suffix("++").or_else(|| step.strip_suffix("--")).filter(|name| is_variable_name(name))?;
    let nushell = format!("${name} {}= 1", &step[step.len() - 1..]);
    (starts_a_statement(before) && attempt.knows_variable(name)).then(|| (words[0].start..words[4].span().end, nushell))
}

/// `if [ -f path ]` or `if [ $count -gt 1 ]`
fn test(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    if !matches!(before.last()?.text, "if" | "while") || !matches!(words[0].text, "[" | "[[") {
        return None;
    }
    let end = words.iter().position(|word| matches!(word.text, "]" | "]]"))?;
    let inside = texts(&words[1..end]);
    let of_one = |flag: &str, operand: &str| {
        let operand = value(attempt, operand)?;
        match flag {
            "-e" => Some(format!("({operand} | path exists)")),
            "-f" => Some(format!("({operand} | path expand | path type) == file")),
            "-d" => Some(format!("({operand} | path expand | path type) == dir")),
            "-z" => Some(format!("({operand} | is-empty)")),
            "-n" => Some(format!("({operand} | is-not-empty)")),
            _ => None,
        }
    };
    let nushell = match inside[..] {
        [flag, operand] => of_one(flag, operand)?,
        ["!", "-f" | "-d", operand] => of_one(inside[1], operand)?.replace(") == ", ") != "),
        ["!", flag, operand] => format!("not {}", of_one(flag, operand)?),
        [left, sign @ ("=" | "==" | "!="), right] if !right.contains(['*', '?']) && right.parse::<f64>().is_err() => {
            format!("{} {} {}", value(attempt, left)?, if sign == "!=" { sign } else { "==" }, value(attempt, right)?)
        }
        [left, flag, right] => {
            let (_, sign) = COMPARING_FLAGS.iter().find(|(bash, _)| *bash == flag)?;
            let left = value(attempt, left).filter(|left| left.starts_with('$') && !left.starts_with("$env."))?;
            format!("{left} {sign} {}", right.parse::<i64>().ok()?)
        }
        _ => return None,
    };
    Some((words[0].start..words[end].span().end, nushell))
}

/// A text or a variable in a test.
fn value(attempt: &Attempt, word: &str) -> Option<String> {
    match unquote(word).strip_prefix('$').filter(|_| !word.starts_with('\'')) {
        Some(path) if attempt.knows_variable(path.split('.').next()?) => Some(format!("${path}")),
        Some(name) if is_variable_name(name) => Some(format!("$env.{name}?")),
        Some(_) => None,
        None => BashWord::parse(word).text().map(|text| files::quoted(&text)),
    }
}

/// `|&`, `\;`, and in a condition `!` or `-gt`.
fn operator(attempt: &Attempt, before: &[Token], words: &[Token]) -> Option<Replacement> {
    let (word, previous) = (&words[0], before.last()?);
    let is_in_a_condition = || conditions(attempt.line).contains(&(word.clone(), true));
    let negates = matches!(previous.text, "if" | "while" | "where" | "and" | "or");
    match texts(words)[..] {
        ["|", "&", ..] if words[1].start == word.span().end => {
            Some((word.start..words[1].span().end, "o+e>|".to_owned()))
        }
        ["\\", ";", ..] if words[1].start == word.span().end => {
            Some((word.start..words[1].span().end, "';'".to_owned()))
        }
        ["!", next, ..] if negates && next.starts_with(['(', '$']) => {
            Some((word.start..words[1].start, "not ".to_owned()))
        }
        [negated, ..] if negates && negated.starts_with("!$") => Some((word.start..word.start + 1, "not ".to_owned())),
        _ => {
            let (_, nushell) = COMPARING_FLAGS.iter().find(|(bash, _)| *bash == word.text)?;
            let call = attempt.calls.iter().find(|call| call.arguments.contains(word));
            let is_an_argument = call.is_some_and(|call| own::is_program(attempt, call.head.text));
            (is_in_a_condition() && !is_an_argument).then(|| (word.span(), (*nushell).to_owned()))
        }
    }
}
