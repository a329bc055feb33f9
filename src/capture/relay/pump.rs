//! Copies bytes between the user's terminal and the shell's pty. Each direction blocks in a thread of its own, which
//! costs fewer system calls than polling, and lets Ctrl-C through while the terminal is slow to take output.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::stdio::{stdin, stdout};
use rustix::termios::tcgetpgrp;

use super::socket::Clients;
use super::tracker::{Mark, Tracker};

/// Runs until the terminal hangs up.
pub fn input(master: &File) -> io::Result<()> {
    let mut buffer = [0; 4096];
    loop {
        let count = read(stdin(), &mut buffer)?;
        write_all(master.as_fd(), &buffer[..count])?;
    }
}

/// Runs until everything that the shell wrote before its exit has been shown.
pub fn output(master: &File, token: &str, clients: &Clients) -> io::Result<()> {
    let mut tracker = Tracker::new(token);
    let mut directory = Directory::new();
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let count = read(master.as_fd(), &mut buffer)?;
        let mut shown = 0;
        for found in tracker.feed(&buffer[..count]) {
            write_all(stdout(), &buffer[shown..found.hide.start])?;
            shown = found.hide.end;
            match found.mark {
                Mark::Exit => return Ok(()),
                Mark::Start => {}
                Mark::Prompt | Mark::Take => {
                    directory.follow(master);
                    clients.answer(&found.output);
                }
            }
        }
        write_all(stdout(), &buffer[shown..count])?;
        directory.follow_unless_flooded(master);
    }
}

fn read(from: BorrowedFd, buffer: &mut [u8]) -> io::Result<usize> {
    match patiently(from, PollFlags::IN, || rustix::io::read(from, &mut *buffer))? {
        0 => Err(io::ErrorKind::UnexpectedEof.into()),
        count => Ok(count),
    }
}

fn write_all(to: BorrowedFd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        bytes = &bytes[patiently(to, PollFlags::OUT, || rustix::io::write(to, bytes))?..];
    }
    Ok(())
}

/// An earlier program may have left the terminal non-blocking.
fn patiently(fd: BorrowedFd, ready: PollFlags, mut call: impl FnMut() -> Result<usize, Errno>) -> io::Result<usize> {
    loop {
        match call() {
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => drop(poll(&mut [PollFd::new(&fd, ready)], None)),
            result => return Ok(result?),
        }
    }
}

/// Multiplexers and terminals take a pane's directory from its foreground process, which is now the relay. So the relay
/// goes wherever the foreground process of its own pty is.
struct Directory {
    own_program: Option<PathBuf>,
    period_start: Instant,
    checks: u32,
}

impl Directory {
    const PERIOD: Duration = Duration::from_millis(250);
    const CHECKS_PER_PERIOD: u32 = 16;

    fn new() -> Self {
        Self { own_program: std::env::current_exe().ok(), period_start: Instant::now(), checks: 0 }
    }

    fn follow(&self, master: &File) {
        let Ok(leader) = tcgetpgrp(master) else { return };
        // The plugin is in the foreground while it shows a card, and its directory is not the user's.
        if fs::read_link(format!("/proc/{leader}/exe")).ok() != self.own_program {
            let _ = std::env::set_current_dir(format!("/proc/{leader}/cwd"));
        }
    }

    fn follow_unless_flooded(&mut self, master: &File) {
        if self.period_start.elapsed() > Self::PERIOD {
            (self.period_start, self.checks) = (Instant::now(), 0);
        }
        if self.checks < Self::CHECKS_PER_PERIOD {
            self.checks += 1;
            self.follow(master);
        }
    }
}
