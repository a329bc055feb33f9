//! A pseudo-terminal, and the session that runs on it.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{ioctl_tiocsctty, setsid};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout, stdin};
use rustix::termios::{
    Action, LocalModes, OptionalActions, tcflow, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetwinsize,
};

use super::process::fork;
use super::terminal::waiting_bytes;

pub struct Pty {
    pub master: File,
    pub slave: File,
}

impl Pty {
    /// It has the modes and the size of the terminal on standard input.
    pub fn open() -> io::Result<Self> {
        let master = File::from(openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?);
        fcntl_setfd(&master, FdFlags::CLOEXEC)?;
        grantpt(&master)?;
        unlockpt(&master)?;
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let slave = File::from(rustix::fs::open(ptsname(&master, Vec::new())?, flags, Mode::empty())?);
        tcsetattr(&slave, OptionalActions::Now, &tcgetattr(stdin())?)?;
        let pty = Self { master, slave };
        pty.copy_size();
        Ok(pty)
    }

    pub fn copy_size(&self) {
        let _ = tcgetwinsize(stdin()).and_then(|size| tcsetwinsize(&self.master, size));
    }

    /// Starts a program as the leader of a new session on this pty, and gives its id. `command` is given that id too.
    /// Call this before any thread is started.
    pub fn start(&self, command: impl FnOnce(u32) -> Command) -> io::Result<u32> {
        fork(|| {
            let error = match self.become_the_terminal() {
                Ok(()) => command(std::process::id()).exec(),
                Err(error) => error,
            };
            eprintln!("nu_plugin_agent relay: can't start the shell: {error}");
            127
        })
    }

    fn become_the_terminal(&self) -> io::Result<()> {
        setsid()?;
        ioctl_tiocsctty(&self.slave)?;
        dup2_stdin(&self.slave)?;
        dup2_stdout(&self.slave)?;
        Ok(dup2_stderr(&self.slave)?)
    }

    /// The leader of the process group that has the pty.
    pub fn foreground(&self) -> Option<u32> {
        Some(tcgetpgrp(&self.master).ok()?.as_raw_pid().cast_unsigned())
    }

    /// What was typed and never read.
    pub fn unread_input(&self) -> Vec<u8> {
        // A line that has not been ended can be read only in raw mode.
        if let Ok(mut modes) = tcgetattr(&self.slave) {
            modes.make_raw();
            let _ = tcsetattr(&self.slave, OptionalActions::Now, &modes);
        }
        let mut keys = vec![0; waiting_bytes(&self.slave)];
        let count = if keys.is_empty() { 0 } else { rustix::io::read(&self.slave, &mut keys).unwrap_or(0) };
        keys.truncate(count);
        keys
    }

    /// Undoes a Ctrl-S.
    pub fn echoes(&self) -> bool {
        tcgetattr(&self.slave).is_ok_and(|modes| modes.local_modes.contains(LocalModes::ECHO))
    }

    pub fn resume_output(&self) {
        let _ = tcflow(&self.slave, Action::OOn);
    }
}
