//! Small readers of text that the rules share.

use std::ops::Range;

use super::named::{Joint, joint};

pub const PLACEHOLDER: &str = "[REDACTED]";

pub fn occurrences<'t>(text: &'t str, needle: &'t str) -> impl Iterator<Item = usize> + 't {
    memchr::memmem::find_iter(text.as_bytes(), needle)
}

/// Each line, with where it starts.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)))
}

/// The length of the run of bytes at the start of `text` that `allowed` accepts.
pub fn run_length(text: &str, allowed: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| allowed(byte)).count()
}

/// The inside of the string that `text` starts with. One that is not closed runs to the end of the line.
pub fn quoted(text: &str) -> Option<Range<usize>> {
    let quotes = [("r#'", "'#"), ("\\\"", "\\\""), ("\"", "\""), ("'", "'"), ("`", "`"), ("‘", "’"), ("“", "”")];
    let (open, close) = quotes.into_iter().find(|(open, _)| text.starts_with(open))?;
    let bytes = text.as_bytes();
    let mut at = open.len();
    while at < bytes.len() && bytes[at] != b'\n' && !bytes[at..].starts_with(close.as_bytes()) {
        at += if bytes[at] == b'\\' && matches!(bytes.get(at + 1), Some(b'"' | b'\'' | b'\\')) { 2 } else { 1 };
    }
    Some(open.len()..at)
}

/// Up to the next space that is not escaped, less the punctuation of whatever surrounds it.
pub fn bare_value(text: &str, in_url: bool) -> &str {
    let bytes = text.as_bytes();
    let ends_word = |at: usize| bytes.get(at).is_none_or(|b| !b.is_ascii_alphanumeric());
    let mut at = 0;
    while at < bytes.len() {
        match bytes[at] {
            b'\\' if bytes.get(at + 1) == Some(&b' ') => at += 1,
            b'"' | b'\'' | b'`' if ends_word(at + 1) => break,
            b'&' if in_url => break,
            b'<' if bytes.get(at + 1) == Some(&b'/') => break,
            byte if byte.is_ascii_whitespace() => break,
            _ => {}
        }
        at += 1;
    }
    text[..at].trim_end_matches([',', ';', ')', '}', ']'])
}

/// The length of the closing brackets that start `after` and close nothing in `before`, and so end a value.
pub fn stray_brackets(before: &str, after: &str) -> usize {
    let nearby = &before[before.ceil_char_boundary(before.len().saturating_sub(500))..];
    let is_open = |open: char, close: char| {
        let deeper = |depth: usize, c: char| (depth + usize::from(c == open)).saturating_sub(usize::from(c == close));
        nearby.chars().fold(0, deeper) > 0
    };
    run_length(after, |byte| match byte {
        b')' => !is_open('(', ')'),
        b'}' => !is_open('{', '}'),
        b']' => !is_open('[', ']'),
        _ => false,
    })
}

/// The length of the value that starts `text`, if a backslash carries it on past `first_part`.
pub fn escaped_word_length(text: &str, first_part: &str) -> usize {
    if first_part.ends_with('\\') { bare_value(text, false).len() } else { 0 }
}

const LABELS: &[&str] = &[
    "密码",
    "密碼",
    "口令",
    "密钥",
    "令牌",
    "パスワード",
    "トークン",
    "비밀번호",
    "토큰",
    "key provided",
    "IDENTIFIED BY",
    "identified by",
];

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for label in LABELS {
        for after in occurrences(text, label).map(|at| &text[at + label.len()..]) {
            let rest = match joint(label, after) {
                Some((Joint::Space, rest)) => quoted(rest).map(|_| rest),
                Some((_, rest)) => Some(rest),
                None => {
                    after.strip_prefix(['是', '为', '為', 'は']).map(|rest| rest.trim_start_matches([' ', ':', '：']))
                }
            };
            if let Some(rest) = rest {
                let value = quoted(rest).unwrap_or(0..run_length(rest, |b| b.is_ascii_graphic()));
                let start = text.len() - rest.len();
                ranges.push(start + value.start..start + value.end);
            }
        }
    }
}
