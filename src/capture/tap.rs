//! `nu_plugin_agent relay --tap`: reads tmux's copy of a pane's output. It sees the bytes that a relay would, and stands
//! in nobody's way, so tmux still knows which program runs in the pane.

use std::ffi::{OsStr, OsString};
use std::io::{Write, stdin};
use std::os::unix::net::UnixListener;
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, io, thread};

use serde::{Deserialize, Serialize};
use signal_hook::iterator::Signals;

use super::link::{RELAY_VARIABLE, RelayLink};
use super::relay::Launch;
use super::service::OutputService;
use super::tmux::Pane;
use super::tracker::{Mark, Tracker};
use super::{link, relay};
use crate::sys::file::{find_program, is_executable};
use crate::sys::process::{SIGHUP, SIGINT, SIGTERM};
use crate::sys::pty::Pty;
use crate::sys::socket::private_folder;
use crate::sys::{process, terminal};

const SHELL_CHECK: Duration = Duration::from_millis(500);
/// Anyone can read a process's arguments, so the token goes through a file.
const ORDER_FILE: &str = "tap.json";

#[derive(Deserialize, Serialize)]
struct TapOrder {
    token: String,
    shell: u32,
    session: u32,
    terminal: PathBuf,
}

/// Gives the token at once, and has tmux start the tap meanwhile. If it does not, nothing answers to the token.
pub fn order(pane: &Pane, shell: u32) -> io::Result<String> {
    let (folder, program) = (private_folder()?, std::env::current_exe()?);
    let session = process::session_of(shell).ok_or(io::ErrorKind::NotFound)?;
    let order = TapOrder { token: link::new(folder.path())?, shell, session, terminal: terminal::path_of(stdin())? };
    fs::write(folder.path().join(ORDER_FILE), serde_json::to_vec(&order)?)?;
    process::in_the_background(|| {
        // The tap of the pane's previous shell may not have noticed yet that it has gone.
        let is_free = (0..4).map_while(|_| pane.is_piped(&order.terminal)).any(|is_piped| {
            if is_piped {
                thread::sleep(SHELL_CHECK);
            }
            !is_piped
        });
        if !(is_free && pane.pipe_to(&[&program, Path::new("relay"), Path::new("--tap"), folder.path()])) {
            let _ = fs::remove_dir_all(folder.path());
        }
    })?;
    let _ = folder.keep();
    Ok(order.token)
}

/// Runs until the pane is closed, its pipe is given to another program, or the shell has gone.
pub fn run(folder: &Path) -> io::Result<()> {
    let order: TapOrder = serde_json::from_slice(&fs::read(folder.join(ORDER_FILE))?)?;
    std::env::set_current_dir("/")?;
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGTERM])?;
    let socket = link::socket_of(&order.token).to_owned();
    let service = OutputService::start(UnixListener::bind(&socket)?, order.session, order.terminal, None);
    thread::spawn(move || {
        let (mut tracker, mut buffer) = (Tracker::new(&order.token), vec![0; 64 * 1024]);
        while let Ok(count) = terminal::read(stdin(), &mut buffer) {
            let taken = tracker.feed(&buffer[..count]).into_iter().filter(|found| found.mark == Mark::Take);
            taken.for_each(|found| service.hand_over(found.output));
        }
        process::send_signal(std::process::id(), SIGHUP);
    });
    thread::spawn(move || {
        while process::session_of(order.shell) == Some(order.session) {
            thread::sleep(SHELL_CHECK);
        }
        process::send_signal(std::process::id(), SIGHUP);
    });
    signals.forever().next();
    fs::remove_file(socket)?;
    fs::remove_file(folder.join(ORDER_FILE))?;
    fs::remove_dir(folder)
}

// `nu_plugin_agent relay`: the role in which a starting shell gets its output captured.
//
// The shell's start-up file first runs `relay --prepare`. Only if that succeeds does it replace itself with `relay`.

/// The exit code of `--prepare` in a shell that stays as it is. The token of what sees its output has been printed.
const CAPTURED_IN_PLACE: u8 = 3;

pub fn main(args: &[OsString]) -> ExitCode {
    let words: Vec<&str> = args.iter().map(|word| word.to_str().unwrap_or_default()).collect();
    let result = match (&words[..], Launch::from_environment()) {
        (["--prepare", when, capture, directory], _) => prepare(*when == "early", capture, directory),
        (["--tap", folder], _) => run(Path::new(folder)).map(|()| ExitCode::SUCCESS),
        ([], Some(launch)) => relay::run(&launch),
        ([], None) => start_shell(OsStr::new("nu"), &[]),
        ([first, ..], _) if !first.starts_with('-') => start_shell(&args[0], &args[1..]),
        _ => Err(io::Error::other("give the shell's command line, as in `nu_plugin_agent relay nu --login`")),
    };
    result.unwrap_or_else(|error| {
        eprintln!("nu_plugin_agent relay: {error}");
        ExitCode::FAILURE
    })
}

/// As a terminal's shell, so that Nushell starts only once.
fn start_shell(program: &OsStr, arguments: &[OsString]) -> io::Result<ExitCode> {
    let search_path = env::var_os("PATH").unwrap_or_default();
    let is_path = Path::new(program).components().count() > 1;
    let found = match is_path {
        true => Some(PathBuf::from(program)).filter(|path| is_executable(path)),
        false => find_program(&program.to_string_lossy(), env::split_paths(&search_path)),
    };
    let problem = || format!("found no program {}. Give its full path, as in `relay /usr/bin/nu`", program.display());
    let launch = Launch::direct(found.ok_or_else(|| io::Error::other(problem()))?.as_os_str(), arguments);
    // tmux has the output itself, and must still see which program runs in its pane.
    match Pane::of(|name| env::var(name).ok(), search_path) {
        Some(pane) if pane.runs(std::process::id()) => Err(launch.command().exec()),
        _ => relay::run(&launch),
    }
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
            return if early { not_now() } else { in_place(&order(&pane, shell)?) };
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
