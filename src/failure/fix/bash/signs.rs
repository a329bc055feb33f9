//! Whether a line was meant as bash. Much Nushell parses as bash too, and means something else there.

use super::dollars::{is_asked_for, reads_dollars};
use super::keywords;
use super::own::command_words;
use super::script::{BashScript, RunsWhen, SimpleCommand};
use super::word::{BashWord, PartKind};
use crate::failure::command_line::{Token, runs_bash, tokens};
use crate::failure::fix::attempt;
use crate::failure::fix::attempt::Attempt;
use crate::failure::fix::files::flags_in_program;

const NUSHELL_REDIRECTIONS: &[&str] = &["o>", "e>", "out>", "err>", "o+e>", "e+o>", "out+err>", "err+out>"];
/// Bash's commands that are of use on a line of their own. The rest change only the shell that they run in.
const USEFUL_ALONE: &[&str] = &[".", "[", "alias", "command", "declare", "eval", "export", "source", "type", "unset"];
/// Both shells have these.
const KEYWORDS: &[&str] = &["break", "continue", "for", "let", "select"];
/// These read a drawn table as if it were a list of names.
const READING_NAMES: &[&str] = &["awk", "cut", "head", "tail", "wc", "xargs"];
const INPUT_ERRORS: &[&str] =
    &["nu::shell::only_supports_this_input_type", "nu::shell::pipeline_mismatch", "nu::shell::pipeline_empty"];

/// Whether the line has anything that only Nushell knows.
pub fn is_nushell(attempt: &Attempt, script: &BashScript) -> bool {
    let has_own_word = tokens(attempt.line).iter().any(|token| {
        NUSHELL_REDIRECTIONS.iter().any(|operator| token.text.starts_with(operator))
            || ["$\"", "$env.", "$nu.", "$in.", "...$", "r#'"].iter().any(|start| token.text.starts_with(start))
            || (token.text.starts_with("$'") && token.text.contains('('))
            || (token.text.starts_with('"') && token.text.contains("$env."))
    });
    let parts = script.commands().flat_map(SimpleCommand::all_words).flat_map(|word| &word.parts);
    let inner = parts.filter_map(|part| match &part.kind {
        PartKind::Output(code) => BashScript::parse(code),
        _ => None,
    });
    let has_own_command = |script: &BashScript| script.commands().any(|command| is_nushells(attempt, command));
    let is_only_nushells = |name: &str| {
        let is_shared = attempt::has("bash", name) || attempt::has("shadowing", name) || KEYWORDS.contains(&name);
        attempt::has("nushell", name)
            && !is_shared
            && attempt::places_of(name, attempt.line).all(|span| !attempt.line[span.end..].starts_with("()"))
    };
    runs_bash(attempt.line)
        || has_own_word
        || script
            .pipelines
            .iter()
            .any(|pipeline| pipeline.stages.iter().skip(1).any(|stage| stage.name() == "complete"))
        || (script.has_keyword && command_words(attempt.line).into_iter().any(is_only_nushells))
        || has_own_command(script)
        || inner.into_iter().any(|inner| has_own_command(&inner))
}

fn is_nushells(attempt: &Attempt, command: &SimpleCommand) -> bool {
    let (name, first) = (command.name(), command.arguments().first().map_or("", |word| word.typed.as_str()));
    let is_program = || attempt.facts.program(name).is_some();
    match name {
        "" => false,
        "source" => first.trim_matches(['"', '\'']).ends_with(".nu"),
        "alias" | "export" => command.arguments().get(1).is_some_and(|word| word.typed == "=" || first == "def"),
        _ if attempt::has(&format!("nushell {name}"), first) => true,
        _ if attempt::has("bash", name) || attempt::has("shadowing", name) => false,
        // Some systems have programs called `open` or `print`.
        _ if attempt.facts.declares(name) => attempt::has("nushell", name) || !is_program(),
        _ if name.starts_with(['^', '[', '{', '-']) => true,
        _ if name.trim_start_matches('"').starts_with('$') => {
            !name.trim_start_matches(['"', '$', '{']).starts_with(|c: char| c.is_ascii_uppercase() || c == '(')
                && !attempt.line.contains(&format!("{}=", name.trim_matches(['"', '$', '{', '}'])))
        }
        // A value, such as `3` or `"text"`
        _ => !name.starts_with(|c: char| c.is_alphabetic() || "./~_\\".contains(c)) && !is_program(),
    }
}

