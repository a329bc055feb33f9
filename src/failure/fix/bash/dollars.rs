//! Bash's `$` and backticks in a word of Nushell.

use super::expression::{Expressions, ONE_LINE, ONE_WORD};
use super::script::BashScript;
use super::word::{BashWord, PartKind};
use super::{own, signs};
use crate::failure::command_line::{Invocation, Token, group_at, is_variable_name, own_tokens, stages};
use crate::failure::fix::attempt::{self, Attempt, Replacement};
use crate::failure::fix::files;

/// What takes the place of a word that bash would expand. `call` is the one that the word is an argument of.
pub fn expanded(
    attempt: &Attempt,
    words: &Expressions,
    call: Option<&Invocation>,
    token: &Token,
) -> Option<Replacement> {
    let in_quotes = || {
        let is_expanded = call.is_none_or(|call| !is_meant_as_text(call, token));
        is_expanded.then(|| interpolation(attempt, words, token).or_else(|| backticks(attempt, token)))?
    };
    output(attempt, call, token)
        .or_else(|| variable(attempt, token))
        .or_else(|| with_default(token))
        .or_else(|| escapes(token))
        .or_else(in_quotes)
}

/// `$(...)` and `$((...))`, alone or inside a word.
fn output(attempt: &Attempt, call: Option<&Invocation>, token: &Token) -> Option<Replacement> {
    let before = token.text.strip_suffix('$')?;
    let group = group_at(attempt.line, token.span().end).filter(|group| group.starts_with('('))?;
    let (inside, end) = (&group[1..group.len() - 1], token.span().end + group.len());
    if attempt.line[..token.start].ends_with(" in ") && before.is_empty() {
        return Some((token.start..end, loop_values(attempt, inside)?));
    }
    let code = match group.strip_prefix("((").and_then(|rest| rest.strip_suffix("))")) {
        Some(sum) if !sum.contains('|') => Some(format!("({})", arithmetic(attempt, sum)?)),
        _ => None,
    };
    let after = attempt.line[end..].split([' ', '\n', '|', ';', ')', '}', ']']).next().unwrap_or_default();
    let is_text = |text: &str| text.is_empty() || files::path(text).is_some() && files::argument(text) == text;
    // A range's bound and a flag's value are expressions as they stand.
    let stands_alone = (before.is_empty() && after.is_empty()) || before.ends_with("..") || before.starts_with('-');
    let is_an_argument = call.is_some_and(|call| {
        (own::is_program(attempt, call.head.text) || attempt::has("acting", call.program()))
            && call.arguments.contains(token)
    });
    if is_an_argument && before.is_empty() && after.is_empty() && code.is_none() {
        match several(attempt, inside) {
            Some(list) => return Some((token.start..end, format!("...{list}"))),
            None if stages(inside).last()?.first()?.text == "ls" => return None,
            None => {}
        }
    }
    match code {
        None if stands_alone || before.ends_with(['=', '[']) => Some((token.span(), before.to_owned())),
        Some(code) if stands_alone => Some((token.start..end, format!("{before}{code}"))),
        _ if !is_text(before) || !is_text(after.trim_start_matches('-')) => None,
        code => {
            Some((token.start..end + after.len(), format!("$\"{before}{}{after}\"", code.as_deref().unwrap_or(group))))
        }
    }
}

/// Bash loops over the words of an output, where Nushell would take one text, or the rows of a table.
fn loop_values(attempt: &Attempt, code: &str) -> Option<String> {
    let head = stages(code).pop()?.first()?.text;
    several(attempt, code).or_else(|| match head {
        _ if own::is_program(attempt, head) => Some(format!("({code} | lines)")),
        "ls" | "echo" | "open" | "find" => None,
        _ => Some(format!("({code})")),
    })
}

