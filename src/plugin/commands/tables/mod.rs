//! Commands that read what agents have stored. None needs a running agent.

mod agents;
mod chat;
pub mod children;
pub mod entries;
mod messages;
pub mod runs;
mod sessions;
mod texts;
mod usage;

pub use chat::TableKind;

use crate::plugin::command::{Command, ListedCommand};

pub fn commands() -> Vec<ListedCommand> {
    vec![
        agents::List::listed(),
        agents::Status::listed(),
        sessions::Sessions::listed(),
        messages::Messages::listed(),
        messages::History::listed(),
        entries::Events::listed(),
        texts::Latest::listed(),
        texts::Pack::listed(),
        agents::Tools::listed(),
        children::Children::listed(),
        runs::Runs::listed(),
        runs::Calls::listed(),
        usage::Usage::listed(),
        texts::Show::listed(),
    ]
}
