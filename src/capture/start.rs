//! `nu_plugin_agent relay`: the role in which a starting shell gets its output captured.
//!
//! The shell's start-up file first runs `relay --prepare`. Only if that succeeds does it replace itself with `relay`.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::parent_id;
use std::path::Path;
use std::process::ExitCode;
use std::{env, io};

use super::link::RelayLink;
use super::relay::{self, Launch};
use super::tap;
use super::tmux::Pane;
use super::token::RELAY_VARIABLE;
use crate::sys::pty::Pty;

/// The exit code of `--prepare` in a shell that stays as it is. The token of what sees its output has been printed.
const CAPTURED_IN_PLACE: u8 = 3;

pub fn main(args: &[OsString]) -> ExitCode {
    let words: Vec<&str> = args.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let result = match (&words[..], Launch::from_environment()) {
        (["--prepare", when, capture, directory], _) => prepare(*when == "early", capture, directory),
        (["--tap", folder], _) => tap::run(Path::new(folder)).map(|()| ExitCode::SUCCESS),
        ([], Some(launch)) => relay::run(&launch),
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
/// `nu -i -c` reads too, and before the settings are known. So whatever is in doubt is left for the later call.
fn prepare(early: bool, capture: &str, first_directory: &str) -> io::Result<ExitCode> {
    let shell = parent_id();
    let not_now = || Err(io::Error::other("this shell gets no relay"));
    let in_place = |token: &str| write!(io::stdout(), "{token}").map(|()| CAPTURED_IN_PLACE.into());
    let inherited = env::var(RELAY_VARIABLE).unwrap_or_default();
    match RelayLink::open(&inherited) {
        Some(link) if link.is_tap() && early => return not_now(),
        Some(link) if !(link.is_tap() && capture == "relay") => return in_place(&inherited),
        _ => {}
    }
    let pane = Pane::of(|name| env::var(name).ok(), env::var_os("PATH").unwrap_or_default());
    match (capture, pane) {
        ("tmux" | "auto", Some(pane)) if capture == "tmux" || pane.runs(shell) => {
            return if early { not_now() } else { in_place(&tap::order(&pane, shell)?) };
        }
        ("tmux", _) => return not_now(),
        _ => {}
    }
    let launch = Launch::of(shell, first_directory)?;
    if inherited == relay::gave_up(shell) || (early && launch.may_force_interactive()) {
        return not_now();
    }
    Pty::open()?;
    let variables: serde_json::Map<_, _> = launch.to_variables().map(|(name, value)| (name, value.into())).collect();
    writeln!(io::stdout(), "{}", serde_json::Value::Object(variables))?;
    Ok(ExitCode::SUCCESS)
}
