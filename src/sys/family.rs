//! Runs a program, and sees to it that nothing that it started is left running.
//!
//! Programs start others in process groups of their own, so signalling a group is not enough.

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGTERM};
use signal_hook::iterator::Signals;

use super::{os, signal};

/// How long processes get to exit before they are killed.
const GRACE: Duration = Duration::from_secs(1);
const PARENT_CHECK: Duration = Duration::from_millis(200);

/// Gives `command` this process's input and output, and gives its exit code. It and all its descendants are ended when
/// it exits, when this process is told to end, or when this process's parent is gone.
pub fn guard(command: &mut Command) -> io::Result<ExitCode> {
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
    os::adopt_orphans()?;
    end_with_the_parent();
    let program = Pid::from_child(&command.process_group(0).spawn()?);
    // The pipes are the program's alone, so that their other end sees it close them.
    let null = File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    let mut code = None;
    for signal in signals.forever() {
        reap(program, &mut code);
        if signal != SIGCHLD || code.is_some() {
            break;
        }
    }
    let start = Instant::now();
    signal_all(program, SIGTERM);
    while reap(program, &mut code) && start.elapsed() < GRACE * 3 {
        std::thread::sleep(Duration::from_millis(10));
        if start.elapsed() > GRACE {
            signal_all(program, SIGKILL);
        }
    }
    Ok(ExitCode::from(code.unwrap_or(1) as u8))
}

fn end_with_the_parent() {
    let parent = parent_id();
    std::thread::spawn(move || {
        while parent_id() == parent {
            std::thread::sleep(PARENT_CHECK);
        }
        signal::send(std::process::id(), SIGTERM);
    });
}

/// Collects the children that have exited, notes the program's code, and says whether any are left.
fn reap(program: Pid, code: &mut Option<i32>) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == program => {
                *code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            }
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

fn signal_all(program: Pid, number: i32) {
    let descendants = descendants();
    if let Some(signal) = Signal::from_named_raw(number).filter(|_| descendants.is_empty()) {
        let _ = kill_process_group(program, signal);
    }
    descendants.into_iter().for_each(|pid| signal::send(pid, number));
}

fn descendants() -> Vec<u32> {
    let mut others = os::processes_and_parents();
    let mut family = vec![std::process::id()];
    while let Some(position) = others.iter().position(|(_, parent)| family.contains(parent)) {
        family.push(others.swap_remove(position).0);
    }
    family.split_off(1)
}
