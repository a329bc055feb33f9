//! Tells from the source whether a call's text would be printed, where `is-redirected` can't.
//!
//! That says true for `agent send x; next`. And `config.nu` is parsed before the module is loaded, so an alias or a `def`
//! there reaches the plugin's own command, which has no way to ask.
//!
//! Tested here, and by `tests/e2e/display/aliases.rs`.

use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Span, Value};

use crate::app::Repl;
use crate::failure::{Token, own_tokens};
use crate::plugin::shell::Shell;

/// The text around a call.
pub struct CallSite {
    pub before: String,
    /// From the command's name on.
    rest: String,
    /// It stands in the line that was just entered.
    pub is_typed: bool,
    typed_line: String,
}

impl CallSite {
    pub fn of(shell: &Shell) -> Option<Self> {
        let files = shell.call("view files", EvaluatedCall::new(shell.head), PipelineData::empty()).ok()?;
        let file = |row: Value| {
            let bound = |end| usize::try_from(row.get_data_by_key(end)?.as_int().ok()?).ok();
            let is_entry = row.get_data_by_key("filename")?.as_str().ok()?.starts_with("repl_entry");
            Some((Span::new(bound("start")?, bound("end")?), is_entry))
        };
        let files: Vec<(Span, bool)> = files.into_iter().filter_map(file).collect();
        let (own, _) = *files.iter().find(|(file, _)| file.contains_span(shell.head))?;
        let typed = files.iter().rfind(|(_, is_entry)| *is_entry).map(|(file, _)| *file);
        let text = |span| Some(String::from_utf8_lossy(&shell.engine.get_span_contents(span).ok()?).into_owned());
        Some(Self {
            before: text(Span::new(own.start, shell.head.start))?,
            rest: text(Span::new(shell.head.start, own.end))?,
            is_typed: typed == Some(own),
            typed_line: typed.and_then(text).unwrap_or_default(),
        })
    }
}

pub fn is_printed(shell: &Shell, has_wrapper: bool) -> bool {
    let Some(site) = CallSite::of(shell) else { return false };
    match fate(&site.before, &site.rest) {
        Fate::Dropped => true,
        _ if has_wrapper || !shell.is_hooked() => false,
        Fate::EndsText => site.is_typed,
        Fate::EndsDef(name) => ends_with_call_of(&site.typed_line, &name),
        Fate::Used => false,
    }
}

/// What becomes of a call's result.
#[derive(Debug, PartialEq)]
enum Fate {
    Used,
    /// Another statement follows.
    Dropped,
    EndsText,
    EndsDef(String),
}

fn fate(before: &str, rest: &str) -> Fate {
    let earlier = own_tokens(before);
    // For each open bracket, and for the text itself, the words of its statement so far.
    let mut levels: Vec<(&str, Vec<&str>)> = vec![("", Vec::new())];
    let mut lists = 0;
    for (at, token) in earlier.iter().enumerate() {
        lists += opened_lists(token);
        let is_nested = levels.len() > 1;
        let Some((bracket, words)) = levels.last_mut() else { break };
        match token.text {
            "(" | "{" => levels.push((token.text, Vec::new())),
            ")" | "}" if is_nested => _ = levels.pop(),
            "\n" if *bracket == "(" || lists > 0 || is_beside_pipe(&earlier, at) => {}
            ";" | "\n" => words.clear(),
            word => words.push(word),
        }
    }
    let (bracket, words) = levels.pop().unwrap_or_default();
    if words.iter().any(|word| ["=", "+=", "++=", "return"].contains(word)) {
        return Fate::Used;
    }
    let (later, mut depth) = (own_tokens(rest), 0);
    for (at, token) in later.iter().enumerate() {
        match token.text {
            "(" | "{" => depth += 1,
            ")" | "}" if depth > 0 => depth -= 1,
            _ if depth > 0 || !token.is_separator && !token.text.ends_with('>') => depth += opened_lists(token),
            "\n" if bracket == "(" || is_beside_pipe(&later, at) => {}
            ";" | "\n" | "}" => {
                return match later[at..].iter().map(|token| token.text).find(|text| ![";", "\n"].contains(text)) {
                    None => Fate::EndsText,
                    Some("}") => levels.pop().and_then(|(_, words)| defined(&words)).map_or(Fate::Used, Fate::EndsDef),
                    Some(")") => Fate::Used,
                    Some(_) => Fate::Dropped,
                };
            }
            _ => return Fate::Used,
        }
    }
    Fate::EndsText
}

fn opened_lists(word: &Token) -> isize {
    let bare = word.text.split(['"', '\'', '`']);
    let outside_quotes = bare.clone().take(1).chain(bare.skip(1).last());
    outside_quotes.map(|text| text.matches('[').count() as isize - text.matches(']').count() as isize).sum()
}

fn is_beside_pipe(tokens: &[Token], at: usize) -> bool {
    let is_word = |token: &&Token| token.text != "\n";
    [tokens[..at].iter().rfind(is_word), tokens[at..].iter().find(is_word)]
        .into_iter()
        .flatten()
        .any(|token| token.text == "|")
}

/// The name in the head of a `def`.
fn defined(words: &[&str]) -> Option<String> {
    let name = words.iter().skip_while(|word| **word != "def").skip(1).find(|word| !word.starts_with("--"))?;
    Some(name.trim_matches(['"', '\'']).to_owned())
}

fn ends_with_call_of(line: &str, name: &str) -> bool {
    let words = own_tokens(line);
    let starts_stage = |at: &usize| *at == 0 || words[at - 1].is_separator;
    let calls_it = |start: &usize| {
        line[*start..].strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with(char::is_whitespace))
    };
    let calls: Vec<usize> = (0..words.len()).filter(starts_stage).map(|at| words[at].start).filter(calls_it).collect();
    matches!(calls[..], [start] if matches!(fate(&line[..start], &line[start..]), Fate::EndsText | Fate::Dropped))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fate_of_a_result_is_read_from_the_source() {
        let fate_in = |text: &str| {
            let (before, rest) = text.split_at(text.find("CALL").unwrap());
            fate(before, rest)
        };
        for dropped in
            ["CALL x; ls", "ls | CALL 'a | b'\nls", "let a = 1\nCALL --until { a | b }; c", "do { CALL; b } | c"]
        {
            assert_eq!(fate_in(dropped), Fate::Dropped, "{dropped}");
        }
        for used in [
            "CALL | a; b",
            "CALL\n  | a\nb",
            "let a = b |\n CALL; c",
            "$env.A = CALL; b",
            "print (CALL\n --new); b",
            "CALL --approve [a\nb] | c",
            "CALL o> file; b",
            "ls | each { CALL; }",
            "$\"a (CALL)\"; b",
        ] {
            assert_eq!(fate_in(used), Fate::Used, "{used}");
        }
        assert_eq!(fate_in("a; CALL b # | c"), Fate::EndsText);
        assert_eq!(
            fate_in("export def --env 'my ask' [\n a: string\n] {\n CALL $a\n}\nb"),
            Fate::EndsDef("my ask".into())
        );
        assert!(ends_with_call_of("git diff | ask x", "ask") && !ends_with_call_of("ask x | ask y", "ask"));
        assert!(!ends_with_call_of("let a = ask x", "ask") && !ends_with_call_of("asked", "ask"));
    }
}
