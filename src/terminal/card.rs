//! The box that names a failure's cause, and the key that answers it.

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use super::{Keyboard, Style, columns};
use crate::sys::terminal::{self, wait_for_input, waiting_bytes};
use crate::text::{cells, one_line, width};

const WIDEST: usize = 100;
const LINES_PER_TEXT: usize = 3;
/// The longest key that the card knows is five bytes. More than that at once is a paste, or a key for the line editor.
const LONGEST_KEY: usize = 5;
/// Over a slow link, the rest of an arrow key can lag behind its Escape.
const REST_OF_A_KEY: Duration = Duration::from_millis(25);
const KEYS_RETURN: Duration = Duration::from_secs(1);

pub struct Card<'a> {
    pub title: String,
    pub cause: &'a str,
    /// Rows with a label of five letters at most, such as `At`.
    pub facts: Vec<(&'a str, String)>,
    pub fix: Option<&'a str>,
    pub colour: bool,
}

#[derive(Debug, PartialEq)]
pub enum CardKey {
    Analyze,
    TakeFix,
    Recall,
    /// The first character of the next command. The rest of it is still with the terminal.
    Typed(char),
    /// A key that means nothing to the card. The line editor should get it.
    Other(Vec<u8>),
    Escape,
    Skip,
}

impl Card<'_> {
    /// Shows the card and goes on. `footer` says what can be done later.
    pub fn show(&self, footer: &str) {
        emit(&format!("{}{}", fresh_line(), self.lines(footer, columns()).concat()));
    }

    /// Shows the card and waits for one of `keys`. `analyze_key` names a key that also means Tab, such as `Alt-A`.
    pub fn ask(&self, _raw_mode: &Keyboard, keys: &str, analyze_key: Option<&str>) -> CardKey {
        let columns = columns();
        let lines = self.lines(keys, columns);
        // Bracketed paste makes even a pasted Tab longer than any key.
        begin_bracketed_paste();
        emit(&format!("{}{}", fresh_line(), lines.concat()));
        let key = read_key().unwrap_or_default();
        end_bracketed_paste();
        // The keys no longer apply. After a resize, their line may have moved.
        if super::columns() == columns {
            emit(&format!("\x1b[A\r\x1b[K{}", self.edge(['╰', '╯'], "", Style::PLAIN, self.inside(keys, columns))));
        }
        answer_to(&key, analyze_key)
    }

    /// The width between the borders and their padding.
    fn inside(&self, footer: &str, columns: usize) -> usize {
        let facts = self.facts.iter().map(|(label, text)| width(label) + 2 + width(text));
        let texts =
            [width(self.cause), self.fix.map_or(0, |fix| width(fix) + 5), width(&self.title) + 2, width(footer) + 2];
        texts.into_iter().chain(facts).max().unwrap_or(0).min(columns.min(WIDEST).saturating_sub(5)).max(8)
    }

    fn lines(&self, footer: &str, columns: usize) -> Vec<String> {
        let inside = self.inside(footer, columns);
        let side = Style::DIM.paint("│", self.colour);
        let row = |label: &str, text: &str, style: Style| {
            let padding = " ".repeat(inside.saturating_sub(width(label) + width(text)));
            format!("{side} {label}{}{padding} {side}\n", style.paint(text, self.colour))
        };
        let mut lines = vec![self.edge(['╭', '╮'], &self.title, Style::BOLD | Style::RED, inside)];
        lines.extend(wrap(self.cause, inside).iter().map(|text| row("", text, Style::PLAIN)));
        let facts = self.facts.iter().map(|(label, text)| (*label, text.as_str(), Style::PLAIN));
        for (label, text, style) in facts.chain(self.fix.map(|fix| ("Fix", fix, Style::GREEN))) {
            let (label, indent) = (format!("{label}: "), " ".repeat(label.len() + 2));
            for (index, text) in wrap(text, inside - label.len()).iter().enumerate() {
                lines.push(row(if index == 0 { &label } else { &indent }, text, style));
            }
        }
        lines.push(self.edge(['╰', '╯'], footer, Style::CYAN, inside));
        lines
    }

    fn edge(&self, [left, right]: [char; 2], label: &str, style: Style, inside: usize) -> String {
        let label = if label.is_empty() { String::new() } else { format!(" {} ", one_line(label, inside - 2)) };
        let rest = "─".repeat((inside + 1).saturating_sub(width(&label)));
        let dim = |text: String| Style::DIM.paint(&text, self.colour);
        format!("{}{}{}\n", dim(format!("{left}─")), style.paint(&label, self.colour), dim(format!("{rest}{right}")))
    }
}

