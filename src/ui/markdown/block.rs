//! Tells a line's kind from as little of its start as possible.

use crate::ui::Style;

/// A line whose kind is still open after this many bytes is plain text.
const MAX_HEAD: usize = 4096;

pub struct Fence {
    mark: char,
    length: usize,
    indent: usize,
}

pub enum Block<'a> {
    Blank,
    Rule,
    TableRow,
    OpenFence(Fence, &'a str),
    CloseFence,
    Code(&'a str),
    /// `first` goes before the first row of text, and `rest` before each row that it wraps to.
    Prose {
        first: String,
        rest: String,
        style: Style,
        text: &'a str,
    },
}

/// `None` asks for more of the line. It is never the answer for a whole one.
pub fn classify<'a>(head: &'a str, is_whole: bool, fence: Option<&Fence>) -> Option<Block<'a>> {
    let body = head.trim_start_matches([' ', '\t']);
    let indent = head.len() - body.len();
    let can_wait = !is_whole && head.len() < MAX_HEAD;
    if let Some(fence) = fence {
        let marks = body.trim_end();
        return match marks.chars().all(|c| c == fence.mark) {
            true if can_wait => None,
            true if is_whole && marks.len() >= fence.length && indent < fence.indent + 4 => Some(Block::CloseFence),
            _ => Some(Block::Code(&head[indent.min(fence.indent)..])),
        };
    }
    let needs_whole = ["```", "~~~", "|"].iter().any(|start| body.starts_with(start));
    if can_wait && (needs_whole || body.chars().all(|c| " \t#>-*+_`~.)".contains(c) || c.is_ascii_digit())) {
        return None;
    }
    is_whole.then(|| whole_line(body, indent)).flatten().or_else(|| Some(prose(body, indent)))
}

fn whole_line(body: &str, indent: usize) -> Option<Block<'_>> {
    let Some(mark) = body.chars().next() else { return Some(Block::Blank) };
    let after = body.trim_start_matches(mark);
    let length = body.len() - after.len();
    match mark {
        '|' => Some(Block::TableRow),
        '`' | '~' if length >= 3 && !after.contains('`') => {
            Some(Block::OpenFence(Fence { mark, length, indent }, after.trim()))
        }
        '-' | '*' | '_' if body.matches(mark).count() >= 3 && body.chars().all(|c| c == mark || c == ' ') => {
            Some(Block::Rule)
        }
        _ => None,
    }
}

fn prose(mut text: &str, indent: usize) -> Block<'_> {
    let mut rest = " ".repeat(indent);
    while let Some(quoted) = text.strip_prefix('>') {
        rest.push_str("│ ");
        text = quoted.trim_start();
    }
    let (mut first, mut style) = (rest.clone(), Style::PLAIN);
    if let Some((marker, after)) = text.split_once(' ') {
        let number = marker.strip_suffix(['.', ')']).unwrap_or_default();
        let is_number = (1..=9).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_digit());
        if is_number || matches!(marker, "-" | "*" | "+") {
            let marker = if is_number { marker } else { "•" };
            first = format!("{first}{marker} ");
            rest.push_str(&" ".repeat(marker.chars().count() + 1));
            text = after.trim_start();
        } else if (1..=6).contains(&marker.len()) && marker.bytes().all(|byte| byte == b'#') {
            style = if marker.len() == 1 { Style::BOLD | Style::UNDERLINE } else { Style::BOLD };
            text = after.trim_start();
        }
    }
    Block::Prose { first, rest, style, text }
}
