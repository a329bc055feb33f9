//! The user's terminal: raw while the relay runs, and put back however the relay ends.

use std::io;
use std::os::fd::OwnedFd;

use rustix::pipe::{PipeFlags, pipe_with};
use rustix::process::{Pid, getpgid, getpgrp, getppid};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

pub struct Terminal {
    pub original: Termios,
    raw: Termios,
    relay_group: Pid,
    parent_group: Option<Pid>,
}

impl Terminal {
    pub fn read() -> io::Result<Self> {
        let original = tcgetattr(stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        let parent_group = getppid().and_then(|parent| getpgid(Some(parent)).ok());
        Ok(Self { original, raw, relay_group: getpgrp(), parent_group })
    }

    /// Keeps what was typed ahead.
    pub fn make_raw(&self) -> io::Result<()> {
        Ok(tcsetattr(stdin(), OptionalActions::Now, &self.raw)?)
    }

    /// Leaves the modes alone if the parent has already set its own.
    pub fn restore_modes(&self) {
        let is_ours =
            |now: Termios| now.local_modes == self.raw.local_modes && now.output_modes == self.raw.output_modes;
        if tcgetattr(stdin()).is_ok_and(is_ours) {
            let _ = tcsetattr(stdin(), OptionalActions::Now, &self.original);
        }
    }

    pub fn restore(&self) {
        self.restore_modes();
        // Nushell took the terminal when it started. A parent with no job control cannot take it back.
        if let Some(parent) = self.parent_group.filter(|_| tcgetpgrp(stdin()) == Ok(self.relay_group)) {
            let _ = tcsetpgrp(stdin(), parent);
        }
    }

    /// Forks a process that restores the terminal if the relay is killed outright. It waits until the returned pipe is
    /// closed, and does nothing if a byte was written first. Call this before any thread is started.
    pub fn restore_after_a_kill(&self) -> io::Result<OwnedFd> {
        let (reader, writer) = pipe_with(PipeFlags::CLOEXEC)?;
        // SAFETY: there is one thread, and the child only makes system calls.
        match unsafe { libc::fork() } {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                drop(writer);
                // It must not keep a mount busy, or share a signal that is sent to the relay's group.
                let _ = rustix::process::chdir("/");
                let _ = rustix::process::setpgid(None, None);
                if rustix::io::retry_on_intr(|| rustix::io::read(&reader, &mut [0])) == Ok(0) {
                    self.restore();
                }
                // SAFETY: the child ends without running the parent's exit handlers.
                unsafe { libc::_exit(0) }
            }
            _ => Ok(writer),
        }
    }
}
