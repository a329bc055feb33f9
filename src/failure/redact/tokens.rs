//! Finds tokens that their issuer marks.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::scan::{lines, occurrences, run_length};
use super::shapes::{Body, SHAPES, TokenShape};

/// No shape has more characters before its mark. The limit keeps the search linear.
const LONGEST_LEAD: usize = 100;

/// One search for every mark, and the shape of each. The plugin often starts just for this, so it is quick to build.
static MARKS: LazyLock<(AhoCorasick, Vec<&TokenShape>)> = LazyLock::new(|| {
    let (marks, shapes): (Vec<_>, _) =
        SHAPES.iter().flat_map(|shape| shape.marks.split('|').map(move |mark| (mark, shape))).unzip();
    let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).prefilter(false).build(marks);
    (search.expect("the marks are constant"), shapes)
});

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    let (search, shapes) = &*MARKS;
    // A run of characters is read once for each mark, however often the mark comes in it.
    let mut read_up_to = vec![0; shapes.len()];
    for found in search.find_overlapping_iter(text) {
        let (index, mark) = (found.pattern().as_usize(), found.range());
        let shape = shapes[index];
        let Some(start) = shape.start(&text[..mark.start]).filter(|_| mark.start >= read_up_to[index]) else {
            continue;
        };
        let rest = &text[mark.end..];
        let tail = rest[..run_length(rest, |byte| shape.allows(byte))].trim_end_matches('.');
        read_up_to[index] = mark.end + tail.len();
        if tail.len() >= shape.after && shape.body.fits(&[&text[start..mark.start], tail].concat()) {
            let is_a_label = text[mark.clone()].ends_with([' ', '/', '=']);
            ranges.push(if is_a_label { mark.end } else { start }..mark.end + tail.len());
        }
    }
}

impl TokenShape {
    fn allows(&self, byte: u8) -> bool {
        byte.is_ascii_alphanumeric() || self.punctuation.as_bytes().contains(&byte)
    }

    /// Where the token starts, if it could have its mark at the end of this text.
    fn start(&self, before_mark: &str) -> Option<usize> {
        if self.before == 0 {
            return starts_word(before_mark).then_some(before_mark.len());
        }
        let lead = before_mark.bytes().rev().take(LONGEST_LEAD).take_while(|&byte| byte != b'=' && self.allows(byte));
        Some(lead.count()).filter(|lead| *lead >= self.before).map(|lead| before_mark.len() - lead)
    }
}

/// `task-` does not hold `sk-`, but `\nsk-` in JSON and `%3Dsk-` in a URL do.
fn starts_word(before: &str) -> bool {
    match before.as_bytes() {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
    }
}

impl Body {
    fn fits(self, body: &str) -> bool {
        let characters = || body.bytes().filter(u8::is_ascii_alphanumeric);
        let has = |test: fn(&u8) -> bool| body.as_bytes().iter().any(test);
        match self {
            Self::NotWords => !is_words(body),
            Self::Mixed => {
                has(u8::is_ascii_lowercase)
                    && has(u8::is_ascii_uppercase)
                    && has(u8::is_ascii_digit)
                    && !is_camel_case(body)
            }
            Self::Hex => characters().all(|byte| byte.is_ascii_hexdigit()),
            Self::Capitals => !has(u8::is_ascii_lowercase),
        }
    }
}

/// Like the end of `sk-hynix-memory-report-2024` or `Bearer authentication`.
fn is_words(body: &str) -> bool {
    body.split(['-', '_', '.', '/']).all(|part| {
        let is_word = part.len() <= 15 && part.bytes().skip(1).all(|b| b.is_ascii_lowercase());
        is_word || part.len() <= 4
    })
}

/// Like `decodeBase64RequestHeaders`: most of it is in runs of three small letters or more.
fn is_camel_case(body: &str) -> bool {
    let words = body.split(|c: char| !c.is_ascii_lowercase()).filter(|word| word.len() >= 3);
    words.map(str::len).sum::<usize>() * 5 >= body.len() * 3
}

pub fn find_private_keys(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut open: Option<usize> = None;
    let mut done = 0;
    for at in occurrences(text, "PRIVATE KEY") {
        let before = &text[text.ceil_char_boundary(at.saturating_sub(32))..at];
        let after = text[at + "PRIVATE KEY".len()..].trim_start_matches(" BLOCK").trim_start_matches(['-', ' ']);
        let marker_end = text.len() - after.len();
        let Some(dashes) = before.rfind("----") else { continue };
        let label = before[dashes + 4..].trim_start();
        let marker_start = text[..at - before.len() + dashes].trim_end_matches('-').len();
        if label.starts_with("BEGIN") {
            ranges.extend(open.replace(marker_end).map(|start| body_after(text, start)));
        } else if label.starts_with("END") {
            let start = open.take().unwrap_or_else(|| body_start_before(&text[..marker_start], done));
            ranges.push(trimmed(text, start.min(marker_start)..marker_start));
        }
        done = marker_end;
    }
    ranges.extend(open.map(|start| body_after(text, start)));
}

/// Base64 or a PEM header, perhaps behind a log prefix or a diff's sign.
fn is_body(line: &str) -> bool {
    let last_word = line.split_whitespace().next_back().unwrap_or_default();
    let is_base64 = last_word.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=-\\\"".contains(&b));
    let is_alone = line.trim().len() == last_word.len();
    (is_base64 && (is_alone || last_word.len() >= 40)) || line.contains("Proc-Type:") || line.contains("DEK-Info:")
}

fn body_after(text: &str, start: usize) -> Range<usize> {
    let body = lines(&text[start..]).take_while(|&(at, line)| at == 0 || is_body(line));
    trimmed(text, start..start + body.last().map_or(0, |(at, line)| at + line.len()))
}

fn body_start_before(text: &str, earliest: usize) -> usize {
    let lines = text.get(earliest..).unwrap_or_default().rsplit('\n').enumerate();
    let length: usize = lines.take_while(|&(n, line)| n == 0 || is_body(line)).map(|(_, line)| line.len() + 1).sum();
    text.len() + 1 - length
}

fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let body = &text[range.clone()];
    range.end - body.trim_start().len()..range.start + body.trim_end().len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::failure::redact::redact;

    /// Tokens are made here, because a scanner would take one in the source for a leak.
    fn characters(shape: &TokenShape, count: usize) -> String {
        let alphabet = match shape.body {
            Body::Hex => "3fa90c71e5",
            Body::Capitals => "K7Q2MX4BZ",
            Body::NotWords | Body::Mixed => "x9Kq2vLmT4",
        };
        alphabet.chars().cycle().take(count).collect()
    }

    #[test]
    fn each_shape_hides_a_token_and_keeps_a_name() {
        for (shape, mark) in SHAPES.iter().flat_map(|shape| shape.marks.split('|').map(move |mark| (shape, mark))) {
            let token = characters(shape, shape.before) + mark + &characters(shape, shape.after);
            let label = if mark.ends_with([' ', '/', '=']) { mark } else { "" };
            assert_eq!(redact(&format!("got {token}.")), format!("got {label}[REDACTED]."), "{}", shape.issuer);
            let name =
                format!("got {mark}release-notes-for-the-second-quarter-of-2024-with-the-tables-and-the-charts.");
            assert_eq!(redact(&name), name, "{}", shape.issuer);
        }
    }
}
