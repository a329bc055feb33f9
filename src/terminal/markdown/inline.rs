//! Emphasis, code spans and links. Text is held from a marker to its partner, so that a marker
//! with none, as in `*.rs`, is shown as it was written.
//!
//! Agents write code, paths and arithmetic without backticks. A reader needs those characters more
//! than any emphasis, so a marker is dropped only where it can hardly be anything else.

use crate::terminal::output::Style;
use crate::text::cells;

/// A marker whose partner has not come within this many bytes is literal.
const MAX_SPAN: usize = 400;

pub type StyledSink<'a> = &'a mut dyn FnMut(&str, Style);

pub struct Inline {
    style: Style,
    held: String,
    /// The two characters before what is held.
    previous: [char; 2],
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
    /// Emphasis whose stars are both escaped.
    Starred,
    Code,
    Emphasis(Style),
    Link(&'a str),
}

impl Inline {
    pub fn new(style: Style) -> Self {
        Self { style, held: String::new(), previous: [' '; 2] }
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
            let near = &rest[..rest.floor_char_boundary(MAX_SPAN)];
            let length = match parse(near, first, self.previous, is_whole && near.len() == rest.len()) {
                InlineStep::Open if !is_whole && rest.len() < MAX_SPAN => break,
                InlineStep::Open => literal(rest, run_length(rest, first), self.style, sink),
                InlineStep::Literal(length) => literal(rest, length, self.style, sink),
                InlineStep::Span { length, inner, kind } => {
                    span(inner, kind, self.style, sink);
                    length
                }
            };
            self.previous = rest[..length].chars().fold(self.previous, |[_, last], c| [last, c]);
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
        SpanKind::Starred => sink(&format!("*{inner}*"), style),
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

fn parse(text: &str, first: char, previous: [char; 2], is_whole: bool) -> InlineStep<'_> {
    match first {
        '\\' => backslash(text, previous[1]),
        '$' => formula(text),
        // After a word or a bracket, a bracket is an index, as in `list[0](x)`.
        '[' if is_word_boundary(previous[1]) => link(text),
        '`' => code(text, is_whole),
        '*' | '_' | '~' => emphasis(text, first, previous, is_whole),
        _ => InlineStep::Literal(first.len_utf8()),
    }
}

/// A backslash is far more often part of a path, a pattern or a formula than an escape. So it stays,
/// and only keeps a marker after it from acting, unless it is one of a pair as in `\*word\*`.
fn backslash(text: &str, previous: char) -> InlineStep<'_> {
    match text[1..].chars().next() {
        None => InlineStep::Open,
        Some('*') if previous.is_whitespace() => match text[2..].split_once(|c: char| !c.is_alphanumeric() && c != ' ')
        {
            None => InlineStep::Open,
            Some((words, _)) => match &text[2 + words.len()..] {
                "\\" => InlineStep::Open,
                rest if rest.starts_with("\\*") && !words.is_empty() && words.trim() == words => {
                    InlineStep::Span { length: words.len() + 4, inner: words, kind: SpanKind::Starred }
                }
                _ => InlineStep::Literal(2),
            },
        },
        Some('`' | '\\') => InlineStep::Literal(2),
        Some(_) => InlineStep::Literal(1),
    }
}

/// TeX between dollars is shown as written. Prices and variables are told apart by what is around the second dollar.
fn formula(text: &str) -> InlineStep<'_> {
    let run = run_length(text, '$');
    let Some((inner, after)) = text[run..].split_once('$') else {
        return if text[run..].contains('`') { InlineStep::Literal(run) } else { InlineStep::Open };
    };
    let is_padded = inner.starts_with(' ') || inner.ends_with(' ');
    let is_formula = run == 2 || !is_padded && !inner.contains('`') && !inner.contains("**");
    match after.chars().next() {
        None => InlineStep::Open,
        Some(next) if is_formula && !next.is_ascii_alphanumeric() => {
            InlineStep::Literal(text.len() - after.trim_start_matches('$').len())
        }
        Some(_) => InlineStep::Literal(run),
    }
}

fn link(text: &str) -> InlineStep<'_> {
    let Some((label, after)) = text[1..].split_once(']').filter(|(_, after)| !after.is_empty()) else {
        return InlineStep::Open;
    };
    let Some(after) = after.strip_prefix('(') else { return InlineStep::Literal(1) };
    let Some((target, rest)) = after.split_once(')') else { return InlineStep::Open };
    // Anything else is a lambda, a call or a pattern, as in `[x](int y)` or `[a-z](.*)`.
    let is_path = target.contains(['.', '/', '#'])
        && target.contains(char::is_alphabetic)
        && target.chars().all(|c| c.is_alphanumeric() || "./#_-:%@~".contains(c));
    if label.contains(char::is_alphanumeric) && !label.contains('[') && (is_path || target.contains("://")) {
        InlineStep::Span { length: text.len() - rest.len(), inner: label, kind: SpanKind::Link(target) }
    } else {
        InlineStep::Literal(1)
    }
}

fn code(text: &str, is_whole: bool) -> InlineStep<'_> {
    let run = run_length(text, '`');
    let Some(end) = code_end(text).filter(|end| is_whole || *end < text.len()) else { return InlineStep::Open };
    let inner = &text[run..end - run];
    // The second backtick opens something else, as in: `foo' or `bar'.
    let is_opener = inner.ends_with(' ') && !inner.starts_with(' ') && text[end..].starts_with(char::is_alphanumeric);
    if is_opener || inner.trim().is_empty() {
        return InlineStep::Literal(run);
    }
    InlineStep::Span { length: end, inner, kind: SpanKind::Code }
}

