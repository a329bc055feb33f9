//! Copies bytes between the user's terminal and the shell's pty. Each direction blocks in a thread of its own, which
//! lets Ctrl-C through while the terminal is slow to take output.

use std::io::{self, stdin, stdout};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::capture::service::OutputService;
use crate::capture::tracker::{Mark, Tracker};
use crate::capture::typing::Typing;
use crate::sys::process::{directory_of, program_of};
use crate::sys::pty::Pty;
use crate::sys::terminal::{read, wait_for_input, write_all};

/// Runs until the shell has ended, and leaves what is typed after that to the parent. An error is a hang-up.
pub fn input(pty: &Pty, typing: &Mutex<Typing>, has_ended: &AtomicBool) -> io::Result<()> {
    let mut buffer = [0; 4096];
    while wait_for_input(stdin(), None)? && !has_ended.load(Ordering::SeqCst) {
        let count = read(stdin(), &mut buffer)?;
        typing.lock().unwrap_or_else(PoisonError::into_inner).note(&buffer[..count], pty.echoes());
        // On macOS, a pty fails as soon as its shell has gone.
        if write_all(&pty.master, &buffer[..count]).is_err() {
            break;
        }
    }
    Ok(())
}

/// Runs until everything that the shell wrote before its exit has been shown. An error is a hang-up.
pub fn output(pty: &Pty, mut tracker: Tracker, service: &OutputService) -> io::Result<()> {
    let mut directory = DirectoryFollower::new();
    let mut buffer = vec![0; 64 * 1024];
    while let Ok(count) = read(&pty.master, &mut buffer) {
        service.set_behind(true);
        let mut shown = 0;
        for found in tracker.feed(&buffer[..count]) {
            write_all(stdout(), &buffer[shown..found.hide.start])?;
            shown = found.hide.end;
            match found.mark {
                Mark::Exit => return Ok(()),
                Mark::Start => {}
                Mark::Prompt => directory.follow(pty),
                Mark::Take => {
                    directory.follow(pty);
                    service.hand_over(found.output);
                }
            }
        }
        write_all(stdout(), &buffer[shown..count])?;
        directory.follow_unless_flooded(pty);
        service.set_behind(false);
    }
    Ok(())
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
