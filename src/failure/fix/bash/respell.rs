//! Bash's redirections and `$` inside one statement of Nushell.

use super::expression::Expressions;
use super::habits::stages;
use super::script::BashScript;
use super::word::{BashWord, PartKind};
use super::{own, signs};
use crate::failure::command_line::{Invocation, Token, is_variable_name};
use crate::failure::fix::attempt::{self, Attempt, COMPARISONS, Replacement, conditions};
use crate::failure::fix::files;

/// Bash's operators and Nushell's, longest first.
const REDIRECTIONS: &[(&str, &str)] =
    &[("&>>", "o+e>>"), ("2>>", "e>>"), ("&>", "o+e>"), ("2>", "e>"), (">>", "o>>"), (">", "o>")];

/// The statement as Nushell takes it, which may be as it is.
pub fn nushell(part: &Attempt, words: &Expressions) -> Option<String> {
    if let Some(job) = part.line.strip_suffix(" &") {
        return Some(format!("job spawn {{ {} }}", nushell(&part.with_part(job.trim_end()), words)?));
    }
    if let Some(mended) = assigned(part).or_else(|| fed_from_a_file(part)).or_else(|| counted_loop(part)) {
        return nushell(&part.with_part(&mended), words);
    }
    let is_of_a_program = part.calls.last().is_some_and(|call| own::is_program(part, call.head.text));
    if let Some(tried) = ["2>/dev/null", "2> /dev/null"].iter().find_map(|silence| part.line.strip_suffix(silence))
        && !is_of_a_program
    {
        return Some(format!("try {{ {} }}", nushell(&part.with_part(tried.trim_end()), words)?));
    }
    let marked = conditions(part.line);
    let mut replacements = Vec::new();
    for (token, in_condition) in &marked {
        let call = part.calls.iter().rfind(|call| call.head.start < token.start);
        let of_a_program = call.filter(|call| !in_condition && own::is_program(part, call.head.text));
        let redirected = of_a_program.and_then(|call| redirection(part, call, token));
        replacements.extend(
            redirected.or_else(|| substitution(part, token)).or_else(|| brace_list(words, call?, token)).or_else(
                || call.is_none_or(|call| !is_meant_as_text(call, token)).then(|| interpolation(part, words, token))?,
            ),
        );
    }
    let mended = part.replace_all(replacements).unwrap_or_else(|| part.line.to_owned());
    if is_of_a_program { Some(mended) } else { saved(&part.with_part(&mended)) }
}

/// `name=(pipeline)`, with or without `export` and a `$`.
fn assigned(part: &Attempt) -> Option<String> {
    let exported = part.line.strip_prefix("export ");
    let (name, value) = exported.unwrap_or(part.line).split_once('=').filter(|(name, _)| is_variable_name(name))?;
    let value = value.strip_prefix('$').unwrap_or(value);
    let first = value.strip_prefix('(')?.strip_suffix(')')?.split_whitespace().next()?;
    let target = if exported.is_some() { format!("$env.{name}") } else { format!("let {name}") };
    part.facts.declares(first).then(|| format!("{target} = {value}"))
}

/// `< file` at the end of the first command.
fn fed_from_a_file(part: &Attempt) -> Option<String> {
    let marked = conditions(part.line);
    let first = marked.split(|(word, _)| word.is_separator).next()?;
    let [(head, _), .., (operator, false), (file, _)] = first else { return None };
    let is_a_command = part.facts.declares(head.text) || own::is_program(part, head.text);
    let is_a_file = part.facts.absolute(file.unquoted()).is_some_and(|path| path.is_file());
    let (call, rest) = (part.line[..operator.start].trim_end(), &part.line[file.span().end..]);
    (operator.text == "<" && is_a_command && is_a_file).then(|| format!("open --raw {} | {call}{rest}", file.text))
}

/// `for i in {1..3}`.
fn counted_loop(part: &Attempt) -> Option<String> {
    let (start, rest) = part.line.strip_prefix("for ")?.split_once(" in {")?;
    let (range, body) = rest.split_once('}')?;
    let (from, to) = range.split_once("..")?;
    let is_plain = |number: &str| number.parse::<u32>().is_ok_and(|parsed| parsed.to_string() == number);
    (is_plain(from) && is_plain(to)).then(|| format!("for {start} in {range}{body}"))
}