/// The code as a list, if it gives several names, of which bash would make several words.
fn several(attempt: &Attempt, code: &str) -> Option<String> {
    let stages = stages(code);
    let takes_one = |stage: &Vec<Token>| matches!(&stage[..], [only] if matches!(only.text, "first" | "last"));
    let passes_on = |stage: &&Vec<Token>| match &stage[..] {
        _ if takes_one(stage) => false,
        [head, ..] => attempt::has("keeping tables", head.text) || matches!(head.text, "sort" | "uniq"),
        [] => false,
    };
    let source = Vec::from_iter(stages.iter().rfind(|stage| !passes_on(stage))?.iter().map(|word| word.text));
    let lists_names = || {
        matches!(attempt.stands_for(source[0]).trim_start_matches('^'), "fd" | "find" | "ls" | "seq")
            || source.iter().any(|word| matches!(*word, "ls-files" | "--name-only" | "--files" | "-rl"))
            || matches!(source[..], ["grep" | "rg", "-l", ..])
    };
    match source[..] {
        [name, ..] if own::is_program(attempt, name) => lists_names().then(|| format!("({code} | lines)")),
        ["ls"] => Some(format!("({code} | get name)")),
        ["ls", glob] if glob.contains('*') => Some(format!("({code} | get name)")),
        ["get", "name"] if code.starts_with("ls") && !stages.iter().any(takes_one) => Some(format!("({code})")),
        ["glob" | "lines" | "seq", ..] => Some(format!("({code})")),
        _ => None,
    }
}

/// Bash's variables need no `$` in a sum, nor its operators spaces. Its `/` gives a whole number.
fn arithmetic(attempt: &Attempt, sum: &str) -> Option<String> {
    // Its `^` is an exclusive or. Below, that sign stands for `**`.
    if sum.contains('^') {
        return None;
    }
    let spaced = sum.replace("**", "^").chars().fold(String::new(), |spaced, c| match c {
        '+' | '-' | '*' | '/' | '%' | '^' | '(' | ')' => format!("{spaced} {c} "),
        _ => format!("{spaced}{c}"),
    });
    let words = spaced.split_whitespace().map(|word| match word {
        "/" => Some("//".to_owned()),
        "%" => Some("mod".to_owned()),
        "^" => Some("**".to_owned()),
        "+" | "-" | "*" | "(" | ")" => Some(word.to_owned()),
        _ if word.starts_with('$') || word.parse::<u64>().is_ok() => Some(word.to_owned()),
        _ => (is_variable_name(word) && attempt.knows_variable(word)).then(|| format!("${word}")),
    });
    Some(words.collect::<Option<Vec<_>>>()?.join(" ").replace("( ", "(").replace(" )", ")"))
}

/// `$HOME`, `$HOME/x`, `$?`, and `${name}.txt` or `$name/x` with one of Nushell's variables.
fn variable(attempt: &Attempt, token: &Token) -> Option<Replacement> {
    if token.text == "$?" {
        return Some((token.span(), "$env.LAST_EXIT_CODE".to_owned()));
    }
    let (before, rest) = token.text.split_once('$').filter(|_| !token.text.contains(['"', '\'', '`']))?;
    let (name, after) = match rest.strip_prefix('{') {
        Some(braced) => braced.split_once('}')?,
        None => rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())),
    };
    let (name, ending) = name.split_once('%').unwrap_or((name, ""));
    let cut = without_ending(ending)?;
    let is_plain = |text: &str| text.is_empty() || files::argument(text) == text;
    if !is_variable_name(name)
        || !is_plain(before)
        || !is_plain(&after.replace('*', ""))
        || before.ends_with(['=', ':', '.', ','])
    {
        return None;
    }
    let code = if attempt.knows_variable(name) {
        let is_in_a_word = rest.starts_with('{')
            || (!before.is_empty() && !after.starts_with('.'))
            || after.starts_with('/')
            || (after.starts_with('.') && holds_text(attempt, name));
        is_in_a_word.then(|| format!("${name}"))?
    } else {
        is_in_the_environment(attempt, name, token).then(|| format!("$env.{name}"))?
    };
    let text = match (before, cut, after) {
        ("", cut, "") if cut.is_empty() => code,
        ("", cut, "") => format!("({code}{cut})"),
        (_, cut, _) => format!("$\"{before}({code}{cut}){after}\""),
    };
    Some((token.span(), if after.contains('*') { format!("({text} | into glob)") } else { text }))
}

