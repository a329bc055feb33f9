//! The user's terminal: raw while the relay runs, and put back however the relay ends.

use std::io::{self, PipeWriter, Read};
use std::os::unix::process::parent_id;

use rustix::process::{Pid, Signal, getpid, getppid, kill_process};
use rustix::stdio::stdin;
use rustix::termios::{OptionalActions, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp};

use super::process::{fork, group_of, session_of};
use super::terminal::push_input;

pub struct RawTerminal {
    original: Termios,
    raw: Termios,
    relay_group: Pid,
    parent_group: Option<Pid>,
}

impl RawTerminal {
    /// Notes the modes of the terminal on standard input, and takes its foreground.
    pub fn take() -> io::Result<Self> {
        // SAFETY: ignoring a signal installs no handler. It lets the terminal be set up from the background.
        unsafe { libc::signal(libc::SIGTTOU, libc::SIG_IGN) };
        // SAFETY: as above. Nushell ignored it, which would make a read from the background look like a hang-up.
        unsafe { libc::signal(libc::SIGTTIN, libc::SIG_DFL) };
        let relay_group = group_of(getpid()).ok_or(io::ErrorKind::NotFound)?;
        // Nushell takes the terminal back from a program in a thread, which `exec` may have cut short.
        let _ = tcsetpgrp(stdin(), relay_group);
        let original = tcgetattr(stdin())?;
        let mut raw = original.clone();
        raw.make_raw();
        Ok(Self { original, raw, relay_group, parent_group: getppid().and_then(group_of) })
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

    /// Stops this process, so that a parent shell takes over, if there is one.
    pub fn suspend(&self) {
        if self.has_a_parent_shell() {
            self.restore_modes();
            let _ = kill_process(getpid(), Signal::STOP);
        }
    }

    /// Goes on after a stop. In the background it stops again, and gives false.
    pub fn resume(&self) -> bool {
        if tcgetpgrp(stdin()) != Ok(self.relay_group) && self.has_a_parent_shell() {
            let _ = kill_process(getpid(), Signal::STOP);
            return false;
        }
        let _ = self.make_raw();
        true
    }

    /// Leaves keys for a parent shell to read, where the system allows that.
    pub fn give_back(&self, keys: &[u8]) {
        if self.has_a_parent_shell() {
            push_input(keys);
        }
    }

    fn has_a_parent_shell(&self) -> bool {
        getppid().is_some() && session_of(parent_id()) == session_of(std::process::id())
    }

    /// Forks a process that restores the terminal and runs `clean_up` if this one is killed outright. It waits until
    /// the returned pipe is closed, and does nothing if a byte was written first. Call this before any thread is started.
    pub fn restore_after_a_kill(&self, clean_up: impl FnOnce()) -> io::Result<PipeWriter> {
        let (mut reader, writer) = io::pipe()?;
        let mut writer = Some(writer);
        fork(|| {
            writer = None;
            // It must not keep a mount busy, or share a signal that is sent to the relay's group.
            let _ = std::env::set_current_dir("/");
            let _ = rustix::process::setpgid(None, None);
            if reader.read_exact(&mut [0]).is_err() {
                self.restore();
                clean_up();
            }
            0
        })?;
        writer.ok_or_else(|| io::ErrorKind::BrokenPipe.into())
    }
}
