use regex::{Regex, bytes};
use regex_syntax::hir::literal::{ExtractKind, Extractor};

/// A regex for decoded text, with a cheap test of raw JSON that spares decoding most lines.
#[derive(Clone, Debug)]
pub struct Search {
    text: Regex,
    raw: Option<bytes::Regex>,
    words: Option<bytes::Regex>,
}

impl Search {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        let text = Regex::new(pattern)?;
        let words = needed_words(pattern);
        Ok(Self { text, raw: words.as_deref().and_then(raw_filter), words: words.as_deref().and_then(file_filter) })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.text.is_match(text)
    }

    /// Finds something in every line whose text can match.
    pub(super) fn raw(&self) -> Option<&bytes::Regex> {
        self.raw.as_ref()
    }

    /// Finds something in every file of a coding agent's in which a message can match.
    pub(super) fn words(&self) -> Option<&bytes::Regex> {
        self.words.as_ref()
    }
}

/// Words of which every match has one.
fn needed_words(pattern: &str) -> Option<Vec<String>> {
    let syntax = regex_syntax::parse(pattern).ok()?;
    [ExtractKind::Prefix, ExtractKind::Suffix]
        .into_iter()
        .filter_map(|kind| {
            let literals = Extractor::new().kind(kind).extract(&syntax);
            let words = literals.literals()?.iter().map(|literal| verbatim_part(literal.as_bytes()));
            words.collect::<Option<Vec<String>>>()
        })
        .max_by_key(|words| words.iter().map(String::len).min())
}

/// Those programs escape no printable ASCII, and their parts are joined only by newlines.
fn file_filter(words: &[String]) -> Option<bytes::Regex> {
    let escape = words.iter().any(|word| !word.is_ascii()).then(|| r"\\u".to_owned());
    bytes::Regex::new(&words.iter().map(|word| regex::escape(word)).chain(escape).collect::<Vec<_>>().join("|")).ok()
}

fn raw_filter(words: &[String]) -> Option<bytes::Regex> {
    // Text differs from its JSON where a character is escaped, parts are joined, or an image or a call is described.
    let escape = if words.iter().all(|word| word.is_ascii()) { r"\\u00" } else { r"\\u" };
    let others = [escape, r"\},", r"\}[ \t]+,", "\"image\"", "\"tool[_.]call\""].map(str::to_owned);
    let choices: Vec<String> = words.iter().map(|word| regex::escape(word)).chain(others).collect();
    bytes::Regex::new(&choices.join("|")).ok()
}

/// The longest run of a literal that JSON has no short escape for.
fn verbatim_part(literal: &[u8]) -> Option<String> {
    let differs = |c: char| c.is_control() || matches!(c, '"' | '\\' | '/' | char::REPLACEMENT_CHARACTER);
    let text = String::from_utf8_lossy(literal);
    text.split(differs).max_by_key(|part| part.len()).filter(|part| part.len() >= 3).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_raw_filter_lets_every_possible_match_through() {
        for (pattern, line) in [
            ("panic", r#"{"content":"a panic"}"#),
            ("panic", r#"{"content":"p\u0061nic"}"#),
            ("panic", r#"{"content":"pa\u001b[1mnic"}"#),
            ("panic", r#"{"content":[{"text":"pa"}, {"text":"nic"}]}"#),
            ("(?i)panic|oops", r#"{"content":"OoPs"}"#),
            ("你好", r#"{"content":"\u4f60\u597d"}"#),
            (r#"src/main "x""#, r#"{"content":"src\/main \"x\""}"#),
            (r"\d+ errors", r#"{"content":"12 errors"}"#),
            ("image: ", r#"{"content":[{"type":"image","path":"p"}]}"#),
        ] {
            let search = Search::new(pattern).unwrap();
            assert!(search.raw().unwrap().is_match(line.as_bytes()), "{pattern} in {line}");
            assert!(!search.raw().unwrap().is_match(br#"{"content":[{"text":"calm"}],"role":"user"}"#));
        }
        assert!(Search::new("panic|.").unwrap().raw().is_none());
    }
}
