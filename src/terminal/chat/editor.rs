//! The line editor of `agent chat`.

use std::io;

use reedline::{
    ColumnarMenu, Completer, CompletionResult, DefaultPrompt, DefaultPromptSegment, EditCommand, Emacs, Highlighter,
    KeyCode, KeyModifiers, MenuBuilder, Reedline, ReedlineEvent, ReedlineMenu, Signal, Span, StyledText, Suggestion,
    default_emacs_keybindings,
};

use crate::text::scrub;

const MENU: &str = "completions";

pub struct ChatEditor(Reedline);

impl ChatEditor {
    /// `complete` gives the whole lines that what was typed may become.
    pub fn new(colour: bool, complete: impl Fn(&str) -> Vec<String> + Send + 'static) -> Self {
        let mut keys = default_emacs_keybindings();
        let open_or_move =
            ReedlineEvent::UntilFound(vec![ReedlineEvent::Menu(MENU.to_owned()), ReedlineEvent::MenuNext]);
        keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, open_or_move);
        let editor = Reedline::create()
            .use_bracketed_paste(true)
            .with_ansi_colors(colour)
            .with_highlighter(Box::new(Unstyled))
            .with_edit_mode(Box::new(Emacs::new(keys)))
            .with_completer(Box::new(LineCompleter(complete)))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(ColumnarMenu::default().with_name(MENU))))
            .with_quick_completions(true)
            .with_partial_completions(true);
        Self(editor)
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

struct LineCompleter<F>(F);

impl<F: Fn(&str) -> Vec<String> + Send> Completer for LineCompleter<F> {
    fn complete(&mut self, line: &str, cursor: usize) -> CompletionResult {
        let suggest = |line: String| Suggestion {
            value: scrub(line).into_owned(),
            span: Span::new(0, cursor),
            ..Suggestion::default()
        };
        CompletionResult::fresh(self.0(line.get(..cursor).unwrap_or(line)).into_iter().map(suggest).collect::<Vec<_>>())
    }
}

/// Reedline's default highlighter is an example that paints every line.
struct Unstyled;

impl Highlighter for Unstyled {
    fn highlight(&self, line: &str, _cursor: usize) -> StyledText {
        StyledText { buffer: vec![(Default::default(), line.to_owned())] }
    }
}
