//! Commands that manage the local host and its child tasks.

mod add;
mod inbox;
mod manage;
mod spawn;
mod wait;

use crate::plugin::command::{Command, ListedCommand};

pub use spawn::{cancel_children, child_address};
pub use wait::wait_rows;

pub fn commands() -> Vec<ListedCommand> {
    vec![
        add::Add::listed(),
        manage::Rm::listed(),
        manage::StopAgents::listed(),
        spawn::Spawn::listed(),
        wait::Wait::listed(),
        inbox::Inbox::listed(),
        inbox::Answer::listed(),
        spawn::Retry::listed(),
        manage::Options::listed(),
    ]
}