/// One dim line of its own. The terminal wraps it, so that a fix at its end can be read.
pub fn hint(text: &str, colour: bool) {
    let text = one_line(text, LINES_PER_TEXT * columns().saturating_sub(1));
    emit(&format!("{}{}\n", fresh_line(), Style::DIM.paint(&text, colour)));
}

/// After a keybinding, the line editor paints over all that was written unless the cursor has left its rows.
pub fn move_below_typed_line(after_cursor: &str) {
    let most_rows = |line: &str| 1 + width(line).div_ceil(columns().max(1));
    emit(&"\n".repeat(after_cursor.split('\n').map(most_rows).sum()));
}

pub fn begin_bracketed_paste() {
    emit("\x1b[?2004h");
}

pub fn end_bracketed_paste() {
    emit("\x1b[?2004l");
}

/// Whether keys are waiting. It reads none.
pub fn has_typed_ahead(_raw_mode: &Keyboard) -> bool {
    terminal::open().is_ok_and(|tty| waiting_bytes(&tty) > 0)
}

pub fn take_waiting_keys(_raw_mode: &Keyboard) -> Vec<u8> {
    let Ok(mut tty) = terminal::open() else { return Vec::new() };
    let mut keys = vec![0; waiting_bytes(&tty)];
    tty.read_exact(&mut keys).map_or(Vec::new(), |()| keys)
}

