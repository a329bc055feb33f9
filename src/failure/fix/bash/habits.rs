//! Bash's spelling in a line that is otherwise Nushell, or that bash itself must not run. Each statement is mended
//! by itself.

use super::native::Translator;
use super::script::BashScript;
use super::{own, respell, signs, translate};
use crate::failure::command_line::{Token, own_tokens, runs_bash};
use crate::failure::fix::attempt::{self, Attempt, conditions};

struct Statement<'a> {
    text: &'a str,
    /// `&&`, `||`, `;`, a newline, or nothing at the end.
    joint: &'a str,
}

pub fn habits(attempt: &Attempt) -> Option<String> {
    let is_own = |name: &str| {
        let is_shared = attempt::has("shadowing", name) || attempt::has("bash", name);
        (attempt.facts.declares(name) && !is_shared) || name.starts_with(['$', '"', '\'', '[', '^'])
    };
    let has_own_words = BashScript::parse(attempt.line).is_none_or(|script| signs::is_nushell(attempt, &script));
    (has_own_words || attempt.calls.iter().any(|call| is_own(call.head.text))).then(|| by_statement(attempt))?
}

pub fn by_statement(attempt: &Attempt) -> Option<String> {
    if runs_bash(attempt.line) {
        return None;
    }
    let statements = statements(attempt)?;
    let (mut translator, mut lines, mut is_mended) = (Translator::new(attempt), Vec::<String>::new(), false);
    // The statements so far of a chain of `&&` and `||`.
    let mut chain: Option<String> = None;
    let mut previous = "";
    for Statement { text, joint } in statements {
        let is_chained = [previous, joint].iter().any(|joint| matches!(*joint, "&&" | "||"));
        let goes_on = !joint.is_empty() && is_chained;
        let part = attempt.with_part(text);
        let mended = statement(&mut translator, &part, is_chained, goes_on && joint != "||")?;
        if matches!(joint, "&&" | "||") && says_no_with_a_value(&part) {
            return None;
        }
        is_mended |= is_chained || mended != text;
        chain = Some(match (chain, previous) {
            (Some(_), "||") if changes_the_shell(&part) => return None,
            (Some(tried), "||") if matches!(text, "true" | ":") => format!("try {{ {tried} }}"),
            (Some(tried), "||") => format!("try {{ {tried} }} catch {{ {mended} }}"),
            (Some(earlier), _) => format!("{earlier}; {mended}"),
            (None, _) if joint == ";" && text.ends_with("/dev/null") && mended != text => format!("try {{ {mended} }}"),
            (None, _) => mended,
        });
        if !matches!(joint, "&&" | "||") {
            lines.extend(chain.take());
        }
        translator.words.is_first_statement = false;
        translator.words.has_changed_folder |= changes_the_shell(&part);
        previous = joint;
    }
    Some(lines.join("; ")).filter(|fix| is_mended && attempt.facts.parses(fix))
}

/// None if an `&&` in a condition is not followed by a command.
fn statements<'a>(attempt: &Attempt<'a>) -> Option<Vec<Statement<'a>>> {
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

/// `must_print` is for a statement whose value would no longer be shown.
fn statement(translator: &mut Translator, part: &Attempt, is_chained: bool, must_print: bool) -> Option<String> {
    let Some(script) = BashScript::parse(part.line).filter(|script| !signs::is_nushell(part, script)) else {
        let mended = respell::nushell(part, &translator.words)?;
        return Some(if must_print && gives_a_value(&part.with_line(&mended)) { mended + " | print" } else { mended });
    };
    let is_bash = signs::has_bash_syntax(part, &script) || signs::has_bash_words(part, &script);
    if !is_bash && !is_chained {
        return Some(part.line.to_owned());
    }
    let native = match &script.pipelines[..] {
        [only] if script.is_plain() => translator.statement(only, !must_print),
        _ => None,
    };
    let is_shadowed = || script.commands().any(|command| attempt::has("shadowing", command.name()));
    let as_typed = || (!is_bash && !is_shadowed()).then(|| part.line.to_owned());
    native.or_else(as_typed).or_else(|| translate::by_bash(part, &script))
}

/// The words of each stage of a statement.
pub fn stages(line: &str) -> Vec<Vec<Token<'_>>> {
    let (mut stages, mut depth) = (vec![Vec::new()], 0);
    for token in own_tokens(line) {
        depth += i32::from(matches!(token.text, "(" | "{")) - i32::from(matches!(token.text, ")" | "}"));
        match (token.text, stages.last_mut()) {
            ("|", _) if depth == 0 => stages.push(Vec::new()),
            (_, stage) => stage.into_iter().for_each(|stage| stage.push(token.clone())),
        }
    }
    stages
}

fn gives_a_value(part: &Attempt) -> bool {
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
fn says_no_with_a_value(part: &Attempt) -> bool {
    let stages = stages(part.line);
    let last: Vec<&str> = stages.last().into_iter().flatten().map(|word| word.text).collect();
    let is_expression = last.first().is_some_and(|first| first.starts_with(['$', '(']))
        && !last.iter().any(|word| matches!(*word, "=" | "+=" | "++=") || word.starts_with('>'));
    let is_nushells = last.first().is_some_and(|first| !own::is_program(part, first));
    is_expression || (is_nushells && last.iter().take(2).any(|word| attempt::has("answering", word)))
}

/// What `catch` changes in the shell is undone at its end.
fn changes_the_shell(part: &Attempt) -> bool {
    part.calls.iter().any(|call| {
        matches!(call.program(), "cd" | "export" | "unset" | "source" | "z") || call.head.text.starts_with("$env.")
    })
}

/// `ls | wc -l` counts the lines of a drawn table, borders too, and `head` cuts it.
pub fn table_as_text(attempt: &Attempt) -> Option<String> {
    let stages = stages(attempt.line);
    let [source, between @ .., last] = &stages[..] else { return None };
    let name = |stage: &[Token]| stage.first().map_or("", |word| attempt.stands_for(word.text)).to_owned();
    let is_table = matches!(name(source).as_str(), "ls" | "ps" | "du")
        && between.iter().all(|stage| attempt::has("keeping tables", &name(stage)))
        && !attempt.is_refused();
    let words: Vec<&str> = last.iter().map(|word| word.text).collect();
    let has_flags = source.iter().any(|word| word.text.starts_with('-'));
    let nushell = match words[..] {
        ["wc", "-l"] if !has_flags || !between.is_empty() => "length".to_owned(),
        [end @ ("head" | "tail"), ref flags @ ..] if !between.is_empty() => {
            let count = flags.last().map_or("10", |flag| flag.trim_start_matches(['-', 'n'])).parse::<u32>().ok()?;
            let is_of_lines = !flags.contains(&"-c");
            format!("{} {count}", is_of_lines.then_some(if end == "head" { "first" } else { "last" })?)
        }
        _ => return None,
    };
    is_table.then(|| attempt.replace(last[0].start..attempt.line.len(), &nushell))
}
