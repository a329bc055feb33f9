//! Colours Nushell code by its tokens. The bundled grammars have none for it, and `nu-highlight`
//! would parse a model's text, which opens the files that it names and evaluates its constants.

use crate::terminal::output::Style;

const KEYWORDS: [&str; 23] = [
    "alias", "and", "break", "catch", "const", "continue", "def", "else", "export", "extern", "for", "if", "in", "let",
    "loop", "match", "mut", "not", "or", "return", "try", "use", "while",
];

const PUNCTUATION: &str = "|;(){}[],:";

#[derive(Default)]
pub struct NushellLexer {
    /// What ends the string that is open.
    closer: Option<String>,
}

impl NushellLexer {
    pub fn line<'a>(&mut self, mut rest: &'a str) -> Vec<(&'a str, Style)> {
        let mut pieces = Vec::new();
        let mut expects_command = true;
        while !rest.is_empty() {
            let (length, style) = self.token(rest, expects_command);
            let (token, after) = rest.split_at(length);
            if !token.trim().is_empty() {
                expects_command = matches!(token, "|" | ";" | "(" | "{" | "=");
            }
            pieces.push((token, style));
            rest = after;
        }
        pieces
    }

    fn token(&mut self, text: &str, expects_command: bool) -> (usize, Style) {
        if let Some(closer) = self.closer.take() {
            let end = string_end(text, &closer);
            self.closer = end.is_none().then_some(closer);
            return (end.unwrap_or(text.len()), Style::GREEN);
        }
        if let Some((length, closer)) = string_start(text) {
            self.closer = Some(closer);
            return (length, Style::GREEN);
        }
        if text.starts_with('#') {
            return (text.len(), Style::DIM);
        }
        let length =
            text.find(|c: char| c.is_whitespace() || PUNCTUATION.contains(c) || c == '"').unwrap_or(text.len());
        let (word, after) = text.split_at(length);
        let style = match word {
            "" => return (text.chars().next().map_or(0, char::len_utf8), Style::PLAIN),
            _ if after.starts_with(':') => Style::PLAIN,
            "true" | "false" | "null" => Style::CYAN,
            _ if KEYWORDS.contains(&word) => Style::MAGENTA,
            _ if word.starts_with(|c: char| c == '$' || c.is_ascii_digit()) => Style::CYAN,
            _ if expects_command => Style::BOLD,
            _ => Style::PLAIN,
        };
        (length, style)
    }
}

/// The length of the quote that `text` starts with, and what closes it.
fn string_start(text: &str) -> Option<(usize, String)> {
    if let Some(raw) = text.strip_prefix("r#") {
        let hashes = raw.len() - raw.trim_start_matches('#').len() + 1;
        return text[hashes + 1..].starts_with('\'').then(|| (hashes + 2, format!("'{}", "#".repeat(hashes))));
    }
    let quoted = text.strip_prefix('$').unwrap_or(text);
    let quote = quoted.chars().next().filter(|c| "\"'`".contains(*c))?;
    Some((text.len() - quoted.len() + 1, quote.to_string()))
}

fn string_end(text: &str, closer: &str) -> Option<usize> {
    let is_escaped = |at: usize| closer == "\"" && (at - text[..at].trim_end_matches('\\').len()) % 2 == 1;
    text.match_indices(closer).find(|(at, _)| !is_escaped(*at)).map(|(at, _)| at + closer.len())
}
