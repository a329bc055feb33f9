//! The standard streams.

use std::io::Write;
use std::ops::BitOr;
use std::time::{Duration, Instant};

use crate::app::sink::Progress;
use crate::text::{one_line, reveal, scrub};

/// The terminal's width, or 80 where it has none.
pub fn columns() -> usize {
    crate::sys::terminal::columns().unwrap_or(80)
}

/// A line on standard error, for what is worth saying but is no failure.
pub fn warn(message: &str) {
    let _ = std::io::stderr().write_all(format!("agent: {}\n", scrub(message)).as_bytes());
}

/// Writes to standard output at once. A terminal that has gone is noticed elsewhere, as the shell ending.
pub fn emit(text: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}

/// A set of text attributes. Colours are the terminal's own, so they suit its theme.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style(u16);

const CODES: [&str; 10] = ["1", "2", "3", "4", "9", "31", "32", "33", "36", "35"];

impl Style {
    pub const PLAIN: Self = Self(0);
    pub const BOLD: Self = Self(1);
    pub const DIM: Self = Self(1 << 1);
    pub const ITALIC: Self = Self(1 << 2);
    pub const UNDERLINE: Self = Self(1 << 3);
    pub const STRIKE: Self = Self(1 << 4);
    pub const RED: Self = Self(1 << 5);
    pub const GREEN: Self = Self(1 << 6);
    pub const YELLOW: Self = Self(1 << 7);
    pub const CYAN: Self = Self(1 << 8);
    pub const MAGENTA: Self = Self(1 << 9);

    /// The sequence that sets exactly this style.
    pub fn sequence(self) -> String {
        let set = CODES.iter().enumerate().filter(|(bit, _)| self.0 & 1 << bit != 0);
        set.fold("\x1b[0".to_owned(), |sequence, (_, code)| sequence + ";" + code) + "m"
    }

    pub fn paint(self, text: &str, colour: bool) -> String {
        if colour && self != Self::PLAIN { format!("{}{text}\x1b[0m", self.sequence()) } else { text.to_owned() }
    }
}

impl BitOr for Style {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

const WIDTH: usize = 20;

/// A bar on one line of standard error, erased when it is dropped.
pub struct ProgressBar {
    began: Instant,
    is_shown: bool,
}

impl ProgressBar {
    pub fn start() -> Self {
        Self { began: Instant::now(), is_shown: false }
    }
}

impl Progress for ProgressBar {
    fn show(&mut self, finished: usize, total: usize, detail: &str) {
        if self.began.elapsed() > Duration::from_millis(150) {
            let filled = (WIDTH * finished / total.max(1)).min(WIDTH);
            let line = format!("{}{} {finished}/{total} {detail}", "█".repeat(filled), "░".repeat(WIDTH - filled));
            let _ = write!(std::io::stderr(), "\r{}\x1b[K", one_line(&line, super::columns().saturating_sub(1)));
            self.is_shown = true;
        }
    }

    fn make_way(&mut self) {
        if std::mem::take(&mut self.is_shown) {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        self.make_way();
    }
}

pub fn coloured_diff(patch: &str, colour: bool) -> String {
    let mut is_in_hunk = false;
    let paint = |line: &str| {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !line.starts_with("diff --git ") && !line.starts_with('#');
        let style = match line.chars().next() {
            _ if !is_in_hunk => Style::BOLD,
            Some('@') => Style::CYAN,
            Some('+') => Style::GREEN,
            Some('-') => Style::RED,
            _ => Style::PLAIN,
        };
        style.paint(&reveal(line), colour) + "\n"
    };
    patch.lines().map(paint).collect()
}
