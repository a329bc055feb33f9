//! Commands about what runs did to a project's files.

mod list;
mod rows;
mod undo;

use crate::abi::Name;
use crate::app::changes::{self, ChangesRequest};
use crate::app::{Given, Result};
use crate::plugin::command::{Command, ListedCommand};
use crate::plugin::display;
use crate::plugin::shell::Shell;
use crate::terminal::{Tty, coloured_diff, emit};

/// For `/diff`, `/undo` and `/redo`, which keep to the chat's session.
pub fn print_for_chat(shell: &Shell, command: &str, agent: &Name, session: &Name) -> Result<()> {
    let request = ChangesRequest {
        agent: Some(Given::unplaced(agent.clone())),
        session: Some(session.clone()),
        ..ChangesRequest::default()
    };
    let files = match command {
        "undo" => changes::undo(shell, &request, false)?,
        "redo" => changes::redo(shell, &request)?,
        _ => {
            let patch = changes::diff(shell, &request)?;
            emit(&if patch.is_empty() {
                "This session has changed no file.\n".to_owned()
            } else {
                coloured_diff(&String::from_utf8_lossy(&patch), shell.colour())
            });
            return Ok(());
        }
    };
    display::print(
        shell,
        display::tagged(shell, &rows::rewritten_view(), rows::rewritten_rows(shell, files, "restored")),
    )
}

pub fn commands() -> Vec<ListedCommand> {
    vec![
        list::Changes::listed(),
        list::Diff::listed(),
        undo::Undo::listed(),
        undo::Redo::listed(),
        undo::Apply::listed(),
    ]
}