/// Where the code span that `text` starts with ends.
pub fn code_end(text: &str) -> Option<usize> {
    let run = run_length(text, '`');
    let mut from = run;
    loop {
        let at = from + text[from..].find('`')?;
        from = at + run_length(&text[at..], '`');
        if from - at == run {
            return Some(from);
        }
    }
}

fn emphasis(text: &str, mark: char, previous: [char; 2], is_whole: bool) -> InlineStep<'_> {
    let run = run_length(text, mark);
    let Some(next) = text[run..].chars().next() else { return InlineStep::Open };
    let style = match (mark, run) {
        _ if !can_open(&text[..run], previous, next) => return InlineStep::Literal(run),
        ('~', 2) => Style::STRIKE,
        ('*' | '_', 1) => Style::ITALIC,
        ('*', 2) => Style::BOLD,
        ('*', 3) => Style::BOLD | Style::ITALIC,
        _ => return InlineStep::Literal(run),
    };
    let mut from = run;
    while let Some(at) = text[from..].find([mark, '`']).map(|at| from + at) {
        if text[at..].starts_with('`') {
            let Some(length) = code_end(&text[at..]) else { break };
            from = at + length;
            continue;
        }
        from = at + run_length(&text[at..], mark);
        let (inner, after) = (&text[run..from.saturating_sub(run).max(at)], &text[from..]);
        // The run may still grow, and a dot after it may turn out to start an extension.
        if !is_whole && matches!(after, "" | ".") {
            break;
        }
        // Three stars can close a bold span together with an italic one inside it.
        let is_partner = from - at == run || mark == '*' && from - at == 3 && inner.trim_end_matches('*').contains('*');
        if is_partner && can_close(&text[..run], inner, after) {
            if !is_emphasis(&text[..run], previous[1], inner) {
                return InlineStep::Literal(run);
            }
            return InlineStep::Span { length: from, inner, kind: SpanKind::Emphasis(style) };
        }
    }
    InlineStep::Open
}

// When stars, underscores and tildes are emphasis. These rules are stricter than CommonMark's,
// which would take the stars out of `(a+b)*(c+d)*e`.

/// A script that puts no spaces between words, so that emphasis touches the letters around it.
fn is_unspaced(c: char) -> bool {
    let is_south_east_asian = matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    is_south_east_asian || cells(c) == 2
}

/// Whether something new can start after this character.
pub fn is_word_boundary(c: char) -> bool {
    c.is_whitespace() || c == '(' || is_unspaced(c) || !c.is_ascii() && !c.is_alphanumeric()
}

pub fn can_open(marker: &str, [earlier, previous]: [char; 2], next: char) -> bool {
    if marker.len() == 1 {
        // A bracket after a name holds arguments, as in `f(*args)`.
        let is_call = previous == '(' && earlier.is_ascii_alphanumeric();
        let starts_words = next.is_alphanumeric() || !next.is_ascii() || "`[(\"'*_".contains(next);
        return !next.is_whitespace() && starts_words && is_word_boundary(previous) && !is_call;
    }
    // Hebrew and Arabic join small words to the next, so a letter that is not ASCII may come before bold text.
    let is_after_label = ":/-,".contains(previous) && (earlier == '*' || earlier.is_alphabetic() && previous != '/');
    let is_apart = is_word_boundary(previous) || !previous.is_ascii() || "\"'[".contains(previous) || is_after_label;
    !next.is_whitespace() && !"),]".contains(next) && (is_apart || is_unspaced(next))
}

pub fn can_close(marker: &str, inner: &str, after: &str) -> bool {
    let last = inner.chars().next_back().unwrap_or(' ');
    let mut following = after.chars();
    let next = following.next().unwrap_or(' ');
    if marker.len() == 1 {
        let is_extension = next == '.' && following.next().is_some_and(|c| c.is_ascii_alphanumeric());
        let ends_words = last.is_alphanumeric() || !last.is_ascii() || ".!?:,`)]\"'*_%".contains(last);
        let is_apart = next != '(' && is_word_boundary(next) || ".,;:!?)]\"'-".contains(next);
        return !last.is_whitespace() && ends_words && is_apart && !is_extension;
    }
    !last.is_whitespace() && (!next.is_ascii_alphanumeric() || last == ':' || is_unspaced(last))
}

/// Whether what lies between two markers reads as words.
pub fn is_emphasis(marker: &str, previous: char, inner: &str) -> bool {
    let outside_code: String = inner.split('`').step_by(2).collect();
    let is_balanced = |open, close| outside_code.matches(open).count() == outside_code.matches(close).count();
    if marker.len() > 1 {
        let is_glob = inner.starts_with('/') && inner.ends_with('/');
        let is_power = inner.starts_with(|c: char| c.is_ascii_digit() || c == '(') && previous.is_alphanumeric();
        let has_words = inner.contains(|c: char| !"*/~.".contains(c));
        return has_words && !is_glob && (!is_power || is_unspaced(previous)) && !outside_code.contains(marker);
    }
    // One character between two others is a factor, as in a product of three.
    let is_factor = previous.is_alphanumeric() && inner.chars().count() == 1;
    let is_code = outside_code.contains(['=', ';', '{', '\\']) || outside_code.replace("**", "").contains(marker);
    inner.contains(char::is_alphanumeric) && is_balanced('(', ')') && is_balanced('[', ']') && !is_factor && !is_code
}
