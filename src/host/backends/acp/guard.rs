//! The process between the host and an ACP agent, which sees to it that nothing is left running.

use std::ffi::OsString;
use std::io::Write;
use std::process::{Command, ExitCode};

use crate::sys::family::guard;

/// Selects this role: `nu_plugin_agent host --guard PROGRAM ARGS...`
pub const FLAG: &str = "--guard";

pub fn main(command: &[OsString]) -> ExitCode {
    let Some((program, args)) = command.split_first() else { return ExitCode::FAILURE };
    guard(Command::new(program).args(args)).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "can't run {}: {error}", program.display());
        127.into()
    })
}
