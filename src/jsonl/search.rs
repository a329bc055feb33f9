use regex::{Regex, bytes};
use regex_syntax::hir::literal::{ExtractKind, Extractor};

/// A regex for decoded text, with a cheap test of raw JSON that spares decoding most lines.
#[derive(Clone, Debug)]
pub struct Search {
    text: Regex,
    /// For JSON whose parts are joined with newlines, and for JSON whose parts may run together.
    prefilters: Option<[bytes::Regex; 2]>,
}

impl Search {
    pub fn new(pattern: &str) -> Result<Self, regex::Error> {
        let text = Regex::new(pattern)?;
        let joined = [r"\},", r"\}[ \t]+,", "\"tool[_.]call\""];
        let both = |words: Vec<String>| Some([prefilter(&words, &[])?, prefilter(&words, &joined)?]);
        Ok(Self { text, prefilters: needed_words(pattern).and_then(both) })
    }

    pub fn is_match(&self, text: &str) -> bool {
        self.text.is_match(text)
    }

    /// Finds something in all JSON whose text can match. `joins_parts` is for a tree's logs, in which adjacent
    /// text parts are one text, and a call's text is made from its arguments.
    pub fn prefilter(&self, joins_parts: bool) -> Option<&bytes::Regex> {
        Some(&self.prefilters.as_ref()?[usize::from(joins_parts)])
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

/// A word may be missing from the JSON where an escape stands for one of its characters, or a colour code splits it.
fn prefilter(words: &[String], others: &[&str]) -> Option<bytes::Regex> {
    let escape = if words.iter().all(|word| word.is_ascii()) { r"\\u00" } else { r"\\u" };
    let words = words.iter().map(|word| regex::escape(word));
    let choices: Vec<String> = words.chain([escape].iter().chain(others).map(|other| (*other).to_owned())).collect();
    bytes::Regex::new(&choices.join("|")).ok()
}

/// The longest run of a literal that JSON has no short escape for, and that no reader adds to what was stored.
fn verbatim_part(literal: &[u8]) -> Option<String> {
    let differs = |c: char| c.is_control() || "\"\\/[] \u{fffd}".contains(c);
    let text = String::from_utf8_lossy(literal);
    let parts = text.split(differs).filter(|part| part.len() >= 3 && !"image:".contains(part));
    parts.max_by_key(|part| part.len()).map(str::to_owned)
}
