//! Feeds each character to what the line has turned out to be.

use super::block::{LineClassifier, LineKind, Prose};
use super::highlight::Highlighter;
use super::inline::Inline;
use super::table;
use super::wrap::WordWrapper;
use crate::terminal::output::Style;
use crate::text::Scrubber;

/// A table is held until it ends, to align it. One that goes on for longer is shown in parts.
const MAX_TABLE_ROWS: usize = 200;

/// A line of code is held until it ends, to colour it. A longer one ends the colouring of its block.
const MAX_COLOURED_LINE: usize = 2000;

pub struct Markdown {
    scrubber: Scrubber,
    out: WordWrapper,
    line: CurrentLine,
    blocks: LineClassifier,
    /// The line so far, as it was written.
    source: String,
    table: Vec<String>,
    colour: bool,
    highlighter: Option<Highlighter>,
}

enum CurrentLine {
    /// The start of a line, held until its kind is known.
    Undecided(String),
    Prose(Inline),
    Literal,
    /// What is held of it.
    Code(String),
}

impl Markdown {
    pub fn new(columns: usize, colour: bool) -> Self {
        let line = CurrentLine::Undecided(String::new());
        Self {
            scrubber: Scrubber::default(),
            out: WordWrapper::new(columns, colour),
            line,
            blocks: LineClassifier::default(),
            source: String::new(),
            table: Vec::new(),
            colour,
            highlighter: None,
        }
    }

    pub fn set_columns(&mut self, columns: usize) {
        self.out.set_columns(columns);
    }

    pub fn is_at_line_start(&self) -> bool {
        self.out.is_at_line_start()
    }

    /// Takes more text, and gives what to write to the terminal.
    pub fn push(&mut self, text: &str) -> String {
        for c in text.chars() {
            if let Some(c) = self.scrubber.push(c) {
                self.source.push(c);
                self.push_char(c);
            }
        }
        self.out.take()
    }

    /// Gives all that was held back, and ends the line. More text may follow.
    pub fn finish(&mut self) -> String {
        if !matches!(&self.line, CurrentLine::Undecided(head) if head.is_empty()) {
            self.push_char('\n');
        }
        self.flush_table();
        self.scrubber = Scrubber::default();
        self.out.take()
    }

    fn push_char(&mut self, c: char) {
        match &mut self.line {
            CurrentLine::Undecided(head) => {
                let mut head = std::mem::take(head);
                if c != '\n' {
                    head.push(c);
                }
                self.decide(head, c == '\n');
            }
            CurrentLine::Prose(inline) if c != '\n' => inline.push(c, &mut |text, style| self.out.prose(text, style)),
            CurrentLine::Code(held) if c != '\n' => {
                held.push(c);
                self.highlighter.take_if(|_| held.len() > MAX_COLOURED_LINE);
                if self.highlighter.is_none() {
                    self.out.verbatim(&std::mem::take(held), Style::CYAN);
                }
            }
            CurrentLine::Literal if c != '\n' => self.out.verbatim(c.encode_utf8(&mut [0; 4]), Style::PLAIN),
            _ => {}
        }
        if c == '\n' {
            let source = std::mem::take(&mut self.source);
            if matches!(self.line, CurrentLine::Prose(_) | CurrentLine::Literal) {
                self.blocks.passed(&source);
            }
            match std::mem::replace(&mut self.line, CurrentLine::Undecided(String::new())) {
                CurrentLine::Undecided(_) => return,
                CurrentLine::Prose(inline) => inline.finish(&mut |text, style| self.out.prose(text, style)),
                CurrentLine::Code(held) => self.end_code(held),
                CurrentLine::Literal => {}
            }
            self.out.end_line();
        }
    }

    fn decide(&mut self, head: String, is_whole: bool) {
        let Some(block) = self.blocks.classify(&head, is_whole) else {
            self.line = CurrentLine::Undecided(head);
            return;
        };
        if !matches!(block, LineKind::TableRow) || self.table.len() >= MAX_TABLE_ROWS {
            self.flush_table();
        }
        if !matches!(block, LineKind::Code(_)) {
            self.highlighter = None;
        }
        match block {
            LineKind::Blank => self.out.blank_line(),
            LineKind::TableRow => self.table.push(head),
            LineKind::Rule => self.out.whole_line(&"─".repeat(self.out.columns().min(40)), Style::DIM),
            LineKind::OpenFence { label, language } => {
                if !label.is_empty() {
                    self.out.whole_line(&label, Style::DIM);
                }
                self.highlighter = self.colour.then(|| Highlighter::new(&language)).flatten();
            }
            LineKind::CloseFence => {}
            LineKind::Code(text) => {
                self.line = CurrentLine::Code(String::new());
                text.chars().for_each(|c| self.push_char(c));
            }
            LineKind::Literal(text) => {
                self.out.verbatim(text, Style::PLAIN);
                self.line = CurrentLine::Literal;
            }
            LineKind::Prose(Prose { first, rest, style, text, .. }) => {
                self.out.begin_line(&first, rest);
                let mut inline = Inline::new(style);
                text.chars().for_each(|c| inline.push(c, &mut |text, style| self.out.prose(text, style)));
                self.line = CurrentLine::Prose(inline);
            }
        }
    }

    fn end_code(&mut self, held: String) {
        let line = held + "\n";
        let pieces = self.highlighter.as_mut().and_then(|highlighter| highlighter.line(&line));
        for (text, style) in pieces.unwrap_or_else(|| vec![(&line, Style::CYAN)]) {
            self.out.verbatim(text.trim_end_matches('\n'), style);
        }
    }

    fn flush_table(&mut self) {
        table::render(&std::mem::take(&mut self.table), &mut self.out);
    }
}
