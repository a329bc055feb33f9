//! Tells a line's kind from as little of its start as possible.

use crate::terminal::output::Style;
use crate::text::width;

/// A line whose kind is still open after this many bytes is plain text.
const MAX_HEAD: usize = 4096;

pub enum LineKind<'a> {
    Blank,
    Rule,
    TableRow,
    OpenFence {
        /// What to show in its place: any list marker, and whatever it says beyond the language.
        label: String,
        language: String,
    },
    CloseFence,
    Code(&'a str),
    /// A line of a formula or of a diff, where no character is a marker.
    Literal(&'a str),
    Prose(Prose<'a>),
}

pub struct Prose<'a> {
    /// Goes before the first row of text.
    pub first: String,
    /// Goes before each row that it wraps to.
    pub rest: String,
    pub style: Style,
    pub text: &'a str,
    is_item: bool,
}

struct CodeFence {
    mark: char,
    length: usize,
    indent: usize,
    is_quoted: bool,
}

/// What earlier lines mean for the next.
#[derive(Default)]
pub struct LineClassifier {
    fence: Option<CodeFence>,
    /// Where the text of the latest list item begins.
    item_indent: usize,
    is_in_paragraph: bool,
    /// A displayed formula or a diff has begun. A blank line ends either.
    is_in_formula: bool,
    is_in_diff: bool,
}

impl LineClassifier {
    /// `None` asks for more of the line. It is never the answer for a whole one.
    pub fn classify<'a>(&mut self, head: &'a str, is_whole: bool) -> Option<LineKind<'a>> {
        let can_wait = !is_whole && head.len() < MAX_HEAD;
        if let Some(fence) = &self.fence {
            if !fence.is_quoted || head.trim_start().starts_with('>') {
                let block = fence.line(head, is_whole, can_wait)?;
                self.fence.take_if(|_| matches!(block, LineKind::CloseFence));
                return Some(block);
            }
            if can_wait && head.trim().is_empty() {
                return None;
            }
            // The quote has ended, and its code with it.
            self.fence = None;
        }
        let body = head.trim_start_matches([' ', '\t']);
        let indent: usize = head[..head.len() - body.len()].chars().map(|c| if c == '\t' { 4 } else { 1 }).sum();
        let prose = prose(body, indent);
        let needs_whole = body.starts_with('|') || ["```", "~~~"].iter().any(|fence| prose.text.starts_with(fence));
        if can_wait && (needs_whole || body.chars().all(|c| " \t#>-*+_`~.)".contains(c) || c.is_ascii_digit())) {
            return None;
        }
        let is_literal = self.is_in_formula || self.is_in_diff;
        let is_indented_code = !self.is_in_paragraph && indent >= self.item_indent + 4;
        let block = match is_whole.then(|| self.whole_line(head, body, &prose)).flatten() {
            Some(LineKind::Rule | LineKind::TableRow) | None if is_literal => LineKind::Literal(head),
            Some(block) => block,
            None if is_indented_code => LineKind::Code(head),
            None => {
                self.item_indent = if prose.is_item { width(&prose.rest) } else { self.item_indent.min(indent) };
                LineKind::Prose(prose)
            }
        };
        self.is_in_paragraph = matches!(&block, LineKind::Prose(prose) if prose.style == Style::PLAIN);
        if matches!(block, LineKind::Blank | LineKind::OpenFence { .. }) {
            (self.is_in_formula, self.is_in_diff) = (false, false);
        }
        Some(block)
    }

    /// Takes note of a line of text once all of it has been shown.
    pub fn passed(&mut self, line: &str) {
        let text: String = line.trim().split('`').step_by(2).collect();
        let opens = text.ends_with("\\[") || text.starts_with("\\[") || text.starts_with("\\begin{");
        let closes = text.ends_with("\\]");
        let toggles = text.matches("$$").count() % 2 == 1 && (text.starts_with("$$") || text.ends_with("$$"));
        self.is_in_formula = (self.is_in_formula != toggles || opens) && !closes;
        self.is_in_diff |= ["@@ -", "diff --git ", "--- a/"].iter().any(|start| text.starts_with(start));
    }

    fn whole_line(&mut self, head: &str, body: &str, prose: &Prose) -> Option<LineKind<'static>> {
        let Some(first) = body.chars().next() else { return Some(LineKind::Blank) };
        if first == '|' {
            return Some(LineKind::TableRow);
        }
        let marks = body.matches(first).count();
        // Five stars with spaces between them are a cron schedule.
        let is_rule = marks == 3 || marks > 3 && (first != '*' || !body.trim_end().contains(' '));
        if "-*_".contains(first) && is_rule && body.chars().all(|c| c == first || c == ' ') {
            return Some(LineKind::Rule);
        }
        let mark = prose.text.chars().next().filter(|mark| "`~".contains(*mark))?;
        let info = prose.text.trim_start_matches(mark);
        let length = prose.text.len() - info.len();
        // Compilers and Python underline code with tildes and carets.
        let is_underline = mark == '~' && (length > 4 || info.contains(['^', '~']));
        (length >= 3 && !info.contains('`') && !is_underline).then(|| {
            let is_quoted = first == '>';
            self.fence = Some(CodeFence {
                mark,
                length,
                indent: if is_quoted { 1 } else { head.len() - prose.text.len() },
                is_quoted,
            });
            open_fence(if prose.is_item { &prose.first } else { "" }, info.trim())
        })
    }
}

