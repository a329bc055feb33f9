//! One file for each command.

mod ask;
mod changes;
mod check_lines;
mod complete;
mod display;
mod doctor;
mod failure;
mod help;
mod host;
mod socket;
mod tables;
mod turn;

use super::command::Command;

pub fn all() -> Vec<Box<dyn Command>> {
    let mut commands: Vec<Box<dyn Command>> = vec![
        Box::new(help::Help),
        Box::new(doctor::Doctor),
        Box::new(ask::Ask),
        Box::new(check_lines::CheckLines),
        Box::new(display::Display),
        Box::new(complete::Complete),
    ];
    commands.extend(tables::commands());
    commands.extend(socket::commands());
    commands.extend(host::commands());
    commands.extend(failure::commands());
    commands.extend(changes::commands());
    commands
}
