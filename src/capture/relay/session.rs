//! One shell on a pty of the relay's own, from its start to its exit.

use std::io::{PipeWriter, Write, stdin};
use std::os::unix::net::UnixListener;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{ExitCode, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{io, thread};

use signal_hook::iterator::Signals;
use tempfile::TempDir;

use super::launch::Launch;
use super::pump;
use crate::capture::link;
use crate::capture::link::{RELAY_VARIABLE, SHELL_VARIABLE};
use crate::capture::service::OutputService;
use crate::capture::tracker::{Mark, Tracker};
use crate::sys::process;
use crate::sys::process::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, reap};
use crate::sys::pty::Pty;
use crate::sys::raw_terminal::RawTerminal;
use crate::sys::socket::private_folder;
use crate::sys::terminal::{has_all_streams, path_of, write_all};

const MARK_AGAIN: Duration = Duration::from_secs(1);

/// Runs the shell, and ends as it did. If there can be no relay, this process becomes the shell.
pub fn run(launch: &Launch) -> io::Result<ExitCode> {
    let Some(Ok(shell)) = has_all_streams().then(|| RelayedShell::start(launch)) else {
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
pub fn gave_up(shell: u32) -> String {
    format!("failed-{shell}")
}

struct RelayedShell {
    pty: Arc<Pty>,
    shell: u32,
    token: String,
    listener: UnixListener,
    signals: Signals,
    terminal: RawTerminal,
    outer_path: PathBuf,
    restorer: PipeWriter,
    folder: TempDir,
}

impl RelayedShell {
    /// After an error the terminal is as it was, and no shell has been started.
    fn start(launch: &Launch) -> io::Result<Self> {
        let terminal = RawTerminal::take()?;
        let folder = private_folder()?;
        let restorer = terminal.restore_after_a_kill(|| drop(std::fs::remove_dir_all(folder.path())))?;
        let token = link::new(folder.path())?;
        let listener = UnixListener::bind(link::socket_of(&token))?;
        let signals = Signals::new([SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH])?;

        let pty = Pty::open()?;
        let (outer_path, inner_path) = (path_of(stdin())?, path_of(&pty.slave)?);
        let command = |shell: u32| {
            let mut command = launch.command();
            // A program that opened the outer terminal through GPG_TTY would fight the relay for its input.
            let name_the_terminal = launch.variables().filter(|(_, value)| *value == outer_path);
            command.envs(name_the_terminal.map(|(name, _)| (name, &inner_path)));
            command.env(RELAY_VARIABLE, &token).env(SHELL_VARIABLE, shell.to_string());
            command
        };
        terminal.make_raw()?;
        let shell = pty.start(command).inspect_err(|_| terminal.restore_modes())?;
        Ok(Self { pty: Arc::new(pty), shell, token, listener, signals, terminal, outer_path, restorer, folder })
    }

    /// Gives the shell's status, or nothing if the terminal hung up first.
    fn run(mut self) -> Option<ExitStatus> {
        let service = OutputService::start(self.listener, self.shell, self.outer_path, Some(self.pty.clone()));
        let (has_ended, is_all_shown) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicBool::new(false)));
        let tracker = Tracker::new(&self.token);
        let (pty, typing, ended) = (self.pty.clone(), tracker.typing.clone(), has_ended.clone());
        thread::spawn(move || pump::input(&pty, &typing, &ended).inspect_err(|_| hang_up()));
        let (pty, shown) = (self.pty.clone(), is_all_shown.clone());
        thread::spawn(move || {
            let result = pump::output(&pty, tracker, &service);
            shown.store(true, Ordering::SeqCst);
            process::send_signal(std::process::id(), if result.is_ok() { SIGCHLD } else { SIGHUP });
        });

        let mut status = None;
        for signal in self.signals.forever() {
            match signal {
                SIGHUP => break,
                SIGWINCH => self.pty.copy_size(),
                SIGCONT if self.terminal.resume() => {
                    self.pty.copy_size();
                    process::send_signal(self.shell, SIGCONT);
                }
                SIGCONT => {}
                // This also reaps what the user's config started before the shell became the relay.
                SIGCHLD => match reap(self.shell) {
                    Some(change) if change.stopped_signal().is_some() => self.terminal.suspend(),
                    Some(change) => {
                        status = Some(change);
                        has_ended.store(true, Ordering::SeqCst);
                        end_output(self.pty.clone(), &self.token);
                    }
                    None => {}
                },
                _ if status.is_some() => break,
                other => process::send_signal(self.shell, other),
            }
            if status.is_some() && is_all_shown.load(Ordering::SeqCst) {
                self.terminal.give_back(&self.pty.unread_input());
                break;
            }
        }
        self.terminal.restore();
        drop(self.folder);
        let _ = self.restorer.write_all(&[1]);
        status
    }
}

/// The pty gives no end of file while a background program holds it, so a mark ends the output. Such a program can
/// also break a mark in two.
fn end_output(pty: Arc<Pty>, token: &str) {
    let mark = Mark::Exit.sequence(token);
    pty.resume_output();
    thread::spawn(move || {
        while write_all(&pty.slave, mark.as_bytes()).is_ok() {
            thread::sleep(MARK_AGAIN);
        }
    });
}

fn hang_up() {
    process::send_signal(std::process::id(), SIGHUP);
}
