//! Emphasis, code spans and links. Text is held from a marker to its partner, so that a marker
//! with none, as in `*.rs`, is shown as it was written.

use crate::ui::style::Style;

/// A marker whose partner has not come within this many bytes is literal.
const MAX_SPAN: usize = 400;

pub type StyledSink<'a> = &'a mut dyn FnMut(&str, Style);

pub struct Inline {
    style: Style,
    held: String,
    previous: char,
}

enum InlineStep<'a> {
    /// More text may yet close the span.
    Open,
    Literal(usize),
    Span {
        length: usize,
        inner: &'a str,
        kind: SpanKind<'a>,
    },
}

enum SpanKind<'a> {
    Escape,
    Code,
    Emphasis(Style),
    Link(&'a str),
}

impl Inline {
    pub fn new(style: Style) -> Self {
        Self { style, held: String::new(), previous: ' ' }
    }

    /// Renders text that is all there.
    pub fn render(text: &str, style: Style, sink: StyledSink) {
        Self { held: text.to_owned(), ..Self::new(style) }.finish(sink);
    }

    pub fn push(&mut self, c: char, sink: StyledSink) {
        self.held.push(c);
        self.drain(false, sink);
    }

    pub fn finish(mut self, sink: StyledSink) {
        self.drain(true, sink);
    }

    fn drain(&mut self, is_whole: bool, sink: StyledSink) {
        let mut rest = self.held.as_str();
        while let Some(first) = rest.chars().next() {
            let length = match parse(rest, first, self.previous, is_whole) {
                InlineStep::Open if !is_whole && rest.len() < MAX_SPAN => break,
                InlineStep::Open => literal(rest, run_length(rest, first), self.style, sink),
                InlineStep::Literal(length) => literal(rest, length, self.style, sink),
                InlineStep::Span { length, inner, kind } => {
                    span(inner, kind, self.style, sink);
                    length
                }
            };
            self.previous = rest[..length].chars().next_back().unwrap_or(' ');
            rest = &rest[length..];
        }
        self.held.drain(..self.held.len() - rest.len());
    }
}

fn literal(text: &str, length: usize, style: Style, sink: StyledSink) -> usize {
    sink(&text[..length], style);
    length
}

fn span(inner: &str, kind: SpanKind, style: Style, sink: StyledSink) {
    match kind {
        SpanKind::Escape => sink(inner, style),
        SpanKind::Code => sink(inner, style | Style::CYAN),
        SpanKind::Emphasis(added) => Inline::render(inner, style | added, sink),
        SpanKind::Link(target) => {
            Inline::render(inner, style | Style::UNDERLINE, sink);
            // The target is always shown, so that a link can't pose as another.
            if target != inner {
                sink(&format!(" ({target})"), Style::DIM);
            }
        }
    }
}

fn run_length(text: &str, mark: char) -> usize {
    text.len() - text.trim_start_matches(mark).len()
}

fn parse(text: &str, first: char, previous: char, is_whole: bool) -> InlineStep<'_> {
    match first {
        '\\' => match text[1..].chars().next() {
            None => InlineStep::Open,
            Some(c) if "\\`*_[]~|#".contains(c) => {
                InlineStep::Span { length: 2, inner: &text[1..2], kind: SpanKind::Escape }
            }
            Some(_) => InlineStep::Literal(1),
        },
        // After a word, a bracket is an index, as in `list[0](x)`.
        '[' if !previous.is_ascii_alphanumeric() => link(text),
        '`' | '*' | '_' | '~' => delimited(text, first, previous, is_whole),
        _ => InlineStep::Literal(first.len_utf8()),
    }
}

fn link(text: &str) -> InlineStep<'_> {
    let Some((label, after)) = text[1..].split_once(']').filter(|(_, after)| !after.is_empty()) else {
        return InlineStep::Open;
    };
    let Some(after) = after.strip_prefix('(') else { return InlineStep::Literal(1) };
    let Some((target, rest)) = after.split_once(')') else { return InlineStep::Open };
    InlineStep::Span { length: text.len() - rest.len(), inner: label, kind: SpanKind::Link(target) }
}

fn delimited(text: &str, mark: char, previous: char, is_whole: bool) -> InlineStep<'_> {
    let run = run_length(text, mark);
    let Some(next) = text[run..].chars().next() else { return InlineStep::Open };
    let kind = match (mark, run) {
        ('`', _) => SpanKind::Code,
        // These are arithmetic, a snake_case name and a glob far more often than emphasis.
        _ if next.is_whitespace() || previous.is_ascii_alphanumeric() || previous == '/' => {
            return InlineStep::Literal(run);
        }
        ('*', 1) if next == '.' || next == '/' => return InlineStep::Literal(run),
        ('~', 2) => SpanKind::Emphasis(Style::STRIKE),
        ('*' | '_', 1) => SpanKind::Emphasis(Style::ITALIC),
        ('*', 2) => SpanKind::Emphasis(Style::BOLD),
        ('*', 3) => SpanKind::Emphasis(Style::BOLD | Style::ITALIC),
        _ => return InlineStep::Literal(run),
    };
    let mut from = run;
    while let Some(at) = text[from..].find(mark).map(|at| from + at) {
        from = at + run_length(&text[at..], mark);
        let following = text[from..].chars().next();
        // The run may still grow.
        if following.is_none() && !is_whole {
            break;
        }
        let is_in_word = mark == '_' && following.is_some_and(char::is_alphanumeric);
        let closes = mark == '`' || !(is_in_word || text[..at].ends_with(char::is_whitespace));
        // Three stars can close a bold span together with an italic one inside it.
        if closes && (from - at == run || mark == '*' && from - at == 3) {
            return InlineStep::Span { length: from, inner: &text[run..from - run], kind };
        }
    }
    InlineStep::Open
}