/// Syntax that Nushell refuses, or hands to a program as words.
pub fn has_bash_syntax(attempt: &Attempt, script: &BashScript) -> bool {
    let went_wrong = || attempt.has_failed || attempt.is_refused();
    let is_chained = script.pipelines.iter().any(|pipeline| pipeline.runs != RunsWhen::Always);
    let substitutes_a_process = attempt.line.contains(" <(") && script.has_operator;
    let is_in_background = tokens(attempt.line).iter().any(|token| token.text == "&");
    let in_command = |command: &SimpleCommand| {
        redirects(attempt, command)
            || (calls_bash_itself(attempt, script, command) && went_wrong())
            || command.all_words().any(|word| is_expanded(attempt, command, word))
    };
    is_chained
        || (script.has_operator && is_in_background)
        || substitutes_a_process
        || keywords::is_continued(attempt.line)
        || ((script.has_keyword || script.has_operator) && attempt.is_refused())
        || (script.has_keyword && attempt.missing.is_some())
        || script.commands().any(in_command)
        || asks_for_help_unawares(attempt) || script.pipelines.iter().any(|pipeline| {
        matches!(&pipeline.stages[..], [ls, reader, ..] if ls.name() == "ls" && READING_NAMES.contains(&reader.name()))
            && attempt.stands_for("ls") == "ls"
    })
}

/// Nushell takes the `h` of `ls -lah` for `--help`, and succeeds.
fn asks_for_help_unawares(attempt: &Attempt) -> bool {
    let is_bundle = |letters: &str| letters.len() > 1 && letters.chars().all(|c| c.is_ascii_alphabetic());
    let has_help =
        |word: &Token| word.text.strip_prefix('-').is_some_and(|flags| is_bundle(flags) && flags.contains('h'));
    attempt.calls.iter().any(|call| {
        let is_built_in = call.program() == call.head.text && attempt.is_internal(call);
        is_built_in
            && (call.arguments.iter().any(has_help) || call.is("du -h"))
            && attempt::has("shadowing", call.head.text)
            && attempt.facts.program(call.head.text).is_some()
    })
}

fn redirects(attempt: &Attempt, command: &SimpleCommand) -> bool {
    if command.redirects.is_empty() {
        return false;
    }
    // `foo>=1.2` and `a->b` are words.
    let is_operator = |word: &str| match word.split_once(['>', '<']) {
        Some(("" | "1" | "2" | "&", _)) => true,
        Some((before, _)) => command.name() == "echo" && before.ends_with(['"', '\'']),
        None => false,
    };
    // These may well be asked about a `>`, as in `grep -c > genes.fa`.
    let has_operand = command.arguments().iter().any(|word| !word.typed.starts_with('-'));
    let is_argument =
        matches!(command.name(), "expr" | "test") || (matches!(command.name(), "grep" | "rg") && !has_operand);
    !is_argument && tokens(attempt.line).iter().any(|token| is_operator(token.text))
}

fn calls_bash_itself(attempt: &Attempt, script: &BashScript, command: &SimpleCommand) -> bool {
    match (command.name(), script.single()) {
        ("", _) => !command.assignments.is_empty(),
        ("cd" | "true" | "false" | "test" | "exit", _) => false,
        // A script that is not there is a mistyped path.
        ("source" | ".", Some(_)) => command.arguments().first().is_some_and(|script| {
            script.typed.contains('$')
                || attempt
                    .facts
                    .absolute(&script.text().unwrap_or(script.typed.clone()))
                    .is_some_and(|path| path.exists())
        }),
        (name, Some(_)) => USEFUL_ALONE.contains(&name) && !command.arguments().is_empty(),
        (name, None) => attempt::has("bash", name) && (attempt.missing == Some(name) || attempt.is_refused()),
    }
}

fn is_expanded(attempt: &Attempt, command: &SimpleCommand, word: &BashWord) -> bool {
    let is_set = |name: &str| name == "PATH" || attempt.variable(name).is_some();
    let by_dollar = word.parts.iter().any(|part| match &part.kind {
        // A name in lower case is one of Nushell's, mistyped.
        PartKind::Variable(name) if !part.is_quoted => {
            (is_set(name) || !name.contains(char::is_lowercase))
                && (attempt.is_refused() || !word.typed.starts_with('$'))
        }
        // Nushell runs what is in the brackets, and leaves the `$` in the word.
        PartKind::Output(inner) if !part.is_quoted && starts_with_a_program(attempt, inner) => true,
        PartKind::Status | PartKind::Output(_) | PartKind::Expansion => {
            word.typed.contains('$') && !part.is_quoted && attempt.is_refused()
        }
        _ => false,
    });
    // Many programs expand braces themselves, and Nushell has records.
    let takes_braces_as_text =
        matches!(command.name(), "mkdir" | "touch" | "echo" | "printf" | "cp" | "mv" | "rm" | "ls")
            && !word.typed.contains([':', '|']);
    let by_braces =
        word.has_brace_list() && (takes_braces_as_text || (attempt.has_failed && attempt.output.contains(&word.typed)));
    by_dollar || by_braces
}

fn starts_with_a_program(attempt: &Attempt, code: &str) -> bool {
    let name = code.split_whitespace().next().unwrap_or_default();
    name == "pwd" || name.starts_with(['(', '<']) || attempt.facts.program(name).is_some()
}