/// Waits for keys that are on their way back. Once the keyboard is released, the terminal would act on some itself.
pub fn await_keys(_raw_mode: &Keyboard, count: usize) {
    let Ok(tty) = terminal::open() else { return };
    let deadline = Instant::now() + KEYS_RETURN;
    while waiting_bytes(&tty) < count && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Moves to a new line only if the output did not end with one: a row of spaces wraps unless it starts at the margin.
fn fresh_line() -> String {
    format!("\x1b[0m{}\r\x1b[K", " ".repeat(columns()))
}

/// A program that crashed may have left the terminal without its carriage returns.
fn emit(text: &str) {
    let text = text.replace('\n', "\r\n");
    let _ = terminal::open().and_then(|mut tty| tty.write_all(text.as_bytes()));
}

fn wrap(text: &str, columns: usize) -> Vec<String> {
    let text = one_line(text, usize::MAX);
    let (mut rest, mut lines) = (text.as_str(), Vec::new());
    while width(rest) > columns && lines.len() + 1 < LINES_PER_TEXT {
        let mut used = 0;
        let overflows = |(_, c): &(usize, char)| {
            used += cells(*c);
            used > columns
        };
        let end = rest.char_indices().find(overflows).map_or(rest.len(), |(at, _)| at);
        let end = rest[..end].rfind(' ').filter(|space| *space > end / 2).unwrap_or(end);
        lines.push(rest[..end].to_owned());
        rest = rest[end..].trim_start();
    }
    lines.push(one_line(rest, columns));
    lines
}

/// Waits for input and takes at most one key of it, so that the line editor gets the rest. A paste gives no key.
fn read_key() -> io::Result<Vec<u8>> {
    let mut tty = terminal::open()?;
    wait_for_input(&tty, None)?;
    if waiting_bytes(&tty) > LONGEST_KEY {
        return Ok(Vec::new());
    }
    let mut key = Vec::new();
    while !is_whole(&key) && (key.is_empty() || wait_for_input(&tty, Some(REST_OF_A_KEY))?) {
        let mut byte = [0];
        tty.read_exact(&mut byte)?;
        key.extend(byte);
    }
    // A terminal that does not bracket a paste still sends it all at once.
    Ok(if key == b"\t" && waiting_bytes(&tty) > 0 { Vec::new() } else { key })
}

fn is_whole(key: &[u8]) -> bool {
    match key {
        [] | [0x1b] | [0x1b, b'[' | b'O'] => false,
        [0x1b, b'[', .., last] => !(b' '..=b'?').contains(last),
        _ => std::str::from_utf8(key).map_or_else(|error| error.error_len().is_some(), |_| true),
    }
}

fn answer_to(key: &[u8], analyze_key: Option<&str>) -> CardKey {
    let typed = std::str::from_utf8(key).ok().and_then(|text| text.chars().next()).filter(|c| !c.is_control());
    let is_analyze_key = name_of(key).zip(analyze_key).is_some_and(|(name, wanted)| name.eq_ignore_ascii_case(wanted));
    match key {
        _ if is_analyze_key => CardKey::Analyze,
        b"\t" => CardKey::Analyze,
        b"\x1b[C" | b"\x1bOC" => CardKey::TakeFix,
        // Ctrl-P is Up to the line editor.
        b"\x1b[A" | b"\x1bOA" | b"\x10" => CardKey::Recall,
        b"\x1b" => CardKey::Escape,
        b"" | b"\r" | b"\n" | b"\x03" => CardKey::Skip,
        _ => typed.map_or_else(|| CardKey::Other(key.to_vec()), CardKey::Typed),
    }
}

/// A key's name, as the `analyze_key` setting has it.
fn name_of(key: &[u8]) -> Option<String> {
    const FUNCTION_KEYS: [&[u8]; 12] =
        [b"11", b"12", b"13", b"14", b"15", b"17", b"18", b"19", b"20", b"21", b"23", b"24"];
    Some(match key {
        [0x1b, b'O', key @ b'P'..=b'S'] => format!("f{}", key - b'O'),
        [0x1b, b'[', number @ .., b'~'] => format!("f{}", FUNCTION_KEYS.iter().position(|known| *known == number)? + 1),
        [0x1b, letter @ 1..=26] => format!("ctrl-alt-{}", char::from(letter + b'`')),
        [0x1b, letter] => format!("alt-{}", char::from(*letter)),
        [letter @ 1..=26] => format!("ctrl-{}", char::from(letter + b'`')),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card<'a>(cause: &'a str, fix: Option<&'a str>) -> Card<'a> {
        Card { title: "command not found".into(), facts: Vec::new(), cause, fix, colour: false }
    }

    #[test]
    fn a_card_is_no_wider_than_its_text() {
        let expected = "╭─ command not found ─────╮\n\
                        │ Command `gti` not found │\n\
                        │ Fix: git status         │\n\
                        ╰─ Esc skip ──────────────╯\n";
        assert_eq!(card("Command `gti` not found", Some("git status")).lines("Esc skip", 80).concat(), expected);
    }

    #[test]
    fn any_text_stays_inside_the_box_at_any_width() {
        let cause =
            "エラー: \x1b]0;title\x07ファイルが見つかりません\tin a/very/long/path/with/no/space/in/it ".repeat(9);
        for columns in [0, 1, 13, 14, 20, 41, 80, 300] {
            let lines = card(&cause, Some(&cause)).lines("Tab analyze · Right take fix · Esc skip", columns);
            let widths: Vec<_> = lines.iter().map(|line| width(line.trim_end())).collect();
            assert!(widths.iter().all(|width| *width == widths[0] && *width < columns.max(13)), "{lines:#?}");
            assert!(lines.len() <= 8 && !lines.concat().contains('\x1b'));
        }
    }

    #[test]
    fn keys_have_their_meanings() {
        let answer = |key: &str| answer_to(key.as_bytes(), Some("Alt-A"));
        assert_eq!([answer("\t"), answer("\x1ba")], [CardKey::Analyze, CardKey::Analyze]);
        assert_eq!([answer("\x1bOC"), answer("\x1b[A")], [CardKey::TakeFix, CardKey::Recall]);
        assert_eq!([answer("é"), answer(" ")], [CardKey::Typed('é'), CardKey::Typed(' ')]);
        assert!(["", "\n", "\x03"].map(answer).iter().all(|key| *key == CardKey::Skip));
        for key in ["\x12", "\x0c", "\x1bb", "\x1b[B", "\x1b[15~"] {
            assert_eq!(answer(key), CardKey::Other(key.into()));
        }
    }

    #[test]
    fn any_function_key_can_be_the_analyze_key() {
        for (key, name) in [("\x1bOQ", "F2"), ("\x1b[15~", "F5"), ("\x1b[17~", "F6"), ("\x1b[24~", "F12")] {
            assert_eq!(answer_to(key.as_bytes(), Some(name)), CardKey::Analyze);
        }
    }
}
