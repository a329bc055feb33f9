//! The statements of a line of Nushell, and what the next one can tell of each.

use super::own;
use crate::failure::command_line::{group_at, own_tokens, stages};
use crate::failure::fix::attempt::{self, Attempt, COMPARISONS, conditions};

pub struct Statement<'a> {
    pub text: &'a str,
    /// `&&`, `||`, `;`, a newline, or nothing at the end.
    pub joint: &'a str,
}

/// None if an `&&` in a condition is not followed by a command.
pub fn statements<'a>(attempt: &Attempt<'a>) -> Option<Vec<Statement<'a>>> {
    let (line, marked) = (attempt.line, conditions(attempt.line));
    let (mut statements, mut start, mut depth) = (Vec::new(), 0, 0_isize);
    for (at, (token, in_condition)) in marked.iter().enumerate() {
        let next = marked.get(at + 1).map_or("", |(next, _)| next.text);
        let count = |signs: [char; 3]| token.text.matches(signs).count() as isize;
        if !token.text.contains(['"', '\'']) {
            depth += count(['(', '{', '[']) - count([')', '}', ']']);
        }
        let goes_on = token.text == "\n" && (next == "|" || line[start..token.start].trim_end().ends_with('|'));
        if depth != 0 || goes_on || !matches!(token.text, "&&" | "||" | ";" | "\n") {
            continue;
        }
        let is_a_command = || attempt.facts.declares(next) || own::is_program(attempt, next);
        if *in_condition && token.text.len() == 2 && !is_a_command() {
            return None;
        }
        statements.push(Statement { text: line[start..token.start].trim(), joint: token.text });
        start = token.span().end;
    }
    statements.push(Statement { text: line[start..].trim(), joint: "" });
    statements.retain(|statement| !statement.text.is_empty());
    // A comment would swallow what is joined to it.
    let ends_in_code = |text: &str| own_tokens(text).last().is_some_and(|last| last.span().end == text.len());
    statements.iter().all(|statement| statement.joint.is_empty() || ends_in_code(statement.text)).then_some(statements)
}

/// Whether it reads a variable that the line gives Nushell, and that bash would not have.
pub fn uses_a_binding(part: &Attempt) -> bool {
    let words = own_tokens(part.line).into_iter().filter(|word| !word.text.starts_with('\''));
    let names = words.flat_map(|word| word.text.split('$').skip(1)).map(|rest| {
        rest.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
    });
    // In a sum, a name needs no `$`.
    let sum = part.line.split_once("((").map_or("", |(_, sum)| sum);
    let mut names = names.chain(sum.split(|c: char| !c.is_alphanumeric() && c != '_'));
    names.any(|name| !name.is_empty() && part.binds(name))
}

/// What is in the brackets, if they are around all of the text.
pub fn inside_of(bracket: char, text: &str) -> Option<&str> {
    (text.starts_with(bracket) && group_at(text, 0) == Some(text)).then(|| text[1..text.len() - 1].trim())
}

/// Whether it is a comparison, or a pipeline that ends in a question such as `path exists`.
pub fn is_a_test(part: &Attempt) -> bool {
    let stages = stages(inside_of('(', part.line).unwrap_or(part.line));
    let last: Vec<&str> = stages.last().into_iter().flatten().map(|word| word.text).collect();
    match last[..] {
        // What follows a `>` may be a file.
        [.., ">", right] if !right.starts_with(|c: char| c.is_ascii_digit()) => false,
        [first, .., sign, _] if first.starts_with(['$', '(']) => is_a_comparison(sign),
        [first, ..] if stages.len() > 1 && !own::is_program(part, first) => asks(&last),
        _ => false,
    }
}

pub fn gives_a_value(part: &Attempt) -> bool {
    let stages = stages(part.line);
    let (Some(first), Some(last)) = (stages[0].first(), stages.last().and_then(|stage| stage.first())) else {
        return false;
    };
    let is_assignment = stages[0].get(1).is_some_and(|word| matches!(word.text, "=" | "+=" | "++="));
    // A loop gives what its closure does.
    let last = part.calls.last().filter(|_| matches!(last.text, "each" | "par-each")).map_or(last, |call| &call.head);
    let meant = part.stands_for(last.text);
    let is_silent = |name: &str| attempt::has("acting", name) || attempt::has("without result", name);
    let is_a_def = part.facts.is_users(meant) && !attempt::has("giving", meant);
    let is_a_block = matches!(first.text, "for" | "while" | "loop" | "if" | "try" | "job");
    let is_declaration = matches!(first.text, "let" | "mut" | "const" | "alias" | "def");
    let is_value = part.facts.declares(meant) || meant.starts_with(['$', '"', '\'', '[', '(', '{']);
    is_value
        && !(is_assignment || is_declaration || is_a_block || is_a_def || is_silent(meant))
        && !own::is_program(part, last.text)
}

/// `false` is no failure, so `;` would go on after it.
pub fn says_no_with_a_value(part: &Attempt) -> bool {
    let stages = stages(part.line);
    let last: Vec<&str> = stages.last().into_iter().flatten().map(|word| word.text).collect();
    let is_expression = last.first().is_some_and(|first| first.starts_with(['$', '(', '[', '!']) || *first == "not")
        && !last.iter().any(|word| matches!(*word, "=" | "+=" | "++="));
    let is_nushells = last.first().is_some_and(|first| !own::is_program(part, first));
    let starts_with_a_value = last.first().is_some_and(|first| !first.starts_with(char::is_alphabetic));
    let compares = starts_with_a_value && last.get(1).is_some_and(|sign| is_a_comparison(sign));
    is_expression || (is_nushells && (compares || asks(&last)))
}

fn is_a_comparison(sign: &str) -> bool {
    sign != "=" && COMPARISONS.contains(&sign)
}

fn asks(stage: &[&str]) -> bool {
    stage.iter().take(2).any(|word| attempt::has("answering", word))
}

/// Whether it succeeds where bash's would fail, and the later statements depend on that.
pub fn fails_in_silence(part: &Attempt, later: &str) -> bool {
    let last = stages(part.line).pop().and_then(|stage| stage.into_iter().next());
    match last.as_ref().filter(|head| !own::is_program(part, head.text)).map(|head| part.stands_for(head.text)) {
        Some("complete" | "which") => true,
        Some("cp" | "find" | "glob" | "where") => own::may_lose_work(later),
        _ => false,
    }
}
