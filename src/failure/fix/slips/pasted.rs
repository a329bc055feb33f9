//! What a web page or a word processor did to a command.

use crate::failure::command_line::{Token, tokens};
use crate::failure::fix::attempt;
use crate::failure::fix::attempt::Attempt;

const PROMPTS: &[&str] = &["$ ", "% ", "❯ ", "➜ "];
const DASHES: [char; 4] = ['–', '—', '−', '‑'];
const CURLY_QUOTES: [(char, char, char); 2] = [('“', '”', '"'), ('‘', '’', '\'')];

pub fn typography(attempt: &Attempt) -> Option<String> {
    // The body of a heredoc is prose, where all of these belong.
    let (command, document) = attempt.line.split_at(attempt.line.find("<<").unwrap_or(attempt.line.len()));
    let plain = with_plain_spaces_and_quotes(command);
    let lines = plain.split_inclusive('\n');
    let plain: String = match PROMPTS.iter().find(|prompt| plain.starts_with(*prompt)) {
        // Where only some lines have the prompt, the others may be output.
        Some(prompt) => {
            let mut is_continued = false;
            let commands = lines.map(|line| {
                let command = line.strip_prefix(prompt).or(is_continued.then_some(line));
                is_continued = line.ends_with("\\\n");
                command
            });
            commands.collect::<Option<_>>()?
        }
        None => plain.clone(),
    };
    let plain = attempt.with_line(&plain);
    let flags = plain.calls.iter().flat_map(|call| {
        let words = tokens(plain.line).into_iter().filter(|word| call.arguments.contains(word));
        words.filter_map(|word| Some((word.span(), flag(call.program(), &word)?)))
    });
    let fix = plain.replace_all(flags).unwrap_or_else(|| plain.line.to_owned()) + document;
    (fix != attempt.line).then(|| fix.trim().to_owned())
}

/// Text that was in quotes already stays as it is.
fn with_plain_spaces_and_quotes(line: &str) -> String {
    let mut plain = String::new();
    // The character that will close the open quote, and its plain form.
    let mut open: Option<(char, char)> = None;
    for (at, c) in line.char_indices() {
        let starts_word = plain.is_empty() || plain.ends_with([' ', '=']);
        let curly =
            CURLY_QUOTES.iter().find(|&&(left, right, _)| c == left && starts_word && line[at..].contains(right));
        match (open, c) {
            (Some((closing, straight)), _) if c == closing => {
                plain.push(straight);
                open = None;
            }
            (Some(_), _) => plain.push(c),
            (None, '"' | '\'' | '`') => {
                plain.push(c);
                open = Some((c, c));
            }
            (None, '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{3000}') => plain.push(' '),
            (None, '\u{200b}' | '\u{2060}' | '\u{feff}') => {}
            (None, _) => {
                open = curly.map(|&(_, right, straight)| (right, straight));
                plain.push(open.map_or(c, |(_, straight)| straight));
            }
        }
    }
    plain
}

/// A long dash may stand for one hyphen or for two.
fn flag(program: &str, word: &Token) -> Option<String> {
    let name = word.text.trim_start_matches(|c| c == '-' || DASHES.contains(&c));
    let dashes = &word.text[..word.text.len() - name.len()];
    if !dashes.contains(DASHES) || !name.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return None;
    }
    let letters = name.chars().take_while(char::is_ascii_alphabetic).count();
    let is_word = letters > 4
        || (letters > 2 && dashes == "—")
        || name[letters..].starts_with(['-', '='])
        || attempt::has("short words in flags", name);
    let has_one_dash =
        matches!(program, "find" | "java" | "go" | "ffmpeg" | "openssl") || (program == "tar" && name.ends_with('f'));
    let is_long = dashes.chars().count() > 1 || (is_word && !has_one_dash);
    Some(format!("{}{name}", if is_long { "--" } else { "-" }))
}
