//! Copies bytes between the user's terminal and the shell's pty. Each direction blocks in a thread of its own, which
//! costs fewer system calls than polling, and lets Ctrl-C through while the terminal is slow to take output.

use std::io::{self, stdin, stdout};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use crate::capture::socket::Clients;
use crate::capture::tracker::{Mark, Tracker};
use crate::sys::process::{directory_of, program_of};
use crate::sys::pty::Pty;
use crate::sys::terminal::{read, write_all};

/// Runs until the terminal hangs up.
pub fn input(pty: &Pty) -> io::Result<()> {
    let mut buffer = [0; 4096];
    loop {
        let count = read(stdin(), &mut buffer)?;
        write_all(&pty.master, &buffer[..count])?;
    }
}

/// Runs until everything that the shell wrote before its exit has been shown.
pub fn output(pty: &Pty, token: &str, clients: &Clients) -> io::Result<()> {
    let mut tracker = Tracker::new(token);
    let mut directory = DirectoryFollower::new();
    let mut buffer = vec![0; 64 * 1024];
    loop {
        let count = read(&pty.master, &mut buffer)?;
        let mut shown = 0;
        for found in tracker.feed(&buffer[..count]) {
            write_all(stdout(), &buffer[shown..found.hide.start])?;
            shown = found.hide.end;
            match found.mark {
                Mark::Exit => return Ok(()),
                Mark::Start => {}
                Mark::Prompt | Mark::Take => {
                    directory.follow(pty);
                    clients.answer(&found.output);
                }
            }
        }
        write_all(stdout(), &buffer[shown..count])?;
        directory.follow_unless_flooded(pty);
    }
}

/// Multiplexers and terminals take a pane's directory from its foreground process, which is now the relay. So the relay
/// goes wherever the foreground process of its own pty is.
struct DirectoryFollower {
    own_program: Option<PathBuf>,
    period_start: Instant,
    checks: u32,
}

impl DirectoryFollower {
    const PERIOD: Duration = Duration::from_millis(250);
    const CHECKS_PER_PERIOD: u32 = 16;

    fn new() -> Self {
        Self { own_program: program_of(std::process::id()).ok(), period_start: Instant::now(), checks: 0 }
    }

    fn follow(&self, pty: &Pty) {
        let Some(leader) = pty.foreground() else { return };
        // The plugin is in the foreground while it shows a card, and its directory is not the user's.
        if program_of(leader).ok() != self.own_program {
            let _ = directory_of(leader).and_then(std::env::set_current_dir);
        }
    }

    fn follow_unless_flooded(&mut self, pty: &Pty) {
        if self.period_start.elapsed() > Self::PERIOD {
            (self.period_start, self.checks) = (Instant::now(), 0);
        }
        if self.checks < Self::CHECKS_PER_PERIOD {
            self.checks += 1;
            self.follow(pty);
        }
    }
}
