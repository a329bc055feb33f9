//! The commands, a file for each job.

mod ask;
mod changes;
mod doctor;
mod failure;
mod help;
mod host;
mod internal;
mod rows;
mod socket;
mod tables;
mod turn;

use super::command::{Command, ListedCommand};

pub use turn::input::to_nuon;
pub use turn::lending::cells;

pub fn all() -> Vec<ListedCommand> {
    let mut commands: Vec<ListedCommand> = vec![
        help::Help::listed(),
        doctor::Doctor::listed(),
        ask::Ask::listed(),
        rows::Insert::listed(),
        rows::Where::listed(),
        rows::Reduce::listed(),
        internal::CheckLines::listed(),
        internal::Display::listed(),
        internal::Complete::listed(),
    ];
    commands.extend(tables::commands());
    commands.extend(socket::commands());
    commands.extend(host::commands());
    commands.extend(failure::commands());
    commands.extend(changes::commands());
    commands
}
