//! Commands that manage the local host and its child tasks.

mod add;
mod child_rows;
mod options;
mod retry;
mod rm;
mod spawn;
mod stop;
mod wait;

pub use child_rows::{cancel_children, child_address};

use crate::plugin::command::Command;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![
        Box::new(add::Add),
        Box::new(rm::Rm),
        Box::new(stop::StopAgents),
        Box::new(spawn::Spawn),
        Box::new(wait::Wait),
        Box::new(retry::Retry),
        Box::new(options::Options),
    ]
}
