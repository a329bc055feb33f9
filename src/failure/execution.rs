use super::command_line::Alias;

/// A command line that has finished.
#[derive(Debug, Clone, Copy, Default)]
pub struct Execution<'a> {
    /// As typed, secrets included.
    pub command: &'a str,
    /// Signal N is -N, or 128 + N from another shell.
    pub exit_code: i64,
    /// What the terminal received, or plain text. Empty if nothing was captured.
    pub output: &'a [u8],
    /// The name that Nushell's `command_not_found` hook was given, if it fired.
    pub not_found: Option<&'a str>,
    /// An agent ran the command, not the user.
    pub by_agent: bool,
    /// The shell's variables. The value of one with a name like `API_TOKEN` is redacted wherever it appears.
    pub environment: &'a [(String, String)],
    pub aliases: &'a [Alias],
}
