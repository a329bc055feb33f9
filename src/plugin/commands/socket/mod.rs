//! Commands that talk to an agent's socket.

mod chat;
mod runs;
mod send;

use crate::plugin::command::{Command, ListedCommand};

pub fn commands() -> Vec<ListedCommand> {
    vec![
        send::Send::listed(),
        chat::ChatCommand::listed(),
        runs::Resume::listed(),
        runs::Cancel::listed(),
        runs::WatchCommand::listed(),
    ]
}
