//! One binary in four roles: the Nushell plugin, the local host, the pty relay and the installer.

mod abi;
mod app;
mod capture;
mod changes;
mod client;
mod cost;
mod debug_log;
mod failure;
mod history;
mod host;
mod jsonl;
#[cfg(test)]
mod layers;
mod lend;
mod parallel;
mod plugin;
mod presets;
mod project;
mod setup;
mod shape;
mod suggestion;
mod sys;
mod terminal;
#[cfg(test)]
mod testing;
mod text;

use std::ffi::OsString;
use std::io::{Write, stderr, stdout};
use std::process::ExitCode;

const USAGE: &str = "\
Work with AI agents from Nushell.

Usage:
  nu_plugin_agent setup               register the plugin, and install its module and hook
  nu_plugin_agent setup --remove      undo that
  nu_plugin_agent relay nu [ARGS]     as a terminal's shell: start nu just once, with its output captured
  nu_plugin_agent --version
  nu_plugin_agent --nushell-version   the Nushell that it was built for

Then start nu and run `agent`. The `host` role is started for you.
";

fn main() -> ExitCode {
    sys::prepare_process();
    let args: Vec<OsString> = std::env::args_os().skip(1).collect();
    let say = |stream: &mut dyn Write, text: &str, code: u8| {
        ExitCode::from(stream.write_all(text.as_bytes()).map_or(1, |()| code))
    };
    match args.first().and_then(|role| role.to_str()) {
        Some("--stdio" | "--local-socket") => plugin::serve(),
        Some("host") => host::main(&args[1..]),
        Some("relay") => capture::main(&args[1..]),
        Some("setup") => setup::main(&args[1..], &plugin::nushell_version()),
        Some("--version" | "-V") => say(&mut stdout(), concat!("nu_plugin_agent ", env!("CARGO_PKG_VERSION"), "\n"), 0),
        Some("--nushell-version") => say(&mut stdout(), &format!("{}\n", plugin::nushell_version()), 0),
        Some("--help" | "-h") => say(&mut stdout(), USAGE, 0),
        _ => say(&mut stderr(), USAGE, 2),
    }
}
