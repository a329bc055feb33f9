use std::time::{Duration, Instant};

use super::markdown::Markdown;
use super::output::{Style, columns, emit};
use crate::text::one_line;

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// A quick reply shows no spinner at all.
const SPINNER_DELAY: Duration = Duration::from_millis(120);
const LINE_UP: &str = "\x1b[A";
const CLEAR_LINE: &str = "\r\x1b[K";

/// A reply on standard output as it arrives: Markdown, tool calls, and a spinner in the pauses.
/// Dropping it ends the line and leaves no style set.
pub struct Live {
    markdown: Markdown,
    colour: bool,
    /// The spinner's line, while it is on the screen.
    spinner: Option<String>,
    started: Instant,
    last_output: Instant,
}

impl Live {
    pub fn new(colour: bool) -> Self {
        let now = Instant::now();
        Self { markdown: Markdown::new(columns(), colour), colour, spinner: None, started: now, last_output: now }
    }

    pub fn text(&mut self, text: &str) {
        self.markdown.set_columns(columns());
        let output = self.markdown.push(text);
        self.write(&output);
    }

    /// A line of its own, which is already safe and painted.
    pub fn line(&mut self, line: &str) {
        self.end_line();
        self.write(&format!("{line}\n"));
    }

    /// Writes over the last line, which must have come from [`Self::line`] and fit the terminal.
    pub fn replace_line(&mut self, line: &str) {
        self.write(&format!("{LINE_UP}{CLEAR_LINE}{line}\n"));
    }

    /// Leaves the cursor at the start of an empty line.
    pub fn end_line(&mut self) {
        let output = self.markdown.finish();
        self.write(&output);
        self.hide_spinner();
    }

    /// Call this while waiting. Text is never redrawn, so there is no spinner in the middle of a line.
    pub fn spin(&mut self, activity: &str) {
        if self.last_output.elapsed() < SPINNER_DELAY || !self.markdown.is_at_line_start() {
            return;
        }
        let elapsed = self.started.elapsed();
        let glyph = SPINNER[(elapsed.as_millis() / 80) as usize % SPINNER.len()];
        let line = one_line(&format!("{glyph} {activity} {}s", elapsed.as_secs()), columns().saturating_sub(1));
        if self.spinner.as_ref() != Some(&line) {
            emit(&format!("\r{}\x1b[K", Style::DIM.paint(&line, self.colour)));
            self.spinner = Some(line);
        }
    }

    fn hide_spinner(&mut self) {
        if self.spinner.take().is_some() {
            emit(CLEAR_LINE);
        }
    }

    fn write(&mut self, output: &str) {
        if !output.is_empty() {
            self.hide_spinner();
            emit(output);
            self.last_output = Instant::now();
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.end_line();
    }
}
