//! Bash's spelling in a line that is otherwise Nushell, or that bash itself must not run. Each statement is mended
//! by itself.

use super::native::Translator;
use super::own::changes_the_shell;
use super::script::BashScript;
use super::{keywords, own, respell, signs, stage, translate};
use crate::failure::command_line::{group_at, own_tokens, runs_bash, stages};
use crate::failure::fix::attempt::{self, Attempt, COMPARISONS, conditions};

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
    if BashScript::parse(attempt.line).is_some_and(|script| !signs::is_nushell(attempt, &script)) {
        return attempt.calls.iter().any(|call| is_own(call.head.text)).then(|| by_statement(attempt))?;
    }
    mend(attempt, &attempt.respelled(&keywords::in_nushell(attempt)?))
}

pub fn by_statement(attempt: &Attempt) -> Option<String> {
    mend(attempt, attempt)
}

fn mend(typed: &Attempt, line: &Attempt) -> Option<String> {
    if runs_bash(typed.line) {
        return None;
    }
    let mut mender = Mender {
        translator: Translator::new(line),
        had_bash_block: keywords::has_block(typed.line),
        is_mended: line.line != typed.line,
    };
    mender.code(line, false).filter(|fix| mender.is_mended && typed.facts.parses(fix))
}

struct Mender<'a> {
    translator: Translator<'a>,
    had_bash_block: bool,
    is_mended: bool,
}

impl Mender<'_> {
    /// A line or a block. With `shows_all`, each statement shows its value, as in bash.
    fn code(&mut self, code: &Attempt, shows_all: bool) -> Option<String> {
        let mut lines = Vec::new();
        for chain in statements(code)?.split_inclusive(|statement| !matches!(statement.joint, "&&" | "||")) {
            lines.push(self.chain(code, chain, shows_all)?);
        }
        Some(lines.join("; "))
    }

    /// Statements that are joined by `&&` and `||`, or just one.
    fn chain(&mut self, code: &Attempt, chain: &[Statement], shows_all: bool) -> Option<String> {
        if let [test, action] = chain
            && is_a_test(&code.with_part(test.text))
        {
            return self.conditional(code, test, &code.with_part(action.text));
        }
        let (mut so_far, mut previous) = (String::new(), "");
        for &Statement { text, joint } in chain {
            let (part, is_chained) = (code.with_part(text), chain.len() > 1);
            let goes_on = is_chained && !joint.is_empty() && joint != "||";
            let mended = self.statement(&part, is_chained, goes_on || shows_all)?;
            if matches!(joint, "&&" | "||")
                && says_no_with_a_value(&part.with_part(mended.trim_end_matches(" | print")))
            {
                return None;
            }
            self.is_mended |= is_chained || mended != text;
            so_far = match previous {
                "||" if changes_the_shell(&part) => return None,
                "||" if matches!(text, "true" | ":") => format!("try {{ {so_far} }}"),
                "||" => format!("try {{ {so_far} }} catch {{ {mended} }}"),
                "&&" => format!("{so_far}; {mended}"),
                _ if joint == ";" && text.ends_with("/dev/null") && mended != text => format!("try {{ {mended} }}"),
                _ => mended,
            };
            self.translator.words.is_first_statement = false;
            self.translator.words.has_changed_folder |= changes_the_shell(&part);
            previous = joint;
        }
        Some(so_far)
    }

    /// `false` is no failure, so what depends on a test needs an `if`.
    fn conditional(&mut self, code: &Attempt, test: &Statement, action: &Attempt) -> Option<String> {
        if says_no_with_a_value(action) {
            return None;
        }
        let condition = self.statement(&code.with_part(without_brackets(test.text)), false, false)?;
        self.is_mended = true;
        let not = if test.joint == "||" { "not " } else { "" };
        Some(format!("if {not}({condition}) {{ {} }}", self.statement(action, true, true)?))
    }

    /// `must_print` is for a statement whose value would no longer be shown.
    fn statement(&mut self, part: &Attempt, is_chained: bool, must_print: bool) -> Option<String> {
        let is_nushell = |script: &BashScript| signs::is_nushell(part, script) || uses_a_binding(part);
        let Some(script) = BashScript::parse(part.line).filter(|script| !is_nushell(script)) else {
            let mended = self.with_blocks(part)?;
            let mended = stage::with_bash_stages(&mut self.translator, &part.with_part(&mended));
            let mended = respell::nushell(&part.with_part(&mended), &self.translator.words)?;
            return Some(if must_print && gives_a_value(&part.with_line(&mended)) {
                mended + " | print"
            } else {
                mended
            });
        };
        let is_bash = signs::has_bash_syntax(part, &script)
            || signs::has_bash_words(part, &script)
            || signs::suits_the_programs(part, &script);
        if !is_bash && !is_chained && !must_print {
            return Some(part.line.to_owned());
        }
        let native = match &script.pipelines[..] {
            [only] if script.is_plain() => self.translator.statement(only, !must_print),
            _ => None,
        };
        let is_shadowed = || script.commands().any(|command| attempt::has("shadowing", command.name()));
        let as_typed = || (!is_bash && !is_shadowed()).then(|| part.line.to_owned());
        // Only exported variables come back from bash, and a file of settings exports none.
        let is_sourced = script.single().is_some_and(|command| matches!(command.name(), "source" | "."));
        let exporting = format!("set -a; {}", part.line);
        let is_read_later = part.after(part.line).is_some_and(|later| later.contains("$env."));
        let for_bash = part.with_part(if is_sourced && is_read_later { &exporting } else { part.line });
        native.or_else(as_typed).or_else(|| translate::by_bash(&for_bash, &script))
    }

    /// Mends the blocks and subexpressions that have a chain, or that were bash's.
    fn with_blocks(&mut self, part: &Attempt) -> Option<String> {
        let is_a_keywords = ["if ", "for ", "while "].iter().any(|keyword| part.line.starts_with(keyword));
        let (mut replacements, mut done) = (Vec::new(), 0);
        for (bracket, in_condition) in conditions(part.line) {
            let Some(group) =
                group_at(part.line, bracket.start).filter(|_| bracket.start >= done && bracket.is_separator)
            else {
                continue;
            };
            done = bracket.start + group.len();
            let inside = group[1..group.len() - 1].trim();
            let parameters =
                inside.strip_prefix('|').and_then(|rest| rest.find('|')).map_or("", |end| &inside[..end + 2]);
            let body = part.with_part(inside[parameters.len()..].trim());
            let was_bashs = self.had_bash_block
                && is_a_keywords
                && bracket.text == "{"
                && !part.line[..bracket.start].ends_with(" in ");
            let has_a_chain = conditions(body.line)
                .iter()
                .any(|(word, in_condition)| matches!(word.text, "&&" | "||") && !in_condition);
            let is_a_test = in_condition && bracket.text == "(" || part.line[..bracket.start].ends_with("where ");
            if !was_bashs && (!has_a_chain || is_a_test || !part.is_refused()) {
                continue;
            }
            self.translator.words.is_first_statement = false;
            let mended = self.code(&body, was_bashs)?;
            let block = match bracket.text {
                "{" => format!("{{{parameters} {mended} }}"),
                // What a subshell changes ends with it.
                _ if changes_the_shell(&body) && group == part.line => format!("do {{ {mended} }}"),
                _ if changes_the_shell(&body) => format!("(do {{ {mended} }})"),
                _ => format!("({mended})"),
            };
            replacements.push((bracket.start..done, block));
        }
        Some(part.replace_all(replacements).unwrap_or_else(|| part.line.to_owned()))
    }
}

