//! What the rules may ask about the user's shell.

use std::path::PathBuf;

/// Nothing is asked for until a rule needs it, and no answer runs a program.
pub trait Facts {
    /// Whether Nushell would accept this line.
    fn parses(&self, code: &str) -> bool;

    /// Whether Nushell has a command or an alias of this name.
    fn declares(&self, name: &str) -> bool;

    /// The help page of one of Nushell's commands.
    fn help(&self, command: &str) -> String;

    /// The environment variables that are strings.
    fn variables(&self) -> &[(String, String)];

    /// The names of the files in the folders on PATH.
    fn names_on_path(&self) -> &[String];

    /// Where PATH has a program of this name.
    fn program(&self, name: &str) -> Option<PathBuf>;

    /// Resolves a path as typed: relative to the shell's directory, or starting with `~`.
    fn absolute(&self, path: &str) -> Option<PathBuf>;
}
