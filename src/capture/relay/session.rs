//! One shell on a pty of the relay's own, from its start to its exit.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus, getpid, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, unlockpt};
use rustix::stdio::stdin;
use rustix::termios::{Action, OptionalActions, tcflow, tcgetwinsize, tcsetattr, tcsetwinsize, ttyname};
use signal_hook::consts::{SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::iterator::Signals;

use super::launch::Launch;
use super::pump;
use super::socket::{self, Clients};
use super::terminal::Terminal;
use super::tracker::Mark;
use crate::capture::RELAY_VARIABLE;

/// How long the shell's last output may take to reach a terminal that has stopped reading.
const LAST_OUTPUT: Duration = Duration::from_secs(5);

pub struct Pty {
    master: File,
    slave: File,
}

impl Pty {
    pub fn open() -> io::Result<Self> {
        let master = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?);
        grantpt(&master)?;
        unlockpt(&master)?;
        let path = rustix::pty::ptsname(&master, Vec::new())?;
        let slave = rustix::fs::open(path, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self { master, slave: slave.into() })
    }

    fn copy_size(&self) {
        let _ = tcgetwinsize(stdin()).and_then(|size| tcsetwinsize(&self.master, size));
    }
}

pub struct Session {
    pty: Arc<Pty>,
    shell: Pid,
    token: String,
    listener: UnixListener,
    signals: Signals,
    terminal: Terminal,
    outer_path: PathBuf,
    restorer: OwnedFd,
}

impl Session {
    /// After an error the terminal is as it was, and no shell has been started.
    pub fn start(launch: &Launch) -> io::Result<Self> {
        let terminal = Terminal::read()?;
        let restorer = terminal.restore_after_a_kill()?;
        let mut random = [0; 16];
        rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
        let token = format!("{:032x}", u128::from_ne_bytes(random));
        let listener = socket::listen(&token)?;
        let signals = Signals::new([SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH])?;

        let pty = Pty::open()?;
        tcsetattr(&pty.slave, OptionalActions::Now, &terminal.original)?;
        pty.copy_size();
        let (outer_path, inner_path) = (path_of(stdin())?, path_of(&pty.slave)?);
        let mut command = launch.command();
        // A program that opened the outer terminal through GPG_TTY would fight the relay for its input.
        let name_the_terminal = launch.variables().filter(|(_, value)| *value == outer_path);
        command.envs(name_the_terminal.map(|(name, _)| (name, &inner_path))).env(RELAY_VARIABLE, &token);
        // A link that leads to the shell's terminal only while this relay lives. Nushell can check it without a process.
        command.env("NU_AGENT_RELAY_PTY", format!("/proc/{}/fd/{}", getpid(), pty.slave.as_raw_fd()));
        command.stdin(pty.slave.try_clone()?).stdout(pty.slave.try_clone()?).stderr(pty.slave.try_clone()?);
        // SAFETY: the closure makes two system calls and allocates nothing.
        unsafe {
            command.pre_exec(|| {
                rustix::process::setsid()?;
                Ok(rustix::process::ioctl_tiocsctty(stdin())?)
            });
        }
        terminal.make_raw()?;
        let shell = Pid::from_child(&command.spawn().inspect_err(|_| terminal.restore_modes())?);
        Ok(Self { pty: Arc::new(pty), shell, token, listener, signals, terminal, outer_path, restorer })
    }

    /// Gives the shell's status, or nothing if the terminal hung up first.
    pub fn run(mut self) -> Option<WaitStatus> {
        let (clients, admit) = Clients::admit(self.listener, self.shell, self.outer_path);
        thread::spawn(admit);
        let pty = self.pty.clone();
        thread::spawn(move || pump::input(&pty.master).inspect_err(|_| hang_up()));
        let (pty, token, (all_shown, shown)) = (self.pty.clone(), self.token.clone(), mpsc::channel());
        thread::spawn(move || all_shown.send(pump::output(&pty.master, &token, &clients).inspect_err(|_| hang_up())));

        let mut status = None;
        for signal in self.signals.forever() {
            match signal {
                SIGHUP => break,
                SIGWINCH => self.pty.copy_size(),
                SIGCONT => {
                    let _ = self.terminal.make_raw();
                    self.pty.copy_size();
                }
                SIGCHLD => status = reap(self.shell),
                other => drop(Signal::from_named_raw(other).map(|signal| kill_process(self.shell, signal))),
            }
            if status.is_some() {
                // The pty gives no end of file while a background program holds it, so a mark ends the output.
                let (pty, mark) = (self.pty.clone(), Mark::Exit.sequence(&self.token));
                let _ = tcflow(&pty.slave, Action::OOn);
                thread::spawn(move || (&pty.slave).write_all(mark.as_bytes()));
                let _ = shown.recv_timeout(LAST_OUTPUT);
                break;
            }
        }
        self.terminal.restore();
        let _ = rustix::io::write(&self.restorer, &[1]);
        status
    }
}

fn hang_up() {
    let _ = kill_process(getpid(), Signal::HUP);
}

/// Also reaps what the user's config started before the shell became the relay.
fn reap(shell: Pid) -> Option<WaitStatus> {
    let mut ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG).ok().flatten());
    ended.find_map(|(child, status)| (child == shell).then_some(status))
}

fn path_of(terminal: impl AsFd) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(ttyname(terminal, Vec::new())?.into_bytes()).into())
}
