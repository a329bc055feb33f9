//! The commands about failures.

mod analyze;
mod classify;
mod failures;
mod fix;
mod fixes;
mod hook;
mod mode;
mod row;

use crate::plugin::command::Command;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![
        Box::new(analyze::Analyze),
        Box::new(fix::Fix),
        Box::new(mode::SetMode),
        Box::new(hook::Hook),
        Box::new(classify::Classify),
        Box::new(failures::Failures),
    ]
}
