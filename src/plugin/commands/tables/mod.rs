//! Commands that read what agents have stored. None needs a running agent.

mod calls;
mod chat;
pub mod child_columns;
mod children;
mod entries;
pub mod events;
mod latest;
mod list;
mod messages;
mod pack;
pub mod runs;
mod session_rows;
mod sessions;
mod show;
mod status;
mod tools;

pub use chat::TableKind;

use crate::plugin::command::Command;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![
        Box::new(list::List),
        Box::new(status::Status),
        Box::new(sessions::Sessions),
        Box::new(messages::Messages),
        Box::new(messages::History),
        Box::new(events::Events),
        Box::new(latest::Latest),
        Box::new(pack::Pack),
        Box::new(tools::Tools),
        Box::new(children::Children),
        Box::new(runs::Runs),
        Box::new(calls::Calls),
        Box::new(show::Show),
    ]
}
