//! Terminal bytes to the text that the screen showed.
//!
//! The screen has no right edge, so that a long line, and any secret in it, stays in one piece.

use std::collections::VecDeque;

use vte::{Params, Parser, Perform};

/// Rows further up than this have scrolled out of the cursor's reach.
const LIVE_ROWS: usize = 200;
/// A cursor movement stops here, so that a few bytes cannot ask for a huge row.
const MAX_JUMP_COLUMN: usize = 250;

/// The text without colours, overwritten progress bars or what a full-screen program drew.
pub fn render(bytes: &[u8]) -> String {
    let mut screen = Screen { rows: VecDeque::from([Vec::new()]), ..Screen::default() };
    Parser::new().advance(&mut screen, bytes);
    while !screen.rows.is_empty() {
        screen.scroll();
    }
    screen.scrolled.trim_end().trim_start_matches('\n').to_owned()
}

/// The text without the characters that [`is_hidden`] names, apart from newline and tab.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| matches!(c, '\n' | '\t') || !is_hidden(c)).collect()
}

/// Control characters, and the invisible ones that make text read differently from how it runs.
pub fn is_hidden(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

#[derive(Default)]
struct Screen {
    scrolled: String,
    /// Always holds the cursor's row.
    rows: VecDeque<Vec<char>>,
    row: usize,
    column: usize,
    saved: (usize, usize),
    on_alternate_screen: bool,
}

impl Screen {
    fn scroll(&mut self) {
        if let Some(row) = self.rows.pop_front() {
            let length = row.iter().rposition(|c| !matches!(c, ' ' | '\t')).map_or(0, |last| last + 1);
            self.scrolled.extend(&row[..length]);
            self.scrolled.push('\n');
        }
        self.row = self.row.saturating_sub(1);
        self.saved.0 = self.saved.0.saturating_sub(1);
    }

    fn new_line(&mut self) {
        self.row += 1;
        self.column = 0;
        if self.row == self.rows.len() {
            self.rows.push_back(Vec::new());
        }
        if self.rows.len() > LIVE_ROWS {
            self.scroll();
        }
    }

    fn move_to(&mut self, row: usize, column: usize) {
        self.row = row.min(self.rows.len() - 1);
        self.column = column.min(self.rows[self.row].len().max(MAX_JUMP_COLUMN));
    }

    fn erase_in_row(&mut self, part: usize) {
        let row = &mut self.rows[self.row];
        match part {
            0 => row.truncate(self.column),
            1 => row.iter_mut().take((self.column + 1).min(MAX_JUMP_COLUMN)).for_each(|cell| *cell = ' '),
            _ => row.clear(),
        }
    }

    /// Stands in for an absolute position, which means nothing without the terminal's size.
    fn start_fresh_row(&mut self) {
        self.move_to(usize::MAX, 0);
        if !self.rows[self.row].is_empty() {
            self.new_line();
        }
    }
}

impl Perform for Screen {
    fn print(&mut self, c: char) {
        if self.on_alternate_screen || (c != '\t' && is_hidden(c)) {
            return;
        }
        let row = &mut self.rows[self.row];
        if let Some(cell) = row.get_mut(self.column) {
            *cell = c;
        } else {
            row.resize(self.column, ' ');
            row.push(c);
        }
        self.column += 1;
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            _ if self.on_alternate_screen => {}
            b'\n' | 0x0b | 0x0c => self.new_line(),
            b'\r' => self.column = 0,
            b'\t' => self.print('\t'),
            0x08 => self.column = self.column.saturating_sub(1),
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], _ignore: bool, action: char) {
        if intermediates == b"?"
            && matches!(action, 'h' | 'l')
            && params.iter().any(|p| matches!(p, [47 | 1047 | 1049]))
        {
            self.on_alternate_screen = action == 'h';
        }
        if self.on_alternate_screen || !intermediates.is_empty() {
            return;
        }
        let first = params.iter().flatten().next().map_or(0, |&n| usize::from(n));
        let count = first.max(1);
        match action {
            'A' => self.move_to(self.row.saturating_sub(count), self.column),
            'B' => self.move_to(self.row + count, self.column),
            'C' => self.move_to(self.row, self.column + count),
            'D' => self.move_to(self.row, self.column.saturating_sub(count)),
            'E' => self.move_to(self.row + count, 0),
            'F' => self.move_to(self.row.saturating_sub(count), 0),
            'G' => self.move_to(self.row, count - 1),
            'H' | 'f' => self.start_fresh_row(),
            'J' if first == 0 => {
                self.erase_in_row(0);
                self.rows.truncate(self.row + 1);
            }
            'J' => self.start_fresh_row(),
            'K' => self.erase_in_row(first),
            's' => self.saved = (self.row, self.column),
            'u' => self.move_to(self.saved.0, self.saved.1),
            _ => {}
        }
    }

    fn esc_dispatch(&mut self, intermediates: &[u8], _ignore: bool, byte: u8) {
        match byte {
            _ if self.on_alternate_screen || !intermediates.is_empty() => {}
            b'7' => self.saved = (self.row, self.column),
            b'8' => self.move_to(self.saved.0, self.saved.1),
            b'M' => self.move_to(self.row.saturating_sub(1), self.column),
            b'c' => self.start_fresh_row(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::render;

    #[test]
    fn shows_what_the_screen_showed() {
        for (bytes, text) in [
            ("\x1b[1;31merror\x1b(B\x1b[m: no\r\n", "error: no"),
            ("10%\r50%\r100%\r\ndone\n", "100%\ndone"),
            ("Building [==>  ]\r\x1b[Kerror\r\n", "error"),
            ("a 1\r\nb 1\r\n\x1b[2A\x1b[2Ka 2\r\n\x1b[2Kb 2\r\n", "a 2\nb 2"),
            ("\x1b]8;;file:///a\x1b\\a.txt\x1b]8;;\x1b\\", "a.txt"),
            ("before\r\n\x1b[?1049h\x1b[Hprivate\r\n\x1b[?1049lafter", "before\nafter"),
            ("old\x1b[2J\x1b[Hnew", "old\nnew"),
            ("a\u{202e}b\x07\tc|\x08/", "ab\tc/"),
        ] {
            assert_eq!(render(bytes.as_bytes()), text);
        }
    }

    #[test]
    fn invalid_utf8_is_replaced() {
        assert_eq!(render(b"caf\xe9 ok"), "caf\u{fffd} ok");
    }
}
