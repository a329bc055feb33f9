use std::time::{Duration, Instant};

use super::markdown::Markdown;
use super::output::{Style, columns, emit};
use crate::text::{one_line, scrub, width};

const SPINNER: [char; 10] = ['⠋', '⠙', '⠹', '⠸', '⠼', '⠴', '⠦', '⠧', '⠇', '⠏'];
/// A quick reply shows no spinner at all.
const SPINNER_DELAY: Duration = Duration::from_millis(120);
const LINE_UP: &str = "\x1b[A";
const CLEAR_LINE: &str = "\r\x1b[K";
/// Moves down a row and keeps the column, scrolling if it must.
const ROW_DOWN: &str = "\x0b";
const SAVE_CURSOR: &str = "\x1b7";
const RESTORE_CURSOR: &str = "\x1b8";

/// A reply on standard output as it arrives: Markdown, tool calls, and below them a spinner and a line of keys.
/// Dropping it ends the line and leaves no style set.
pub struct Live {
    markdown: Markdown,
    colour: bool,
    footer: Option<String>,
    /// What is on the screen below the text.
    below: Vec<String>,
    /// The text's last line so far.
    last_line: String,
    started: Instant,
    last_output: Instant,
}

impl Live {
    pub fn new(colour: bool) -> Self {
        let (now, markdown) = (Instant::now(), Markdown::new(columns(), colour));
        Self {
            markdown,
            colour,
            footer: None,
            below: Vec::new(),
            last_line: String::new(),
            started: now,
            last_output: now,
        }
    }

    pub fn text(&mut self, text: &str) {
        self.markdown.set_columns(columns());
        let output = self.markdown.push(text);
        self.write(&output);
    }

    /// A line of its own, which is already safe and painted.
    pub fn line(&mut self, line: &str) {
        let output = self.markdown.finish();
        self.write(&format!("{output}{line}\n"));
    }

    /// Takes back the last line, which must have come from [`Self::line`] and fit the terminal.
    pub fn replace_line(&mut self, line: Option<&str>) {
        self.write(&format!("{LINE_UP}{CLEAR_LINE}{}", line.map(|line| format!("{line}\n")).unwrap_or_default()));
    }

    /// Leaves the cursor at the start of an empty line, with nothing below it.
    pub fn end_line(&mut self) {
        self.footer = None;
        let output = self.markdown.finish();
        self.redraw(&output, None);
    }

    /// Call this while waiting. Text is never redrawn, so there is no spinner in the middle of a line.
    pub fn spin(&mut self, activity: &str, footer: Option<String>) {
        let elapsed = self.started.elapsed();
        self.footer = footer.filter(|_| elapsed >= SPINNER_DELAY);
        let glyph = SPINNER[(elapsed.as_millis() / 80) as usize % SPINNER.len()];
        let spinner = (self.last_output.elapsed() >= SPINNER_DELAY && self.markdown.is_at_line_start()).then(|| {
            let line = one_line(&format!("{glyph} {activity} {}s", elapsed.as_secs()), columns().saturating_sub(1));
            Style::DIM.paint(&line, self.colour)
        });
        self.redraw("", spinner);
    }

    fn write(&mut self, output: &str) {
        if !output.is_empty() {
            self.redraw(output, None);
            self.last_output = Instant::now();
        }
    }

    /// One write takes away what is below the text, adds to the text, and puts that back.
    fn redraw(&mut self, output: &str, spinner: Option<String>) {
        match output.rfind(['\n', '\r']) {
            Some(end) => output[end + 1..].clone_into(&mut self.last_line),
            None => self.last_line.push_str(output),
        }
        // Moving the cursor from the last column would cost the character there.
        let is_at_margin =
            || Some(width(&scrub(&self.last_line))).is_some_and(|used| used > 0 && used % columns() == 0);
        let below = match self.footer.clone().filter(|_| !is_at_margin()) {
            Some(footer) => vec![spinner.unwrap_or_default(), footer],
            None => Vec::from_iter(spinner),
        };
        if output.is_empty() && below == self.below {
            return;
        }
        let erase = match self.below.len() {
            0 => String::new(),
            1 => CLEAR_LINE.to_owned(),
            _ => format!("{RESTORE_CURSOR}\x1b[J"),
        };
        let draw = match &below[..] {
            [spinner, footer] => format!(
                "{ROW_DOWN}{LINE_UP}{SAVE_CURSOR}{}{spinner}\n\r{footer}",
                if self.colour { "\x1b[0m" } else { "" }
            ),
            lines => lines.concat(),
        };
        emit(&format!("{erase}{output}{draw}"));
        self.below = below;
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.end_line();
    }
}
