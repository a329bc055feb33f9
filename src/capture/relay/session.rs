//! One shell on a pty of the relay's own, from its start to its exit.

use std::io::{self, PipeWriter, Write, stdin};
use std::os::unix::net::UnixListener;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use signal_hook::iterator::Signals;
use tempfile::TempDir;

use super::launch::Launch;
use super::pump;
use crate::capture::socket::Clients;
use crate::capture::token::{self, RELAY_VARIABLE, SHELL_VARIABLE};
use crate::capture::tracker::Mark;
use crate::sys::process::reap;
use crate::sys::pty::Pty;
use crate::sys::raw_terminal::RawTerminal;
use crate::sys::signal::{self, SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use crate::sys::socket::private_folder;
use crate::sys::terminal::path_of;

/// How long the shell's last output may take to reach a terminal that has stopped reading.
const LAST_OUTPUT: Duration = Duration::from_secs(5);

pub struct RelayedShell {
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
    pub fn start(launch: &Launch) -> io::Result<Self> {
        let terminal = RawTerminal::take()?;
        let folder = private_folder()?;
        let restorer = terminal.restore_after_a_kill(|| drop(std::fs::remove_dir_all(folder.path())))?;
        let token = token::new(folder.path())?;
        let listener = UnixListener::bind(token::socket_of(&token))?;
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
    pub fn run(mut self) -> Option<ExitStatus> {
        let (clients, admit) = Clients::admit(self.listener, self.shell, self.outer_path);
        thread::spawn(admit);
        let pty = self.pty.clone();
        thread::spawn(move || pump::input(&pty).inspect_err(|_| hang_up()));
        let (pty, token, (all_shown, shown)) = (self.pty.clone(), self.token.clone(), mpsc::channel());
        thread::spawn(move || all_shown.send(pump::output(&pty, &token, &clients).inspect_err(|_| hang_up())));

        let mut status = None;
        for signal in self.signals.forever() {
            match signal {
                SIGHUP => break,
                SIGWINCH => self.pty.copy_size(),
                SIGCONT => {
                    let _ = self.terminal.make_raw();
                    self.pty.copy_size();
                }
                // This also reaps what the user's config started before the shell became the relay.
                SIGCHLD => status = reap(self.shell),
                other => signal::send(self.shell, other),
            }
            if status.is_some() {
                // The pty gives no end of file while a background program holds it, so a mark ends the output.
                let (pty, mark) = (self.pty.clone(), Mark::Exit.sequence(&self.token));
                pty.resume_output();
                thread::spawn(move || (&pty.slave).write_all(mark.as_bytes()));
                let _ = shown.recv_timeout(LAST_OUTPUT);
                break;
            }
        }
        self.terminal.restore();
        drop(self.folder);
        let _ = self.restorer.write_all(&[1]);
        status
    }
}

fn hang_up() {
    signal::send(std::process::id(), SIGHUP);
}
