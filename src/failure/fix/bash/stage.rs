//! Pipelines that have stages of both shells.

use super::native::Translator;
use super::script::BashScript;
use super::{own, signs, translate};
use crate::failure::command_line::{Token, runs_bash, stages};
use crate::failure::fix::attempt::{self, Attempt, Replacement};
use crate::failure::fix::files;

/// Of files with these endings, `open` gives a table or a record.
const PARSED: &[&str] = &[".csv", ".json", ".toml", ".tsv", ".yaml", ".yml"];
const READING_LINES: &[&str] = &["awk", "cut", "head", "tail", "wc"];

/// The pipeline with each stage that is bash translated, where text is what goes in and out of it.
pub fn with_bash_stages(translator: &mut Translator, part: &Attempt) -> String {
    let stages = stages(part.line);
    let replacements = stages.iter().enumerate().filter_map(|(at, stage)| {
        let span = stage.first()?.start..stage.last()?.span().end;
        let typed = part.with_part(&part.line[span.clone()]);
        let script = BashScript::parse(typed.line)?;
        if let Some(mended) = typed.replace_all(escapes(&typed, &script)) {
            return Some((span, mended));
        }
        let has_text_around = (at == 0 || gives_text(part, &stages[at - 1]))
            && stages.get(at + 1).is_none_or(|next| takes_text(part, next));
        if let Some(mended) = for_values(part, stage).filter(|_| !has_text_around) {
            return Some((span, mended));
        }
        let command = script.commands().next().filter(|command| command.redirects.is_empty())?;
        let needs_bash = command.name() == "command" || (script.has_operator && typed.line.contains(" <("));
        if !(needs_bash || signs::suits_the_programs(&typed, &script)) || signs::is_nushell(&typed, &script) {
            return None;
        }
        let native = script.single().and_then(|_| translator.statement(&script.pipelines[0], true));
        let mended = native.or_else(|| translate::by_bash(&typed, &script))?;
        // `complete` takes only a program.
        let is_completed = stages.get(at + 1).and_then(|next| next.first()).is_some_and(|next| next.text == "complete");
        let has_text_around = has_text_around && !(is_completed && runs_bash(&mended));
        (has_text_around || !(mended.starts_with('^') || runs_bash(&mended))).then_some((span, mended))
    });
    part.replace_all(replacements).unwrap_or_else(|| part.line.to_owned())
}

/// Nushell's words for a program's flags, where a table or a list goes in or out.
fn for_values(part: &Attempt, stage: &[Token]) -> Option<String> {
    let words = Vec::from_iter(stage.iter().map(|word| word.text));
    let nushell = match words[..] {
        ["sort", "-u"] => "sort | uniq".to_owned(),
        ["ls", "-R"] => "ls **/*".to_owned(),
        ["ls", "-R", folder] if files::path(folder)? == folder => format!("ls {}/**/*", folder.trim_end_matches('/')),
        _ => return None,
    };
    (!own::is_program(part, words[0])).then_some(nushell)
}

fn escapes(stage: &Attempt, script: &BashScript) -> Vec<Replacement> {
    let Some(command) = script.single() else { return Vec::new() };
    let escaped = command.arguments().iter().filter(|word| signs::has_bash_escape(stage, command, word));
    let literals = escaped.filter_map(|word| {
        let start = stage.line.find(&word.typed)?;
        Some((start..start + word.typed.len(), files::string(&word.text()?)))
    });
    literals.collect()
}

fn gives_text(part: &Attempt, stage: &[Token]) -> bool {
    match Vec::from_iter(stage.iter().map(Token::unquoted))[..] {
        ["open", file] => file.ends_with(".txt") || file.ends_with(".log"),
        ["open", "--raw" | "-r", _] | ["open", _, "--raw" | "-r"] | ["to", ..] => true,
        _ => stage.first().is_some_and(|head| own::is_program(part, head.text)),
    }
}

fn takes_text(part: &Attempt, stage: &[Token]) -> bool {
    stage.first().is_some_and(|head| attempt::has("taking text", head.text) || own::is_program(part, head.text))
}

/// `ls | wc -l` counts the lines of a drawn table, borders too, and `head` cuts it.
pub fn table_as_text(attempt: &Attempt) -> Option<String> {
    let stages = stages(attempt.line);
    let [source, between @ .., last] = &stages[..] else { return None };
    let name = |stage: &[Token]| stage.first().map_or("", |word| attempt.stands_for(word.text)).to_owned();
    let opens_a_table = name(source) == "open"
        && matches!(&source[1..], [file] if PARSED.iter().any(|ending| file.unquoted().ends_with(ending)));
    if opens_a_table && between.is_empty() && READING_LINES.contains(&name(last).as_str()) && !attempt.is_refused() {
        return Some(attempt.insert(&source[0], "--raw"));
    }
    let keeps_tables = |stage: &&Vec<Token>| attempt::has("keeping tables", &name(stage));
    let is_table = match between.iter().rfind(|stage| !keeps_tables(stage)) {
        Some(stage) => name(stage) == "lines",
        None => opens_a_table || matches!(name(source).as_str(), "ls" | "ps" | "du"),
    } && !attempt.is_refused();
    let words: Vec<&str> = last.iter().map(|word| word.text).collect();
    let has_flags = source.iter().any(|word| word.text.starts_with('-'));
    let nushell = match words[..] {
        ["wc", "-l"] if !has_flags || !between.is_empty() => "length".to_owned(),
        [end @ ("head" | "tail"), ref flags @ ..] if !between.is_empty() => {
            let count = match flags {
                [] => "10",
                ["-n", count] => count,
                [flag] => flag.strip_prefix('-')?.trim_start_matches('n'),
                _ => return None,
            };
            // With a sign, the number says how many lines to leave out.
            let count = count.parse::<u32>().ok().filter(|_| !count.starts_with('+'))?;
            format!("{} {count}", if end == "head" { "first" } else { "last" })
        }
        _ => return None,
    };
    is_table.then(|| attempt.replace(last[0].start..attempt.line.len(), &nushell))
}
