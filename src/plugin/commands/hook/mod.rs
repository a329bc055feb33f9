//! Failure analysis in the shell: what the hook calls, and `agent analyze`, `fix` and `mode`.

mod after_command;
mod analysis;
mod analyze;
mod checks;
mod command_line;
mod fix;
mod mode;
mod output;
mod present;
mod state;

pub use checks::checks;

use crate::plugin::command::Command;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![Box::new(analyze::Analyze), Box::new(fix::Fix), Box::new(mode::SetMode), Box::new(after_command::Hook)]
}
