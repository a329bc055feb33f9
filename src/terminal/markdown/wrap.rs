//! Word wrap by terminal cells, without ever going back.

use crate::terminal::output::Style;
use crate::text::{cells, width};

/// With this much room left, a word is shown as it arrives. Nearer the margin it is held until it
/// is known to fit. A longer word, such as a URL, is left whole for the terminal to wrap.
const AMPLE_ROOM: usize = 24;

pub struct WordWrapper {
    output: String,
    columns: usize,
    colour: bool,
    style: Style,
    column: usize,
    continuation: String,
    /// The row holds more than its prefix.
    has_text: bool,
    has_begun: bool,
    owes_blank_line: bool,
    owed_spaces: Vec<Style>,
    held_word: Vec<(char, Style)>,
    is_in_shown_word: bool,
}

impl WordWrapper {
    pub fn new(columns: usize, colour: bool) -> Self {
        Self {
            output: String::new(),
            columns: columns.max(1),
            colour,
            style: Style::PLAIN,
            column: 0,
            continuation: String::new(),
            has_text: false,
            has_begun: false,
            owes_blank_line: false,
            owed_spaces: Vec::new(),
            held_word: Vec::new(),
            is_in_shown_word: false,
        }
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    pub fn set_columns(&mut self, columns: usize) {
        self.columns = columns.max(1);
    }

    pub fn is_at_line_start(&self) -> bool {
        self.column == 0 && !self.has_text
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.output)
    }

    /// Blank lines are merged, and dropped at either end.
    pub fn blank_line(&mut self) {
        self.owes_blank_line = self.has_begun;
    }

    pub fn begin_line(&mut self, prefix: &str, continuation: String) {
        self.verbatim(prefix, if prefix.trim().is_empty() { Style::PLAIN } else { Style::DIM });
        self.has_text = false;
        self.continuation = if width(&continuation) * 2 > self.columns { String::new() } else { continuation };
    }

    pub fn end_line(&mut self) {
        self.end_word();
        self.owed_spaces.clear();
        self.new_row();
    }

    pub fn whole_line(&mut self, text: &str, style: Style) {
        self.verbatim(text, style);
        self.end_line();
    }

    /// Text that is never wrapped, so that it can be copied.
    pub fn verbatim(&mut self, text: &str, style: Style) {
        if std::mem::take(&mut self.owes_blank_line) {
            self.output.push('\n');
        }
        self.has_begun = true;
        text.chars().for_each(|c| self.put(c, style));
    }

    pub fn prose(&mut self, text: &str, style: Style) {
        for c in text.chars() {
            if c == ' ' || c == '\t' {
                self.end_word();
                if self.has_text {
                    self.owed_spaces.push(style);
                }
                continue;
            }
            // A row may break before any wide character, as CJK has no spaces.
            if cells(c) == 2 {
                self.end_word();
            }
            self.word_char(c, style);
            if cells(c) == 2 {
                self.end_word();
            }
        }
    }

    fn word_char(&mut self, c: char, style: Style) {
        let attaches = cells(c) == 0 || c == '\u{fe0f}';
        if self.is_in_shown_word || attaches && self.held_word.is_empty() && self.owed_spaces.is_empty() {
            return self.put(c, style);
        }
        self.held_word.push((c, style));
        let room = self.columns.saturating_sub(self.column + self.owed_spaces.len());
        let overflows = self.held_word.iter().map(|(c, _)| cells(*c)).sum::<usize>() > room;
        if overflows && self.has_text {
            self.owed_spaces.clear();
            self.new_row();
            let continuation = self.continuation.clone();
            self.begin_line(&continuation, continuation.clone());
        }
        if room >= AMPLE_ROOM || !self.has_text || self.held_word.len() > AMPLE_ROOM {
            self.end_word();
            self.is_in_shown_word = true;
        }
    }

    fn end_word(&mut self) {
        self.is_in_shown_word = false;
        if !self.held_word.is_empty() {
            let spaces = std::mem::take(&mut self.owed_spaces).into_iter().map(|style| (' ', style));
            spaces.chain(std::mem::take(&mut self.held_word)).for_each(|(c, style)| self.put(c, style));
        }
    }

    fn new_row(&mut self) {
        self.set_style(Style::PLAIN);
        self.output.push('\n');
        (self.column, self.has_text) = (0, false);
    }

    fn put(&mut self, c: char, style: Style) {
        self.set_style(style);
        self.output.push(c);
        self.has_text = true;
        self.column = if self.column + cells(c) > self.columns { cells(c) } else { self.column + cells(c) };
    }

    fn set_style(&mut self, style: Style) {
        if self.colour && std::mem::replace(&mut self.style, style) != style {
            self.output.push_str(&style.sequence());
        }
    }
}
