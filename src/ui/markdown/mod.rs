//! Renders Markdown as it streams in. Output is only ever appended, and it does not depend on how
//! the text was split. Markdown libraries need the whole document, so they can't do this.

mod block;
mod inline;
mod table;
mod wrap;

use block::{Block, Blocks, Prose};
use inline::Inline;
use wrap::Wrapper;

use super::Style;
use crate::text::Scrubber;

/// A table is held until it ends, to align it. One that goes on for longer is shown in parts.
const MAX_TABLE_ROWS: usize = 200;

pub struct Markdown {
    scrubber: Scrubber,
    out: Wrapper,
    line: Line,
    blocks: Blocks,
    table: Vec<String>,
}

enum Line {
    /// The start of a line, held until its kind is known.
    Undecided(String),
    Prose(Inline),
    Code,
}

impl Markdown {
    pub fn new(columns: usize, colour: bool) -> Self {
        let line = Line::Undecided(String::new());
        Self {
            scrubber: Scrubber::default(),
            out: Wrapper::new(columns, colour),
            line,
            blocks: Blocks::default(),
            table: Vec::new(),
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
                self.push_char(c);
            }
        }
        self.out.take()
    }

    /// Gives all that was held back, and ends the line. More text may follow.
    pub fn finish(&mut self) -> String {
        if !matches!(&self.line, Line::Undecided(head) if head.is_empty()) {
            self.push_char('\n');
        }
        self.flush_table();
        self.scrubber = Scrubber::default();
        self.out.take()
    }

    fn push_char(&mut self, c: char) {
        match &mut self.line {
            Line::Undecided(head) => {
                let mut head = std::mem::take(head);
                if c != '\n' {
                    head.push(c);
                }
                self.decide(head, c == '\n');
            }
            Line::Prose(inline) if c != '\n' => inline.push(c, &mut |text, style| self.out.prose(text, style)),
            Line::Code if c != '\n' => self.out.verbatim(c.encode_utf8(&mut [0; 4]), Style::CYAN),
            _ => {}
        }
        if c == '\n' {
            match std::mem::replace(&mut self.line, Line::Undecided(String::new())) {
                Line::Undecided(_) => return,
                Line::Prose(inline) => inline.finish(&mut |text, style| self.out.prose(text, style)),
                Line::Code => {}
            }
            self.out.end_line();
        }
    }

    fn decide(&mut self, head: String, is_whole: bool) {
        let Some(block) = self.blocks.classify(&head, is_whole) else {
            self.line = Line::Undecided(head);
            return;
        };
        if !matches!(block, Block::TableRow) || self.table.len() >= MAX_TABLE_ROWS {
            self.flush_table();
        }
        match block {
            Block::Blank => self.out.blank_line(),
            Block::TableRow => self.table.push(head),
            Block::Rule => self.out.whole_line(&"─".repeat(self.out.columns().min(40)), Style::DIM),
            Block::OpenFence(label) if !label.is_empty() => self.out.whole_line(&label, Style::DIM),
            Block::OpenFence(_) | Block::CloseFence => {}
            Block::Code(text) => {
                self.out.verbatim(text, Style::CYAN);
                self.line = Line::Code;
            }
            Block::Prose(Prose { first, rest, style, text, .. }) => {
                self.out.begin_line(&first, rest);
                let mut inline = Inline::new(style);
                text.chars().for_each(|c| inline.push(c, &mut |text, style| self.out.prose(text, style)));
                self.line = Line::Prose(inline);
            }
        }
    }

    fn flush_table(&mut self) {
        table::render(&std::mem::take(&mut self.table), &mut self.out);
    }
}

#[cfg(test)]
mod tests;
