//! One binary in four roles: the Nushell plugin, the local host, the pty relay and the installer.

mod abi;
mod capture;
mod failure;
mod host;
mod setup;

use std::ffi::OsString;
use std::process::ExitCode;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    match args.first().and_then(|role| role.to_str()) {
        Some("host") => host::main(&args[1..]),
        Some("relay") => capture::main(&args[1..]),
        Some("setup") => setup::main(&args[1..]),
        _ => ExitCode::FAILURE,
    }
}
