//! Bash's spelling in a line that is otherwise Nushell, or that bash itself must not run. Each statement is mended
//! by itself.

use super::native::Translator;
use super::own::changes_the_shell;
use super::script::{BashScript, is_too_deep};
use super::statement::{
    Statement, fails_in_silence, gives_a_value, inside_of, is_a_test, says_no_with_a_value, statements, uses_a_binding,
};
use super::{keywords, respell, signs, stage, translate};
use crate::failure::command_line::{group_at, runs_bash};
use crate::failure::fix::attempt::{self, Attempt, conditions};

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
    if runs_bash(typed.line) || is_too_deep(typed.line) {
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
            let silent = part.with_part(mended.trim_end_matches(" | print"));
            let later = part.after(text).unwrap_or_default();
            if matches!(joint, "&&" | "||") && (says_no_with_a_value(&silent) || fails_in_silence(&silent, later)) {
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
        let condition =
            self.statement(&code.with_part(inside_of('(', test.text).unwrap_or(test.text)), false, false)?;
        self.is_mended = true;
        let not = if test.joint == "||" { "not " } else { "" };
        Some(format!("if {not}({condition}) {{ {} }}", self.statement(action, true, true)?))
    }

    /// `must_print` is for a statement whose value would no longer be shown.
    fn statement(&mut self, part: &Attempt, is_chained: bool, must_print: bool) -> Option<String> {
        let is_nushell = |script: &BashScript| signs::is_nushell(part, script) || uses_a_binding(part);
        let Some(script) = BashScript::parse(part.line).filter(|script| !is_nushell(script)) else {
            if let Some(inside) = inside_of('{', part.line).filter(|inside| is_chained && !inside.starts_with('|')) {
                return self.code(&part.with_part(inside), true);
            }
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
        let as_typed = || (!is_bash && script.is_plain() && !is_shadowed()).then(|| part.line.to_owned());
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
            let is_a_condition = in_condition && bracket.text == "(" || part.line[..bracket.start].ends_with("where ");
            if !was_bashs && (!has_a_chain || is_a_condition || !part.is_refused()) {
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
