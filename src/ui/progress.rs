use std::io::{IsTerminal, Write};
use std::time::Duration;

use crate::text::one_line;

const WIDTH: usize = 30;

/// A bar on one line of standard error, erased when it is dropped.
pub struct ProgressBar {
    total: usize,
    noun: &'static str,
    is_wanted: bool,
    is_shown: bool,
}

impl ProgressBar {
    pub fn new(total: usize, noun: &'static str, has_terminal: bool) -> Self {
        Self { total, noun, is_wanted: has_terminal && std::io::stderr().is_terminal(), is_shown: false }
    }

    pub fn show(&mut self, finished: usize, elapsed: Duration) {
        if self.is_wanted && elapsed > Duration::from_millis(150) {
            let filled = WIDTH * finished / self.total;
            let bar = "█".repeat(filled) + &"░".repeat(WIDTH - filled);
            let line = format!("{bar} {finished}/{} {}, {}s", self.total, self.noun, elapsed.as_secs());
            let room = crate::ui::columns().saturating_sub(1);
            let _ = write!(std::io::stderr(), "\r{}\x1b[K", one_line(&line, room));
            self.is_shown = true;
        }
    }
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}