/// `docs/{a,b}.md` among a command's paths.
fn brace_list(words: &Expressions, call: &Invocation, token: &Token) -> Option<Replacement> {
    let word = BashWord::parse(token.text);
    let takes_paths = matches!(call.head.text, "open" | "ls" | "du" | "cp" | "mv" | "rm" | "mkdir" | "touch");
    (takes_paths && word.has_brace_list() && !token.text.contains([':', '|']))
        .then(|| Some((token.span(), words.paths(&word)?)))?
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
    if target.starts_with(['&', '=']) {
        return None;
    }
    let takes_errors = call.arguments[at..].iter().any(|word| word.text == "2>&1");
    let operator = if takes_errors { operator.replacen("o>", "o+e>", 1) } else { operator.to_owned() };
    Some((token.span(), format!("{operator} {target}").trim_end().to_owned()))
}

/// `> file` at the end, where it can't be a comparison. None if there is nothing to put in the file.
fn saved(part: &Attempt) -> Option<String> {
    let mut marked = conditions(part.line);
    let takes_errors = marked.pop_if(|(last, _)| last.text == "2>&1").is_some();
    let as_it_is = || Some(part.line.to_owned());
    let Some(at) = marked.iter().rposition(|(word, _)| word.text.starts_with('>')) else { return as_it_is() };
    let (operator, in_condition) = &marked[at];
    let end = marked.last().map_or(0, |(last, _)| last.span().end);
    let file = part.line[operator.start..end].trim_start_matches(['>', ' ']);
    let stage = marked[..at].rsplit(|(word, _)| word.text == "|").next().unwrap_or_default();
    let has_compared = stage.iter().any(|(word, _)| COMPARISONS.contains(&word.text));
    let is_expression = stage.first().is_none_or(|(first, _)| !part.facts.declares(first.text));
    let name = file.trim_matches(['$', '"', '\'']);
    let is_path =
        name.contains('/') || name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    let is_file = (is_path || (!is_expression && name.starts_with(char::is_alphabetic)))
        && !name.contains(['=', '&'])
        && (!file.starts_with('$') || file.starts_with("$\""))
        && marked.len() - at <= 2
        && !marked[marked.len() - 1].0.is_separator;
    let may_compare = (*in_condition && !has_compared) || (is_expression && file.starts_with(['"', '\'']));
    if !is_file || may_compare || at == 0 {
        return as_it_is();
    }
    // A program whose last argument is a subexpression.
    if stages(part.line).last().and_then(|stage| stage.first()).is_some_and(|head| own::is_program(part, head.text)) {
        let (streams, sign) =
            (if takes_errors { "o+e" } else { "o" }, if operator.text.starts_with(">>") { ">>" } else { ">" });
        return Some(part.replace(operator.start..part.line.len(), &format!("{streams}{sign} {file}")));
    }
    let head = stage.first().map_or("", |(first, _)| part.stands_for(first.text));
    let is_silent = attempt::has("acting", head) || attempt::has("without result", head);
    let saving = own::saving(part, file, operator.text.starts_with(">>"));
    (!is_silent).then(|| part.replace(operator.start..part.line.len(), &saving))
}

/// `$HOME`, `$HOME/x`, `$?` and the `$` of `$(...)`.
fn substitution(attempt: &Attempt, token: &Token) -> Option<Replacement> {
    let rest = token.text.strip_prefix('$')?;
    let (name, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let name = name.trim_matches(['{', '}']);
    let before = attempt.line[..token.start].split_once("with-env ").map_or("", |(_, after)| after);
    let is_given = attempt::places_of(name, before).any(|span| before[span.end..].starts_with(':'));
    let is_set = is_variable_name(name) && (name == "PATH" || is_given || attempt.variable(name).is_some());
    let nushell = match rest {
        "" if attempt.line[token.span().end..].starts_with('(') => String::new(),
        "?" => "$env.LAST_EXIT_CODE".to_owned(),
        _ if !is_set || attempt.knows_variable(name) => return None,
        _ if path.is_empty() => format!("$env.{name}"),
        _ if files::argument(path) == path => format!("$\"($env.{name}){path}\""),
        _ => return None,
    };
    Some((token.span(), nushell))
}

/// A pattern, a script, or text on its way to a file.
pub fn is_meant_as_text(call: &Invocation, token: &Token) -> bool {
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
            PartKind::Variable(name) if attempt.knows_variable(name) => (!has_a_field).then(|| format!("(${name})"))?,
            PartKind::Output(code) if is_nushell(attempt, code) && !inside.contains("$env.") => format!("({code})"),
            _ => format!("({})", words.code_for(&part)?),
        };
    }
    (text != inside.replace('(', "\\(")).then(|| (token.span(), format!("$\"{text}\"")))
}

fn is_nushell(attempt: &Attempt, code: &str) -> bool {
    BashScript::parse(code).is_some_and(|script| signs::is_nushell(&attempt.with_part(code), &script))
}
