//! How results look on a real terminal, however the command was reached.

mod aliases;
mod help;
mod screens;
mod tables;

use crate::support::{MODULE, Sandbox, Terminal};

/// A shell that parses `config` before it loads the module, as an installed one does.
fn shell_with(sandbox: &Sandbox, config: &str) -> Terminal {
    let mut command = sandbox.nu_command();
    command.args(["-e", &format!("{}\n{config}\nuse '{MODULE}' *", Terminal::PLAIN_PROMPT)]);
    let terminal = Terminal::spawn(command, 60, 80);
    terminal.wait_for_prompt();
    terminal
}
