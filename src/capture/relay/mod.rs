//! `nu_plugin_agent relay`: runs the interactive shell on a pty of its own, and sees what each command prints.
//!
//! The shell's start-up file first runs `relay --prepare`. Only if that succeeds does it replace itself with `relay`.

pub mod keep;
mod launch;
mod pump;
mod session;
mod socket;
mod terminal;
mod tracker;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, io};

use rustix::process::{Pid, getpgrp, getpid, getppid};

use super::RELAY_VARIABLE;
use launch::Launch;
use session::{Pty, Session};
pub use socket::Connection;

pub fn main(args: &[OsString]) -> ExitCode {
    let result = match (args, Launch::from_environment()) {
        ([flag], _) if flag == "--prepare" => prepare(),
        ([], Some(launch)) => relay(&launch),
        _ => Err(io::Error::other("Nushell starts the relay by itself, once you have run `nu_plugin_agent setup`")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("nu_plugin_agent relay: {error}");
        ExitCode::FAILURE
    })
}

/// If the parent shell should be relayed, prints the variables that `relay` needs, as a JSON object.
fn prepare() -> io::Result<ExitCode> {
    let shell = getppid().ok_or_else(|| io::Error::other("there is no parent shell"))?;
    let inherited = env::var(RELAY_VARIABLE).unwrap_or_default();
    if inherited == gave_up(shell) || Connection::open(&inherited).is_some() {
        return Err(io::Error::other("this terminal has had its relay"));
    }
    let launch = Launch::of(shell)?;
    let [input, output, errors] = [0, 1, 2].map(|fd| fs::read_link(format!("/proc/{shell}/fd/{fd}")).ok());
    let on_a_terminal =
        rustix::termios::tcgetpgrp(rustix::stdio::stdin()).is_ok() && input == output && input == errors;
    if !on_a_terminal || !launch.shows_a_prompt() {
        return Err(io::Error::other("the shell is not interactive"));
    }
    Pty::open()?;
    let variables: serde_json::Map<_, _> = launch.to_variables().map(|(name, value)| (name, value.into())).collect();
    serde_json::to_writer(io::stdout().lock(), &variables)?;
    println!();
    Ok(ExitCode::SUCCESS)
}

fn relay(launch: &Launch) -> io::Result<ExitCode> {
    take_the_name(launch.name());
    // SAFETY: ignoring a signal installs no handler. It lets the terminal be set up from the background.
    unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
    // Nushell takes the terminal back from `relay --prepare` in a thread, which `exec` may have cut short.
    let _ = rustix::termios::tcsetpgrp(rustix::stdio::stdin(), getpgrp());
    let Ok(session) = Session::start(launch) else {
        return Err(launch.command().env(RELAY_VARIABLE, gave_up(getpid())).exec());
    };
    let status = session.run();
    if let Some(code) = status.and_then(|status| status.exit_status()) {
        return Ok(ExitCode::from(code as u8));
    }
    let signal = status.and_then(|status| status.terminating_signal()).unwrap_or(libc::SIGHUP);
    signal_hook::low_level::emulate_default_handler(signal)?;
    Ok(ExitCode::FAILURE)
}

/// tmux names a window after the arguments of its foreground process, which should still be `nu`. Writing over them is
/// quicker than another `exec`.
fn take_the_name(shell: &OsStr) -> Option<()> {
    let status = fs::read_to_string("/proc/self/stat").ok()?;
    // `arg_start` and `arg_end` in proc_pid_stat(5).
    let mut bounds = status.rsplit_once(") ")?.1.split(' ').skip(45).map_while(|field| field.parse::<u64>().ok());
    let (start, end) = (bounds.next()?, bounds.next()?);
    let mut arguments = [Path::new(shell).file_name()?.as_encoded_bytes(), b"\0relay"].concat();
    let room = usize::try_from(end.checked_sub(start)?).ok().filter(|room| *room > arguments.len())?;
    arguments.resize(room, 0);
    fs::File::options().write(true).open("/proc/self/mem").ok()?.write_all_at(&arguments, start).ok()
}

/// Tells a shell that was started without a relay not to try again.
fn gave_up(shell: Pid) -> String {
    format!("failed-{shell}")
}
