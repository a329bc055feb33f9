use super::error::Result;

/// The interactive side of a [`super::Caller`]: its command line, and what it keeps from one prompt to the next.
pub trait Repl {
    /// A text that this shell keeps for us, because the plugin stops when idle.
    fn recall(&self, field: &str) -> Option<String>;

    fn remember(&self, field: &str, text: &str) -> Result<()>;

    /// Puts text on the next command line. It does not run it.
    fn place_on_line(&self, text: &str) -> Result<()>;

    /// Until the next command, Right on an empty line inserts `fix`, and Tab inserts `follow_up` with the cursor
    /// before its last character. It needs the hook.
    fn offer_on_line(&self, fix: Option<&str>, follow_up: Option<&str>) -> Result<()>;

    /// Runs a line that the user typed and entered while we held the keyboard. It is for nothing else.
    fn enter_typed_line(&self, text: &str) -> Result<()>;

    /// Takes the first of the keys that the line editor has read but not yet used, and gives what a terminal
    /// sends for it. The keyboard must not be held.
    fn take_key_from_editor(&self) -> Option<String>;

    /// Whether a keybinding runs this line.
    fn has_binding_for(&self, line: &str) -> bool;

    /// Whether our hook runs before each prompt.
    fn is_hooked(&self) -> bool;
}
