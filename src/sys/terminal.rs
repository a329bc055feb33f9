//! The terminal that controls this process.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::time::Duration;

use rustix::event::{FdSetElement, Timespec, fd_set_insert, fd_set_num_elements, select};
use rustix::io::Errno;
use rustix::process::{Pid, getpid, test_kill_process_group};
use rustix::stdio::{stderr, stdin, stdout};
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcgetpgrp, tcgetwinsize, tcsetattr, tcsetpgrp,
};

use super::process::group_of;

/// The terminal itself, wherever standard input and output go.
pub fn open() -> io::Result<File> {
    File::options().read(true).write(true).open("/dev/tty")
}

/// The width of the terminal that a standard stream is on.
pub fn columns() -> Option<usize> {
    let size = [stdout(), stderr(), stdin()].into_iter().find_map(|stream| tcgetwinsize(stream).ok())?;
    Some(usize::from(size.ws_col)).filter(|columns| *columns > 0)
}

/// A terminal's device file.
pub fn path_of(terminal: impl AsFd) -> io::Result<PathBuf> {
    Ok(OsString::from_vec(rustix::termios::ttyname(terminal, Vec::new())?.into_bytes()).into())
}

/// How many bytes can be read at once.
pub fn waiting_bytes(terminal: impl AsFd) -> usize {
    rustix::io::ioctl_fionread(terminal).map_or(0, |count| count as usize)
}

/// Puts keys behind those that wait in the terminal. Many Linux systems refuse: `dev.tty.legacy_tiocsti`.
pub fn push_input(keys: &[u8]) -> bool {
    let Ok(terminal) = open() else { return false };
    // SAFETY: the request reads the one byte that it is pointed to.
    keys.iter()
        .all(|key| unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCSTI as _, std::ptr::from_ref(key)) } == 0)
}

/// Waits until a read would not block. Gives false if `limit` passes first.
pub fn wait_for_input(terminal: impl AsFd, limit: Option<Duration>) -> io::Result<bool> {
    wait(terminal.as_fd(), Transfer::Read, limit)
}

/// Whether standard input, output and errors are all the terminal that controls this process.
pub fn has_all_streams() -> bool {
    let [input, output, errors] =
        [stdin(), stdout(), stderr()].map(|stream| Some(rustix::fs::fstat(stream).ok()?.st_rdev));
    tcgetpgrp(stdin()).is_ok() && input == output && input == errors
}

/// Reads at least one byte, even where an earlier program left the terminal non-blocking.
pub fn read(from: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    match patiently(from.as_fd(), Transfer::Read, || rustix::io::read(&from, &mut *buffer))? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        count => Ok(count),
    }
}

/// Writes with no buffer, even where an earlier program left the terminal non-blocking.
pub fn write_all(to: impl AsFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[patiently(to.as_fd(), Transfer::Write, || rustix::io::write(&to, bytes))?..];
    }
    Ok(())
}

fn patiently(fd: BorrowedFd, transfer: Transfer, mut call: impl FnMut() -> Result<usize, Errno>) -> io::Result<usize> {
    loop {
        match call() {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(wait(fd, transfer, None)?),
            result => return Ok(result?),
        }
    }
}

#[derive(Clone, Copy)]
enum Transfer {
    Read,
    Write,
}

/// This is `select`, because `poll` does not work on a terminal on macOS.
fn wait(fd: BorrowedFd, transfer: Transfer, limit: Option<Duration>) -> io::Result<bool> {
    let limit = limit.map(Timespec::try_from).transpose().map_err(io::Error::other)?;
    let bound = fd.as_raw_fd() + 1;
    let ready = rustix::io::retry_on_intr(|| {
        let mut set = vec![FdSetElement::default(); fd_set_num_elements(1, bound)];
        fd_set_insert(&mut set, fd.as_raw_fd());
        let (read, write) = match transfer {
            Transfer::Read => (Some(&mut set[..]), None),
            Transfer::Write => (None, Some(&mut set[..])),
        };
        // SAFETY: the one descriptor in the set is borrowed, and so stays open.
        unsafe { select(bound, read, write, None, limit.as_ref()) }
    })?;
    Ok(ready > 0)
}

/// The terminal with its keys unechoed and one by one, Ctrl-C among them, until this is dropped.
pub struct KeyMode {
    pub terminal: File,
    modes: Termios,
    previous_group: Pid,
    _foreground: Box<dyn Send>,
}

impl KeyMode {
    /// `enter_foreground` must give this process the terminal, for as long as its result is held.
    pub fn enter<G: Send + 'static>(enter_foreground: impl FnOnce() -> Option<G>) -> Option<Self> {
        let terminal = open().ok()?;
        let previous_group = live_foreground_group(&terminal)?;
        let foreground = Box::new(enter_foreground()?);
        // From the background, the calls below would stop this process.
        if !is_in_the_foreground(&terminal) {
            return None;
        }
        let modes = tcgetattr(&terminal).ok()?;
        let mut raw = modes.clone();
        raw.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG | LocalModes::IEXTEN;
        raw.special_codes[SpecialCodeIndex::VMIN] = 1;
        raw.special_codes[SpecialCodeIndex::VTIME] = 0;
        tcsetattr(&terminal, OptionalActions::Now, &raw).ok()?;
        Some(Self { terminal, modes, previous_group, _foreground: foreground })
    }
}

fn is_in_the_foreground(terminal: &File) -> bool {
    tcgetpgrp(terminal).is_ok_and(|group| Some(group) == group_of(getpid()))
}

/// Nushell takes the terminal back from a program in a thread of its own, which can run late.
/// A plugin that asks before then is told to join a process group that is gone.
fn live_foreground_group(terminal: &File) -> Option<Pid> {
    (0..200).find_map(|_| {
        let group = tcgetpgrp(terminal).ok().filter(|group| test_kill_process_group(*group) != Err(Errno::SRCH));
        if group.is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        group
    })
}

impl Drop for KeyMode {
    fn drop(&mut self) {
        if is_in_the_foreground(&self.terminal) {
            let _ = tcsetattr(&self.terminal, OptionalActions::Now, &self.modes);
            // `nu -c` does not ignore SIGTTOU, and would be stopped if it had to take the terminal back.
            let _ = tcsetpgrp(&self.terminal, self.previous_group);
        }
    }
}
