//! `nu_plugin_agent relay`: runs the interactive shell on a pty of its own, and sees what each command prints.
//!
//! The shell's start-up file first runs `relay --prepare`. Only if that succeeds does it replace itself with `relay`.

mod launch;
mod pump;
mod session;

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::process::ExitCode;
use std::{env, io};

use super::socket::RelayLink;
use super::token::RELAY_VARIABLE;
use crate::sys::pty::Pty;
use crate::sys::signal::SIGHUP;
use crate::sys::terminal;
use launch::Launch;
use session::RelayedShell;

/// The exit code of `--prepare` in a shell that stays as it is, and whose output is captured all the same.
const ALREADY_CAPTURED: u8 = 3;

pub fn main(args: &[OsString]) -> ExitCode {
    let result = match (args, Launch::from_environment()) {
        ([flag, options @ ..], _) if flag == "--prepare" => prepare(options.iter().any(|option| option == "early")),
        ([], Some(launch)) => relay(&launch),
        _ => Err(io::Error::other("Nushell starts the relay by itself, once you have run `nu_plugin_agent setup`")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("nu_plugin_agent relay: {error}");
        ExitCode::FAILURE
    })
}

/// If the parent shell should be relayed, prints the variables that `relay` needs, as a JSON object.
///
/// Nushell reads its autoload folders only on its way to a prompt. An `early` call comes from `env.nu`, which
/// `nu -i -c` reads too, so there a shell that was told to be interactive is left for the later call.
fn prepare(early: bool) -> io::Result<ExitCode> {
    let inherited = env::var(RELAY_VARIABLE).unwrap_or_default();
    if RelayLink::open(&inherited).is_some() {
        return Ok(ALREADY_CAPTURED.into());
    }
    let launch = Launch::of(parent_id())?;
    if inherited == gave_up(parent_id()) || (early && launch.may_force_interactive()) {
        return Err(io::Error::other("this shell gets no relay"));
    }
    Pty::open()?;
    let variables: serde_json::Map<_, _> = launch.to_variables().map(|(name, value)| (name, value.into())).collect();
    serde_json::to_writer(io::stdout().lock(), &variables)?;
    println!();
    Ok(ExitCode::SUCCESS)
}

fn relay(launch: &Launch) -> io::Result<ExitCode> {
    let Some(Ok(shell)) = terminal::has_all_streams().then(|| RelayedShell::start(launch)) else {
        return Err(launch.command().env(RELAY_VARIABLE, gave_up(std::process::id())).exec());
    };
    let status = shell.run();
    if let Some(code) = status.and_then(|status| status.code()) {
        return Ok(ExitCode::from(code as u8));
    }
    signal_hook::low_level::emulate_default_handler(status.and_then(|status| status.signal()).unwrap_or(SIGHUP))?;
    Ok(ExitCode::FAILURE)
}

/// Tells a shell that was started without a relay not to try again.
fn gave_up(shell: u32) -> String {
    format!("failed-{shell}")
}