fn open_fence(marker: &str, info: &str) -> LineKind<'static> {
    let language = info.split([' ', ',', ':', '{']).next().unwrap_or_default();
    let is_only_language = info.chars().all(|c| c.is_ascii_alphanumeric() || "+#-".contains(c));
    let label = format!("{marker}{}", if is_only_language { "" } else { info });
    LineKind::OpenFence { label: label.trim_end().to_owned(), language: language.to_owned() }
}

impl CodeFence {
    fn line<'a>(&self, head: &'a str, is_whole: bool, can_wait: bool) -> Option<LineKind<'a>> {
        let line = head.trim_start().strip_prefix('>').filter(|_| self.is_quoted).unwrap_or(head);
        let body = line.trim_start_matches([' ', '\t']);
        let (indent, marks) = (line.len() - body.len(), body.trim_end());
        match marks.chars().all(|c| c == self.mark) {
            true if can_wait => None,
            true if is_whole && marks.len() >= self.length && indent < self.indent + 4 => Some(LineKind::CloseFence),
            _ => Some(LineKind::Code(&line[indent.min(self.indent)..])),
        }
    }
}

fn prose(mut text: &str, indent: usize) -> Prose<'_> {
    let mut rest = " ".repeat(indent);
    // With no space it is a prompt, a comparison or a redirection, as in `>>> x` or `>= 1`.
    while let Some(quoted) = text.strip_prefix('>').filter(|quoted| quoted.is_empty() || quoted.starts_with(' ')) {
        rest.push_str("│ ");
        text = quoted.trim_start();
    }
    let (mut first, mut style, mut is_item) = (rest.clone(), Style::PLAIN, false);
    let is_schedule = |after: &str| text.starts_with("* ") && (after == "*" || after.starts_with("* "));
    if let Some((marker, after)) = text.split_once(' ').filter(|(_, after)| !after.is_empty() && !is_schedule(after)) {
        let number = marker.strip_suffix(['.', ')']).unwrap_or_default();
        let is_number = (1..=9).contains(&number.len()) && number.bytes().all(|byte| byte.is_ascii_digit());
        is_item = is_number || matches!(marker, "-" | "*" | "+");
        if is_item {
            // A plus is a sign more often than a bullet.
            let marker = if is_number || marker == "+" { marker } else { "•" };
            first = format!("{first}{marker} ");
            rest.push_str(&" ".repeat(marker.chars().count() + 1));
            text = after.trim_start();
        } else if (1..=6).contains(&marker.len()) && marker.bytes().all(|byte| byte == b'#') {
            style = if marker.len() == 1 { Style::BOLD | Style::UNDERLINE } else { Style::BOLD };
            text = after.trim_start();
        }
    }
    Prose { first, rest, style, text, is_item }
}
