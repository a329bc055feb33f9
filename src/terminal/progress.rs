use std::io::Write;
use std::time::{Duration, Instant};

use crate::app::sink::Progress;
use crate::text::one_line;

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
}

impl Drop for ProgressBar {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(std::io::stderr(), "\r\x1b[K");
        }
    }
}