/// The stage that does what the `%.txt` of `${name%.txt}` does.
fn without_ending(ending: &str) -> Option<String> {
    let pattern = match ending {
        "" => return Some(String::new()),
        ".*" => "[.][^.]*".to_owned(),
        _ if ending.chars().all(|c| c.is_alphanumeric() || "._-".contains(c)) => ending.replace('.', "[.]"),
        _ => return None,
    };
    Some(format!(" | str replace --regex '{pattern}$' ''"))
}

fn is_in_the_environment(attempt: &Attempt, name: &str, token: &Token) -> bool {
    let before = attempt.line[..token.start].split_once("with-env ").map_or("", |(_, after)| after);
    let is_given = attempt::places_of(name, before).any(|span| before[span.end..].starts_with(':'));
    name == "PATH" || is_given || attempt.exports(name) || attempt.variable(name).is_some()
}

/// Whether the line shows that a variable is text, so that `$name.txt` can't be a column of it.
fn holds_text(attempt: &Attempt, name: &str) -> bool {
    let is_a_path = attempt.calls.iter().any(|call| {
        matches!(call.program(), "cp" | "mv") && call.arguments.iter().any(|word| word.text == format!("${name}"))
    });
    let starts_text = |value: &str| value.starts_with(['"', '\'']) || value.starts_with("$\"");
    let lists_text = |values: &str| {
        let values = values.split_once(" {").map_or(values, |(values, _)| values);
        values.ends_with("get name)") || (values.starts_with('[') && !values[1..].contains(['[', '{', '(', '$']))
    };
    is_a_path
        || attempt.after(&format!("let {name} = ")).is_some_and(starts_text)
        || attempt.after(&format!("for {name} in ")).is_some_and(lists_text)
}

/// `${NAME:-text}`
fn with_default(token: &Token) -> Option<Replacement> {
    let (name, default) = token.unquoted().strip_prefix("${")?.strip_suffix('}')?.split_once(":-")?;
    let default = BashWord::parse(default).text().filter(|_| !token.text.starts_with(['\'', '`']))?;
    let is_exported = is_variable_name(name) && !name.contains(char::is_lowercase);
    is_exported.then(|| (token.span(), format!("($env.{name}? | default --empty {})", files::quoted(&default))))
}

/// To Nushell, backticks quote a path.
fn backticks(attempt: &Attempt, token: &Token) -> Option<Replacement> {
    let code = token.text.strip_prefix('`')?.strip_suffix('`')?;
    let name = own_tokens(code).first()?.text;
    let is_printed = ["print ", "echo ", "= "].iter().any(|start| attempt.line[..token.start].ends_with(start));
    let is_a_path = attempt.facts.absolute(code).is_none_or(|path| path.exists());
    let is_a_call = own::is_program(attempt, name) || name == "pwd" || is_nushell(attempt, code);
    let is_alone = own_tokens(&attempt.line[token.span().end..]).first().is_none_or(|next| next.is_separator);
    let previous = attempt.line[..token.start].split_whitespace().next_back().unwrap_or_default();
    let is_meant = (is_printed && is_alone && is_a_call) || is_asked_for(previous, code);
    (is_meant && !is_a_path).then(|| (token.span(), format!("({code})")))
}

/// Whether what is in backticks is a call that people put in an argument, and no message or name of a new file.
pub fn is_asked_for(previous: &str, code: &str) -> bool {
    let is_a_name = matches!(previous, "-m" | "-am" | "mkdir" | "touch" | "save" | "find" | "grep" | "rg");
    let has_arguments = |(name, rest): (&str, &str)| {
        ONE_LINE.contains(&name) && (rest.contains(['-', '+', '$']) || (name == "cat" && !rest.contains(' ')))
    };
    !is_a_name && (code == "pwd" || ONE_WORD.contains(&code) || code.split_once(' ').is_some_and(has_arguments))
}

/// Bash's `$'\n'`, in which Nushell reads no escapes.
fn escapes(token: &Token) -> Option<Replacement> {
    let inside = token.text.strip_prefix("$'")?.strip_suffix('\'')?;
    let are_known = inside.split('\\').skip(1).all(|rest| rest.starts_with(['n', 'r', 't']));
    (inside.contains('\\') && are_known && !inside.contains(['(', '"', ':']))
        .then(|| (token.span(), format!("\"{inside}\"")))
}

