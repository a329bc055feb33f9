//! Commands that talk to an agent's socket.

mod cancel;
mod chat;
mod resume;
mod send;
mod watch;

use crate::plugin::command::Command;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![
        Box::new(send::Send),
        Box::new(chat::ChatCommand),
        Box::new(resume::Resume),
        Box::new(cancel::Cancel),
        Box::new(watch::WatchCommand),
    ]
}
