//! The plugin's commands. They turn Nushell values into plain Rust and back.

mod command;
mod completion;
mod display;
mod doctor;
mod failure;
mod help;
mod hook;
mod host;
mod packed;
mod select;
mod shell;
mod socket;
mod tables;
mod turn;
mod values;
mod wire;
#[cfg(test)]
mod wrappers;

use std::process::ExitCode;

use nu_plugin::{Plugin, PluginCommand};
use nu_protocol::LabeledError;

use command::{Adapter, Command, Wrapper};
use shell::{Shell, Stop, error};

type Result<T> = std::result::Result<T, LabeledError>;

fn all() -> Vec<Box<dyn Command>> {
    let mut commands: Vec<Box<dyn Command>> = vec![Box::new(help::Help), Box::new(doctor::Doctor)];
    commands.extend(tables::commands());
    commands.extend(socket::commands());
    commands.extend(hook::commands());
    commands.extend(host::commands());
    commands.extend(failure::commands());
    commands
}

pub struct AgentPlugin;

impl Plugin for AgentPlugin {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        all().into_iter().map(|command| Box::new(Adapter(command)) as _).collect()
    }
}

pub fn serve() -> ExitCode {
    nu_plugin::serve_plugin(&AgentPlugin, wire::Wire);
    ExitCode::SUCCESS
}
