//! The commands about failures.

mod analyze;
mod classify;
mod failures;
mod fix;
mod hook;

use crate::plugin::command::{Command, ListedCommand};

pub fn commands() -> Vec<ListedCommand> {
    vec![
        analyze::Analyze::listed(),
        fix::Fix::listed(),
        hook::SetMode::listed(),
        hook::Hook::listed(),
        classify::Classify::listed(),
        failures::Failures::listed(),
    ]
}
