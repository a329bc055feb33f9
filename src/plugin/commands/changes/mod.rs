//! Commands about what runs did to a project's files.

mod list;
mod rows;
mod undo;

use crate::plugin::command::{Command, ListedCommand};

pub fn commands() -> Vec<ListedCommand> {
    vec![
        list::Changes::listed(),
        list::Diff::listed(),
        undo::Undo::listed(),
        undo::Redo::listed(),
        undo::Apply::listed(),
    ]
}
