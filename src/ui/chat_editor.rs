//! The line editor of `agent chat`.

use std::io;

use reedline::{DefaultPrompt, DefaultPromptSegment, EditCommand, Highlighter, Reedline, Signal, StyledText};

use crate::text::scrub;

pub struct ChatEditor(Reedline);

impl ChatEditor {
    pub fn new(colour: bool) -> Self {
        Self(Reedline::create().use_bracketed_paste(true).with_ansi_colors(colour).with_highlighter(Box::new(Unstyled)))
    }

    /// Reads a line that begins with what was typed ahead. Ctrl-C gives an empty one, and Ctrl-D none.
    pub fn read(&mut self, title: String, typed_ahead: &[u8]) -> io::Result<Option<String>> {
        let typed = scrub(String::from_utf8_lossy(typed_ahead)).replace(char::REPLACEMENT_CHARACTER, "");
        self.0.run_edit_commands(&[EditCommand::InsertString(typed.trim_end_matches('\n').to_owned())]);
        let prompt = DefaultPrompt::new(DefaultPromptSegment::Basic(title), DefaultPromptSegment::Empty);
        Ok(match self.0.read_line(&prompt)? {
            Signal::Success(line) => Some(line),
            Signal::CtrlD => None,
            _ => Some(String::new()),
        })
    }
}

/// Reedline's default highlighter is an example that paints every line.
struct Unstyled;

impl Highlighter for Unstyled {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        StyledText { buffer: vec![(Default::default(), line.to_owned())] }
    }
}
