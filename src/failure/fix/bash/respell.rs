//! Bash's redirections, assignments and braces inside one statement of Nushell.

use super::expression::Expressions;
use super::word::BashWord;
use super::{dollars, own};
use crate::failure::command_line::{Invocation, Token, is_variable_name, own_tokens, tokens};
use crate::failure::fix::attempt::{self, Attempt, COMPARISONS, Replacement, conditions};

/// Bash's operators and Nushell's, longest first.
const REDIRECTIONS: &[(&str, &str)] =
    &[("&>>", "o+e>>"), ("2>>", "e>>"), ("&>", "o+e>"), ("2>", "e>"), (">>", "o>>"), (">", "o>")];

/// The statement as Nushell takes it, which may be as it is.
pub fn nushell(part: &Attempt, words: &Expressions) -> Option<String> {
    if let Some(job) = part.line.strip_suffix(" &") {
        return Some(format!("job spawn {{ {} }}", nushell(&part.with_part(job.trim_end()), words)?));
    }
    if let Some(mended) = assigned(part)
        .or_else(|| search_path(part, words))
        .or_else(|| printed_error(part))
        .or_else(|| fed_from_a_file(part))
        .or_else(|| counted_loop(part))
    {
        return nushell(&part.with_part(&mended), words);
    }
    let marked = conditions(part.line);
    let program_of = |token: &Token| call_around(part, token).filter(|call| own::is_program(part, call.head.text));
    let is_of_a_program = marked.last().is_some_and(|(last, _)| program_of(last).is_some());
    if let Some(tried) = ["2>/dev/null", "2> /dev/null"].iter().find_map(|silence| part.line.strip_suffix(silence))
        && !is_of_a_program
    {
        return Some(format!("try {{ {} }}", nushell(&part.with_part(tried.trim_end()), words)?));
    }
    let mut replacements: Vec<Replacement> = Vec::new();
    for (token, in_condition) in &marked {
        if replacements.last().is_some_and(|(done, _)| done.end > token.start) {
            continue;
        }
        let call = part.calls.iter().rfind(|call| call.head.start < token.start);
        let may_redirect = !in_condition && token.text.contains('>');
        let redirected = may_redirect.then(|| redirection(part, &program_of(token)?, token)).flatten();
        replacements.extend(
            redirected
                .or_else(|| brace_list(words, call?, token))
                .or_else(|| needless_flag(part, call?, token))
                .or_else(|| dollars::expanded(part, words, call, token)),
        );
    }
    let mended = part.replace_all(replacements).unwrap_or_else(|| part.line.to_owned());
    if is_of_a_program { Some(mended) } else { saved(&part.with_part(&mended)) }
}

/// The call that a word is part of, with the arguments after a subexpression too. Its last bracket stands for that.
fn call_around<'a>(part: &Attempt<'a>, token: &Token) -> Option<Invocation<'a>> {
    let (mut open, mut ended): (Vec<Vec<Token>>, Vec<Vec<Token>>) = (vec![Vec::new()], Vec::new());
    for word in tokens(part.line) {
        match word.text {
            "(" | "{" => open.push(Vec::new()),
            ")" | "}" if open.len() > 1 => {
                ended.extend(open.pop());
                open.last_mut()?.push(word);
            }
            _ if word.is_separator => ended.push(std::mem::take(open.last_mut()?)),
            _ => open.last_mut()?.push(word),
        }
    }
    let words = ended.into_iter().chain(open).find(|words| words.contains(token) && !words[0].is_separator)?;
    let call = part.calls.iter().find(|call| words.contains(&call.head))?;
    let arguments = words.into_iter().filter(|word| word.start > call.head.start).collect();
    Some(Invocation { arguments, ..call.clone() })
}

/// Nushell's `mkdir` makes the parents unasked.
fn needless_flag(part: &Attempt, call: &Invocation, token: &Token) -> Option<Replacement> {
    let is_own = call.program() == "mkdir" && !own::is_program(part, call.head.text);
    (is_own && token.text == "-p" && call.arguments.contains(token))
        .then(|| (token.start - 1..token.span().end, String::new()))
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

/// Folders with colons between them, where Nushell keeps a list.
fn search_path(part: &Attempt, words: &Expressions) -> Option<String> {
    let value = part
        .line
        .strip_prefix("$env.PATH = ")
        .filter(|value| value.starts_with('"') && value.contains(":$") || value.starts_with("\"$PATH:"))?;
    let folders =
        words.search_path(&BashWord::parse(&value.replace("$env.", "$"))).filter(|_| own_tokens(value).len() == 1)?;
    Some(format!("$env.PATH = {folders}"))
}

/// `print text >&2`
fn printed_error(part: &Attempt) -> Option<String> {
    let text = part.line.strip_prefix("print ")?.strip_suffix(">&2")?.trim_end_matches(" 1").trim_end();
    Some(format!("print --stderr {text}"))
}

/// `< file` or `<<< text` at the end of the first command.
fn fed_from_a_file(part: &Attempt) -> Option<String> {
    let marked = conditions(part.line);
    let first = marked.split(|(word, _)| word.is_separator).next()?;
    let [(head, _), .., (operator, false), (file, _)] = first else { return None };
    let is_a_command = part.facts.declares(head.text) || own::is_program(part, head.text);
    let is_a_file = part.facts.absolute(file.unquoted()).is_some_and(|path| path.is_file());
    let (call, rest) = (part.line[..operator.start].trim_end(), &part.line[file.span().end..]);
    let source = match operator.text {
        "<" if is_a_file => format!("open --raw {}", file.text),
        "<<<" if file.text.starts_with(['$', '"', '\'']) => file.text.to_owned(),
        _ => return None,
    };
    is_a_command.then(|| format!("{source} | {call}{rest}"))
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
        let is_taken =
            rest.starts_with(')') || rest.strip_prefix('}').is_some_and(|rest| rest.trim_start().starts_with('|'));
        return Some(match (has_file, rest.starts_with('|')) {
            (false, true) => (token.start..attempt.line.len() - rest.len(), "o+e>".to_owned()),
            (false, false) if is_taken => (token.span(), "o+e>| collect".to_owned()),
            _ => (previous.span().end..token.span().end, String::new()),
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
    marked.pop_if(|(last, _)| last.text == "2>&1");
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
    let head = stage.first().map_or("", |(first, _)| part.stands_for(first.text));
    // Nushell's `echo` ends no line, so what it appends would run together.
    let is_text = stage.iter().all(|(word, _)| !word.is_separator && !word.text.starts_with('['));
    if part.line.starts_with("echo ") && operator.text.starts_with(">>") && stage.len() == at && is_text {
        return Some(format!("^{}", part.replace(operator.start..part.line.len(), &format!("o>> {file}"))));
    }
    let is_silent = attempt::has("acting", head) || attempt::has("without result", head);
    let saving = own::saving(part, file, operator.text.starts_with(">>"));
    (!is_silent).then(|| part.replace(operator.start..part.line.len(), &saving))
}
