//! Makes text from agents, files and programs safe to show on a terminal.

use std::borrow::Cow;

use unicode_width::UnicodeWidthChar;

/// Bytes as text. A byte order mark is followed, and what is not valid is replaced.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Removes escape sequences from text that arrives in pieces. A carriage return becomes a line
/// break and any other control character but the tab becomes U+FFFD, so nothing is overwritten.
#[derive(Default)]
pub struct Scrubber(ScrubState);

#[derive(Clone, Copy, Default, PartialEq)]
enum ScrubState {
    #[default]
    Text,
    AfterReturn,
    Escape,
    ControlSequence,
    /// OSC, DCS and their kin.
    ControlString,
}

impl Scrubber {
    pub fn push(&mut self, c: char) -> Option<char> {
        let (state, shown) = match (self.0, c) {
            (ScrubState::AfterReturn, '\n') => (ScrubState::Text, None),
            (_, '\x1b') => (ScrubState::Escape, None),
            (_, '\r') => (ScrubState::AfterReturn, Some('\n')),
            // A sequence that is never closed must not swallow the rest of the text.
            (_, '\n') => (ScrubState::Text, Some('\n')),
            (ScrubState::Escape, '[') => (ScrubState::ControlSequence, None),
            (ScrubState::Escape, ']' | 'P' | 'X' | '^' | '_') => (ScrubState::ControlString, None),
            (ScrubState::Escape, ' '..='/') | (ScrubState::ControlSequence, ' '..='?') => (self.0, None),
            (ScrubState::Escape | ScrubState::ControlSequence, '0'..='~') => (ScrubState::Text, None),
            (ScrubState::ControlString, '\x07' | '\u{9c}') => (ScrubState::Text, None),
            (ScrubState::ControlString, _) => (self.0, None),
            _ if is_hazard(c) => (ScrubState::Text, Some(char::REPLACEMENT_CHARACTER)),
            _ => (ScrubState::Text, Some(c)),
        };
        self.0 = state;
        shown
    }
}

/// Control characters, and those that make the text after them run in another direction.
pub fn is_hazard(c: char) -> bool {
    c.is_control() && c != '\n' && c != '\t' || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Text without its escape sequences and control characters. See [`Scrubber`].
pub fn scrub<'a>(text: impl Into<Cow<'a, str>>) -> Cow<'a, str> {
    let text = text.into();
    // 0xC2 leads the C1 controls. No early exit, so that the loop is vectorised.
    let suspect = |byte: u8| (byte < 0x20) & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xc2);
    let may_turn =
        || !text.is_ascii() && memchr::memchr_iter(0xe2, text.as_bytes()).any(|at| text[at..].starts_with(is_hazard));
    if !text.bytes().fold(false, |found, byte| found | suspect(byte)) && !may_turn() {
        return text;
    }
    let mut scrubber = Scrubber::default();
    text.chars().filter_map(|c| scrubber.push(c)).collect()
}

/// Spells out control and direction characters, for text that the user must see whole.
pub fn reveal(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hazard(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// JSON that means the same, with what could act on a terminal written as escapes.
pub fn escape_hazards(json: &str) -> Cow<'_, str> {
    if json.bytes().all(|byte| (b' '..0x7f).contains(&byte)) {
        return json.into();
    }
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match c {
            // JSON has this one only between its values.
            '\r' => escaped.push(' '),
            _ if is_hazard(c) => escaped += &format!("\\u{:04x}", u32::from(c)),
            _ => escaped.push(c),
        }
    }
    escaped.into()
}

/// The terminal cells that a character takes.
pub fn cells(c: char) -> usize {
    // The emoji selector widens the character before it.
    if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) }
}

pub fn width(text: &str) -> usize {
    text.chars().map(cells).sum()
}

/// Scrubbed text on one line of at most `columns` cells, with an ellipsis where it was cut.
pub fn one_line(text: &str, columns: usize) -> String {
    let mut line = scrub(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if width(&line) > columns {
        let mut used = 0;
        let fits = |c: &char| {
            used += cells(*c);
            used < columns
        };
        line = line.chars().take_while(fits).chain(['…']).collect();
    }
    line
}

/// The last few parts of a path.
pub fn path_end(path: &str, parts: usize) -> String {
    path.rmatch_indices('/')
        .nth(parts - 1)
        .filter(|(at, _)| *at > 0)
        .map_or(path.to_owned(), |(at, _)| format!("…{}", &path[at..]))
}

/// A number and its noun, such as "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A count in a few characters, such as "24k".
pub fn rounded(count: i64) -> String {
    match count {
        ..1000 => count.to_string(),
        1000..999_500 => format!("{:.0}k", count as f64 / 1e3),
        _ => format!("{:.1}M", count as f64 / 1e6),
    }
}

/// The first few items with commas between them, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(8).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequences_go_whole_and_text_stays() {
        assert_eq!(scrub("a\x1b[31mred\x1b[0m\rb\r\nc\td£"), "ared\nb\nc\td£");
        assert_eq!(scrub("a\x1b]52;c;AAAA\x07b\x1bPq\x1b\\c\x1b(Bd"), "abcd");
        assert_eq!(scrub("a\x1b]0;never closed\nb"), "a\nb");
        assert_eq!(scrub("a\u{9b}2J\x08"), "a\u{fffd}2J\u{fffd}");
    }

    #[test]
    fn reveal_hides_nothing() {
        assert_eq!(reveal("rm x\r\x1b[Kls\u{202e}"), "rm x\\r\\u{1b}[Kls\\u{202e}");
    }

    #[test]
    fn one_line_counts_cells() {
        assert_eq!(one_line("a\n  b", 10), "a b");
        assert_eq!(one_line("你好世界", 6), "你好…");
    }
}
