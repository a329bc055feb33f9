//! Runs a program, and sees to it that nothing that it started is left running.
//!
//! Programs start others in process groups of their own, so signalling a group is not enough. The family is every
//! descendant, and every process that inherited a variable of the guard's, which finds those whose parent has gone.

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant, SystemTime};

use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGKILL, SIGTERM};
use signal_hook::iterator::Signals;

use super::{os, process};

/// How long processes get to exit before they are killed.
const GRACE: Duration = Duration::from_secs(1);
const FAMILY_VARIABLE: &str = "NU_AGENT_GUARD";
const PARENT_CHECK: Duration = Duration::from_millis(200);

/// Gives `command` this process's input and output, and gives its exit code. It and all its descendants are ended when
/// it exits, when this process is told to end, or when this process's parent is gone.
pub fn guard(command: &mut Command) -> io::Result<ExitCode> {
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
    os::adopt_orphans()?;
    end_with_the_parent();
    let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let name = format!("{}-{}", std::process::id(), now.as_micros());
    let program = Pid::from_child(&command.env(FAMILY_VARIABLE, &name).process_group(0).spawn()?);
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
    let (start, mut members) = (Instant::now(), family(&name));
    signal_all(program, &members, SIGTERM);
    while (reap(program, &mut code) || !members.is_empty()) && start.elapsed() < GRACE * 3 {
        std::thread::sleep(Duration::from_millis(10));
        members = family(&name);
        if start.elapsed() > GRACE {
            signal_all(program, &members, SIGKILL);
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
        process::send_signal(std::process::id(), SIGTERM);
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

fn signal_all(program: Pid, members: &[u32], number: i32) {
    if let Some(signal) = Signal::from_named_raw(number).filter(|_| members.is_empty()) {
        let _ = kill_process_group(program, signal);
    }
    members.iter().for_each(|pid| process::send_signal(*pid, number));
}

fn family(name: &str) -> Vec<u32> {
    let (own, entry) = (std::process::id(), format!("{FAMILY_VARIABLE}={name}"));
    let has_the_name = |pid: &u32| {
        let started_with = os::arguments_and_environment(*pid);
        started_with
            .is_ok_and(|(_, variables)| variables.split(|byte| *byte == 0).any(|found| found == entry.as_bytes()))
    };
    let (mut family, others): (Vec<u32>, Vec<u32>) = os::processes().into_iter().partition(has_the_name);
    let mut others: Vec<_> = others.into_iter().filter_map(|pid| Some((pid, os::parent_of(pid)?))).collect();
    while let Some(position) = others.iter().position(|(_, parent)| *parent == own || family.contains(parent)) {
        family.push(others.swap_remove(position).0);
    }
    family
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_orphan_is_found_by_its_variable() {
        let name = format!("test-{}", std::process::id());
        let mut orphaning = Command::new("sh");
        orphaning.args(["-c", "sleep 60 >/dev/null 2>&1 & echo $!"]).env(FAMILY_VARIABLE, &name);
        let orphan: u32 = String::from_utf8(orphaning.output().unwrap().stdout).unwrap().trim().parse().unwrap();
        // While it is in `exec`, its variables can't be read.
        let was_found = (0..100).any(|_| family(&name).contains(&orphan));
        process::send_signal(orphan, SIGKILL);
        assert!(was_found);
    }
}