/// Whether it reads a variable that the line gives Nushell, and that bash would not have.
fn uses_a_binding(part: &Attempt) -> bool {
    let words = own_tokens(part.line).into_iter().filter(|word| !word.text.starts_with('\''));
    let mut names = words.flat_map(|word| word.text.split('$').skip(1)).map(|rest| {
        rest.trim_start_matches('{').split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default()
    });
    names.any(|name| !name.is_empty() && part.binds(name))
}

fn without_brackets(text: &str) -> &str {
    if text.starts_with('(') && group_at(text, 0) == Some(text) { &text[1..text.len() - 1] } else { text }
}

/// Whether it is a comparison, or a pipeline that ends in a question such as `path exists`.
fn is_a_test(part: &Attempt) -> bool {
    let stages = stages(without_brackets(part.line));
    let last: Vec<&str> = stages.last().into_iter().flatten().map(|word| word.text).collect();
    match last[..] {
        // What follows a `>` may be a file.
        [.., ">", right] if !right.starts_with(|c: char| c.is_ascii_digit()) => false,
        [first, .., sign, _] if first.starts_with(['$', '(']) => sign != "=" && COMPARISONS.contains(&sign),
        [first, ..] if stages.len() > 1 && !own::is_program(part, first) => {
            last.iter().take(2).any(|word| attempt::has("answering", word))
        }
        _ => false,
    }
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
        && !last.iter().any(|word| matches!(*word, "=" | "+=" | "++="));
    let is_nushells = last.first().is_some_and(|first| !own::is_program(part, first));
    is_expression || (is_nushells && last.iter().take(2).any(|word| attempt::has("answering", word)))
}