/// A pattern, a script, or text on its way to a file.
fn is_meant_as_text(call: &Invocation, token: &Token) -> bool {
    let previous = call.arguments.iter().rfind(|word| word.start < token.start).map_or("", |word| word.text);
    let words: Vec<&str> = std::iter::once(&call.head).chain(&call.arguments).map(|word| word.text).collect();
    reads_dollars(&words, previous, token.text)
        || matches!(call.head.text, "str" | "find" | "parse" | "split" | "where" | "agent" | "alias")
}

/// Whether a `$` in this word of a call is for the program to read.
pub fn reads_dollars(call: &[&str], previous: &str, word: &str) -> bool {
    let is_interpreter = |name: &&str| {
        let name = name.rsplit(['/', '^']).next().unwrap_or_default().trim_end_matches(|c: char| !c.is_alphabetic());
        attempt::has("interpreters", name)
    };
    let is_script_flag = matches!(previous, "--eval" | "--command" | "--run")
        || (previous.starts_with('-') && previous.len() <= 4 && previous.ends_with(['c', 'e', 'E', 'r', 'p']));
    // A message about `$HOME`, or a search for it, does not want its value.
    let searches = call.iter().take(2).any(|name| matches!(*name, "grep" | "egrep" | "rg" | "ag"));
    let is_about_one = (searches || matches!(previous, "-m" | "-am" | "--message"))
        && word.split([' ', '"', ',']).any(|word| matches!(word, "$HOME" | "$PATH" | "$PWD" | "$SHELL" | "$EDITOR"))
        || (searches && call.iter().any(|word| matches!(*word, "-F" | "--fixed-strings")));
    let is_template = matches!(previous, "--format" | "--exec" | "foreach") || previous.starts_with("alias.");
    call.iter().take(2).any(|name| attempt::has("reading dollars", name.trim_start_matches('^')))
        || (is_script_flag && call.iter().any(is_interpreter))
        || is_about_one
        || is_template
}

/// `"$HOME/x"` and `"$name"`, which are plain text to Nushell.
fn interpolation(attempt: &Attempt, words: &Expressions, token: &Token) -> Option<Replacement> {
    let inside = token.text.strip_prefix('"')?.strip_suffix('"').filter(|inside| inside.contains('$'))?;
    // A script for another shell is being written, or a value is compared.
    let is_kept = attempt.calls.iter().any(|call| {
        matches!(call.head.text, "save" | "str" | "sh" | "bash" | "zsh" | "envsubst") && call.head.start > token.start
    });
    if is_kept && !inside.starts_with('$') || inside.contains(['\\', '`']) || inside.contains("export ") {
        return None;
    }
    let mut text = String::new();
    let mut parts = BashWord::parse(&token.text.replace("$env.", "$")).parts.into_iter().peekable();
    while let Some(part) = parts.next() {
        let has_a_field =
            matches!(parts.peek().map(|next| &next.kind), Some(PartKind::Text(next)) if next.starts_with('.'));
        text += &match &part.kind {
            PartKind::Text(text) => text.replace('(', "\\("),
            // `$row.name` may be a column, and `$name.txt` a file.
            PartKind::Variable(name) if attempt.knows_variable(name) => {
                let is_whole = !has_a_field || inside.contains(&format!("${{{name}}}")) || holds_text(attempt, name);
                is_whole.then(|| format!("(${name})"))?
            }
            PartKind::Variable(name) if attempt.exports(name) && name != "PATH" => format!("($env.{name})"),
            PartKind::Output(code) if is_nushell(attempt, code) && !inside.contains("$env.") => format!("({code})"),
            _ => format!("({})", words.code_for(&part)?),
        };
    }
    (text != inside.replace('(', "\\(")).then(|| (token.span(), format!("$\"{text}\"")))
}

fn is_nushell(attempt: &Attempt, code: &str) -> bool {
    BashScript::parse(code).is_some_and(|script| signs::is_nushell(&attempt.with_part(code), &script))
}