/// What is valid Nushell too, but does not seem to have been meant so.
pub fn has_bash_words(attempt: &Attempt, script: &BashScript) -> bool {
    let in_word = |command: &SimpleCommand, previous: &str, word: &BashWord| {
        let is_echo = matches!(command.name(), "echo" | "printf");
        let call: Vec<&str> = command.words.iter().map(|word| word.typed.as_str()).collect();
        let is_blamed = attempt.has_failed
            && attempt.says(&["no such file"])
            && attempt.output.contains(word.typed.trim_matches('"'));
        has_bash_escape(attempt, command, word)
            || word.parts.iter().any(|part| match &part.kind {
                PartKind::Text(_) | PartKind::Home => false,
                _ if !is_echo && !is_blamed && reads_dollars(&call, previous, &word.typed) => false,
                // Nushell quotes a path with backticks.
                PartKind::Backticks(inside) => {
                    let program = inside.split(' ').next().unwrap_or_default();
                    (is_echo || attempt.has_failed || !word.typed.starts_with('`') || is_asked_for(previous, inside))
                        && attempt.facts.program(program).is_some()
                        && attempt.facts.absolute(inside).is_some_and(|path| !path.exists())
                }
                PartKind::Variable(name) => {
                    let is_set = name == "PATH" || attempt.variable(name).is_some();
                    part.is_quoted && (is_set || (name != "env" && attempt.facts.parses(&format!("${name}"))))
                }
                PartKind::Output(inner) => part.is_quoted && starts_with_a_program(attempt, inner),
                _ => part.is_quoted && ["$((", "${", "$?"].iter().any(|start| word.typed.contains(start)),
            })
    };
    script.commands().any(|command| {
        let previous = std::iter::once("").chain(command.all_words().map(|word| word.typed.as_str()));
        command.all_words().zip(previous).any(|(word, previous)| in_word(command, previous, word))
    })
}

/// Whether the word has a backslash that Nushell reads in another way.
pub fn has_bash_escape(attempt: &Attempt, command: &SimpleCommand, word: &BashWord) -> bool {
    let is_bare = !word.typed.contains(['\'', '"', '`']);
    let is_escaped = word.typed.contains("'\\''")
        || (is_bare && word.typed.contains("\\ "))
        || (is_bare && attempt.has_failed && ["\\;", "\\(", "\\&"].iter().any(|escape| word.typed.contains(escape)));
    // Nushell takes these backslashes out of a pattern.
    let loses_a_backslash =
        command.words.iter().take(2).any(|name| matches!(name.typed.as_str(), "grep" | "egrep" | "rg" | "sed"))
            && word.typed.starts_with('"')
            && ["\\|", "\\(", "\\{", "\\b"].iter().any(|escape| word.typed.replace("\\\\", "").contains(escape));
    is_escaped || loses_a_backslash
}

/// Whether Nushell refused what the system's programs would take, as in `ps aux` or `grep "\w" f`.
pub fn suits_the_programs(attempt: &Attempt, script: &BashScript) -> bool {
    let is_shadowed = |command: &SimpleCommand| attempt::has("shadowing", command.name());
    let is_there = |command: &SimpleCommand| {
        let name = command.name();
        name.is_empty() || name.contains('/') || attempt::has("bash", name) || attempt.facts.program(name).is_some()
    };
    let uses_nushells_variable = script.commands().flat_map(SimpleCommand::all_words).flat_map(|word| &word.parts).any(
        |part| matches!(&part.kind, PartKind::Variable(name) if !part.is_quoted && attempt.variable(name).is_none()),
    );
    let got_text = attempt.has_failed && attempt.says(INPUT_ERRORS) && script.commands().any(is_shadowed);
    let is_untimed = attempt.missing == Some("time");
    (got_text || is_untimed || attempt.is_refused())
        && !uses_nushells_variable
        && script.commands().all(|command| is_there(command) && (!is_shadowed(command) || would_take(attempt, command)))
}

fn would_take(attempt: &Attempt, command: &SimpleCommand) -> bool {
    let words: Vec<&str> = command.words.iter().map(|word| word.typed.as_str()).collect();
    let mut long_flags = words.iter().filter(|word| word.len() > 2 && word.starts_with("--")).peekable();
    let knows_flags = long_flags.peek().is_none() || {
        let known = flags_in_program(attempt.facts, command.name());
        long_flags.all(|flag| known.iter().any(|known| Some(known.as_str()) == flag.split('=').next()))
    };
    let mut operands =
        words.windows(2).filter(|pair| !pair.iter().any(|word| word.starts_with('-'))).map(|pair| pair[1]);
    let is_file = |word: &str| {
        word.contains('*') || attempt.facts.absolute(word.trim_matches(['"', '\''])).is_some_and(|path| path.exists())
    };
    knows_flags
        && match command.name() {
            // Nushell's take a column.
            "sort" | "uniq" => operands.next().is_none_or(is_file),
            "date" | "kill" | "sleep" | "split" => {
                words.iter().any(|word| word.starts_with(['-', '+'])) || words.len() == 1
            }
            _ => true,
        }
}
