//! The patterns that phrase lists are written in. They need no compiling.
//!
//! A pattern is matched anywhere in a trimmed, lower-cased line, but never in the middle of a word.
//! `*` is any text, `@` a run without spaces, `#` a number, `^` and `$` the ends of the line, and `\` quotes the
//! next character.

use memchr::memmem;

/// Only this much of each end of a line is searched.
const LINE_END_BYTES: usize = 400;

/// Patterns, one on each line. `//` starts a comment line, and `!` a pattern that rules a line of output out.
#[derive(Clone, Copy)]
pub struct Phrases(pub &'static str);

impl Phrases {
    pub fn patterns(self) -> impl Iterator<Item = &'static str> {
        self.0.lines().filter(|line| !line.is_empty() && !line.starts_with("//"))
    }
}

/// Lines prepared for searching.
pub struct Haystack {
    text: String,
    /// Where each line starts in `text`, and then where it ends.
    starts: Vec<usize>,
    /// A bit for each hashed run of three bytes in `text`. Most patterns are ruled out by this alone.
    trigrams: Box<[u64; 1024]>,
}

impl Haystack {
    pub fn new<'a>(lines: impl IntoIterator<Item = &'a str>) -> Self {
        let mut text = String::new();
        let mut starts = vec![0];
        for line in lines {
            let line = line.trim();
            if line.len() > 2 * LINE_END_BYTES {
                text += &line[..line.floor_char_boundary(LINE_END_BYTES)].to_lowercase();
                text += &line[line.ceil_char_boundary(line.len() - LINE_END_BYTES)..].to_lowercase();
            } else if line.is_ascii() {
                let start = text.len();
                text += line;
                text[start..].make_ascii_lowercase();
            } else {
                text += &line.to_lowercase();
            }
            text.push('\n');
            starts.push(text.len());
        }
        let mut trigrams = Box::new([0; 1024]);
        for (word, bit) in text.as_bytes().windows(3).map(trigram_slot) {
            trigrams[word] |= bit;
        }
        Self { text, starts, trigrams }
    }

    pub fn line(&self, index: usize) -> &str {
        &self.text[self.starts[index]..self.starts[index + 1] - 1]
    }

    /// The indexes of the lines that a list matches, in order.
    pub fn find(&self, phrases: Phrases) -> Vec<usize> {
        let mut found: Vec<usize> =
            phrases.patterns().filter(|p| !p.starts_with('!')).flat_map(|p| self.find_pattern(p)).collect();
        found.sort_unstable();
        found.dedup();
        for exception in phrases.patterns().filter_map(|p| p.strip_prefix('!')) {
            if !found.is_empty() {
                let excepted = self.find_pattern(exception);
                found.retain(|line| excepted.binary_search(line).is_err());
            }
        }
        found
    }

    fn find_pattern(&self, pattern: &str) -> Vec<usize> {
        let literals = || pattern.split(['*', '@', '#', '^', '$', '\\']);
        let mut trigrams = literals().flat_map(|literal| literal.as_bytes().windows(3)).map(trigram_slot);
        if trigrams.any(|(word, bit)| self.trigrams[word] & bit == 0) {
            return Vec::new();
        }
        let finder = memmem::Finder::new(literals().max_by_key(|literal| literal.len()).unwrap_or_default());
        let pieces = parse(pattern);
        let (mut found, mut from) = (Vec::new(), 0);
        while from < self.text.len()
            && let Some(offset) = finder.find(&self.text.as_bytes()[from..])
        {
            let index = self.starts.partition_point(|&start| start <= from + offset) - 1;
            let line = self.line(index);
            if literals().all(|literal| line.contains(literal)) && matches(&pieces, line.as_bytes()) {
                found.push(index);
            }
            from = self.starts[index + 1];
        }
        found
    }
}

fn trigram_slot(bytes: &[u8]) -> (usize, u64) {
    let hash = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], 0]).wrapping_mul(0x9e37_79b1) >> 16;
    (hash as usize / 64, 1 << (hash % 64))
}

#[derive(PartialEq)]
enum PatternPiece {
    Start,
    End,
    AnyText,
    Word,
    Number,
    Literal(String),
}

fn parse(pattern: &str) -> Vec<PatternPiece> {
    let mut pieces = Vec::new();
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '^' => pieces.push(PatternPiece::Start),
            '$' => pieces.push(PatternPiece::End),
            '*' => pieces.push(PatternPiece::AnyText),
            '@' => pieces.push(PatternPiece::Word),
            '#' => pieces.push(PatternPiece::Number),
            _ => {
                let c = if c == '\\' { chars.next().unwrap_or(c) } else { c };
                match pieces.last_mut() {
                    Some(PatternPiece::Literal(text)) => text.push(c),
                    _ => pieces.push(PatternPiece::Literal(c.into())),
                }
            }
        }
    }
    pieces
}

/// Follows every possible position at once, so no line can make it backtrack.
fn matches(pieces: &[PatternPiece], line: &[u8]) -> bool {
    let is_word_byte = |at: usize| line.get(at).is_some_and(|&b| b.is_ascii_alphanumeric() || b == b'_');
    let splits_word = |at: usize| at > 0 && is_word_byte(at - 1) && is_word_byte(at);
    let mut positions: Vec<usize> = match pieces.first() {
        Some(PatternPiece::Start) => vec![0],
        _ => (0..=line.len()).filter(|&at| !splits_word(at)).collect(),
    };
    for piece in pieces {
        let Some(&first) = positions.first() else { return false };
        match piece {
            PatternPiece::Start => positions.retain(|&at| at == 0),
            PatternPiece::End => positions.retain(|&at| at == line.len()),
            PatternPiece::AnyText => positions = (first..=line.len()).collect(),
            PatternPiece::Word => positions = run_ends(line, &positions, |byte| !byte.is_ascii_whitespace()),
            PatternPiece::Number => positions = run_ends(line, &positions, |byte| byte.is_ascii_digit()),
            PatternPiece::Literal(text) => {
                positions.retain(|&at| line[at..].starts_with(text.as_bytes()));
                positions.iter_mut().for_each(|at| *at += text.len());
            }
        }
    }
    positions.into_iter().any(|at| !splits_word(at))
}

/// Every position that one or more allowed bytes lead to.
fn run_ends(line: &[u8], starts: &[usize], allowed: fn(u8) -> bool) -> Vec<usize> {
    let mut ends: Vec<usize> = Vec::new();
    for &start in starts {
        if ends.last().is_none_or(|&reached| start >= reached) {
            ends.extend((start..line.len()).take_while(|&at| allowed(line[at])).map(|at| at + 1));
        }
    }
    ends
}

#[cfg(test)]
mod tests {
    use super::{Haystack, Phrases};

    #[test]
    fn each_sign_has_its_meaning() {
        for (pattern, matching, other) in [
            ("eperm", "code: 'EPERM'", "filepermissions"),
            ("^error", "  Error: x", "an error"),
            ("not found$", "x: not found", "not found here"),
            ("@:#: error", "a/b.c:12: error: x", "a/b.c:x: error"),
            ("^@error:", "KeyError: 'a'", "key error: a"),
            ("a*c", "a b c", "c b a"),
            (r"\*\*\* [", "make: *** [all]", "make: [all]"),
            ("权限不够", "无法打开: 权限不够", "权限"),
            ("failed\n!0 failed", "10 failed", "0 failed"),
        ] {
            assert_eq!(Haystack::new([other, matching, ""]).find(Phrases(pattern)), [1], "{pattern}");
        }
    }
}
