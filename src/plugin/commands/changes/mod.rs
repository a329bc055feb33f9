//! Commands about what runs did to a project's files.

mod apply;
mod diff;
mod list;
mod rows;
mod undo;

use crate::plugin::command::Command;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![
        Box::new(list::Changes),
        Box::new(diff::Diff),
        Box::new(undo::Undo),
        Box::new(undo::Redo),
        Box::new(apply::Apply),
    ]
}
