//! `nu_plugin_agent relay --tap`: reads tmux's copy of a pane's output. It sees the bytes that a relay would, and stands
//! in nobody's way, so tmux still knows which program runs in the pane.

use std::io::{self, stdin};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use signal_hook::iterator::Signals;

use super::service::OutputService;
use super::tmux::Pane;
use super::token;
use super::tracker::{Mark, Tracker};
use crate::sys::signal::{self, SIGHUP, SIGINT, SIGTERM};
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
    let order = TapOrder { token: token::new(folder.path())?, shell, session, terminal: terminal::path_of(stdin())? };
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
    let socket = token::socket_of(&order.token).to_owned();
    let service = OutputService::start(UnixListener::bind(&socket)?, order.session, order.terminal, None);
    thread::spawn(move || {
        let (mut tracker, mut buffer) = (Tracker::new(&order.token), vec![0; 64 * 1024]);
        while let Ok(count) = terminal::read(stdin(), &mut buffer) {
            let taken = tracker.feed(&buffer[..count]).into_iter().filter(|found| found.mark == Mark::Take);
            taken.for_each(|found| service.hand_over(found.output));
        }
        signal::send(std::process::id(), SIGHUP);
    });
    thread::spawn(move || {
        while process::session_of(order.shell) == Some(order.session) {
            thread::sleep(SHELL_CHECK);
        }
        signal::send(std::process::id(), SIGHUP);
    });
    signals.forever().next();
    fs::remove_file(socket)?;
    fs::remove_file(folder.join(ORDER_FILE))?;
    fs::remove_dir(folder)
}
