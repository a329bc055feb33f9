//! What the rules may ask about the user's shell.

/// What the rules need to know about the user's shell. Nothing is asked for until a rule needs it.
pub trait Facts {
    /// The names of the files in the folders on PATH.
    fn names_on_path(&self) -> &[String];
    /// Whether Nushell has a command or an alias of this name, or PATH a program.
    fn is_command(&self, name: &str) -> bool;
    /// A path as typed: relative to the shell's directory, or starting with `~`.
    fn file_kind(&self, path: &str) -> FileKind;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    Executable,
    /// A file that starts like a script or a binary, and has no execute bit.
    Program,
    Data,
    /// Not a file, or not there.
    Other,
}
