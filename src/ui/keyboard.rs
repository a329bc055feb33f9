use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, getpgrp, test_kill_process_group};
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcsetattr, tcsetpgrp,
};

pub const CTRL_C: u8 = 3;

/// The terminal's keys, unechoed and one by one, until this is dropped. Ctrl-C arrives as a byte
/// and not as a signal, because a signal during a prompt hook would stick to the next command.
pub struct Keyboard {
    tty: File,
    modes: Termios,
    previous_group: Pid,
    /// Keys that were read while watching for Ctrl-C, and that nothing has used.
    pub typed_ahead: Vec<u8>,
    _foreground: Box<dyn Send>,
}

impl Keyboard {
    /// `enter_foreground` must give this process the terminal, for as long as its result is held.
    pub fn take<G: Send + 'static>(enter_foreground: impl FnOnce() -> Option<G>) -> Option<Self> {
        let tty = File::options().read(true).write(true).open("/dev/tty").ok()?;
        let previous_group = live_foreground_group(&tty)?;
        let foreground = Box::new(enter_foreground()?);
        // From the background, the calls below would stop this process.
        if tcgetpgrp(&tty).ok()? != getpgrp() {
            return None;
        }
        let modes = tcgetattr(&tty).ok()?;
        let mut raw = modes.clone();
        raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG | LocalModes::IEXTEN;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        tcsetattr(&tty, OptionalActions::Now, &raw).ok()?;
        Some(Self { tty, modes, previous_group, typed_ahead: Vec::new(), _foreground: foreground })
    }

    /// The bytes that are waiting, or that come within `wait`. An error means the terminal is gone.
    pub fn read(&mut self, wait: Duration) -> io::Result<Vec<u8>> {
        let wait = Timespec::try_from(wait).map_err(io::Error::other)?;
        match poll(&mut [PollFd::new(&self.tty, PollFlags::IN)], Some(&wait)) {
            Ok(0) | Err(rustix::io::Errno::INTR) => return Ok(Vec::new()),
            ready => ready?,
        };
        let mut bytes = [0; 4096];
        match self.tty.read(&mut bytes)? {
            0 => Err(ErrorKind::UnexpectedEof.into()),
            count => Ok(bytes[..count].to_vec()),
        }
    }

    /// Whether Ctrl-C was pressed. Other waiting keys go to `typed_ahead`.
    pub fn interrupted(&mut self) -> bool {
        while let Ok(keys @ [_, ..]) = self.read(Duration::ZERO).as_deref() {
            self.typed_ahead.extend(keys);
        }
        let Some(at) = self.typed_ahead.iter().rposition(|key| *key == CTRL_C) else { return false };
        self.typed_ahead.drain(..=at);
        true
    }

    /// Writes to the terminal, wherever standard output goes.
    pub fn write(&mut self, text: &str) {
        let _ = self.tty.write_all(text.as_bytes());
    }
}

/// Nushell takes the terminal back from a program in a thread of its own, which can run late.
/// A plugin that asks before then is told to join a process group that is gone.
fn live_foreground_group(tty: &File) -> Option<Pid> {
    (0..200).find_map(|_| {
        let group = tcgetpgrp(tty).ok().filter(|group| test_kill_process_group(*group) != Err(rustix::io::Errno::SRCH));
        if group.is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        group
    })
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if tcgetpgrp(&self.tty) == Ok(getpgrp()) {
            let _ = tcsetattr(&self.tty, OptionalActions::Now, &self.modes);
            // `nu -c` does not ignore SIGTTOU, and would be stopped if it had to take the terminal back.
            let _ = tcsetpgrp(&self.tty, self.previous_group);
        }
    }
}
