//! The process between the host and an ACP agent, which sees to it that nothing is left running.
//!
//! Agents start commands in process groups of their own, so signalling a group is not enough. On
//! Linux the guard adopts every orphan below it, and ends them all when the agent exits, when the
//! host tells it to, or when the host is killed.

use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Selects this role: `nu_plugin_agent host --guard PROGRAM ARGS...`
pub const FLAG: &str = "--guard";
/// How long processes get to exit before they are killed.
const GRACE: Duration = Duration::from_secs(1);

pub fn main(command: &[OsString]) -> ExitCode {
    let Some((program, args)) = command.split_first() else { return ExitCode::FAILURE };
    guard(Command::new(program).args(args)).unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "can't run {}: {error}", program.display());
        127.into()
    })
}

fn guard(command: &mut Command) -> std::io::Result<ExitCode> {
    let mut signals = Signals::new([SIGCHLD, SIGTERM, SIGINT, SIGHUP])?;
    #[cfg(target_os = "linux")]
    {
        rustix::process::set_child_subreaper(Some(getpid()))?;
        rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
    }
    let agent = Pid::from_child(&command.process_group(0).spawn()?);
    // The pipes are the agent's alone, so that the host sees it close them.
    let null = std::fs::File::options().read(true).write(true).open("/dev/null")?;
    rustix::stdio::dup2_stdin(&null)?;
    rustix::stdio::dup2_stdout(&null)?;
    let mut code = None;
    for signal in signals.forever() {
        reap(agent, &mut code);
        if signal != SIGCHLD || code.is_some() {
            break;
        }
    }
    let start = Instant::now();
    signal_all(agent, Signal::TERM);
    while reap(agent, &mut code) && start.elapsed() < GRACE * 3 {
        std::thread::sleep(Duration::from_millis(10));
        if start.elapsed() > GRACE {
            signal_all(agent, Signal::KILL);
        }
    }
    Ok(ExitCode::from(code.unwrap_or(1) as u8))
}

/// Collects the children that have exited, notes the agent's code, and says whether any are left.
fn reap(agent: Pid, code: &mut Option<i32>) -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some((pid, status))) if pid == agent => {
                *code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
            }
            Ok(Some(_)) => {}
            Ok(None) => return true,
            Err(_) => return false,
        }
    }
}

fn signal_all(agent: Pid, signal: Signal) {
    let descendants = descendants();
    if descendants.is_empty() {
        let _ = kill_process_group(agent, signal);
    }
    for pid in descendants {
        let _ = kill_process(pid, signal);
    }
}

/// Every process below this one. Without `/proc` there are none to be found.
fn descendants() -> Vec<Pid> {
    let with_parent = |entry: std::fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let after_name = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        Some((pid, Pid::from_raw(after_name.split_whitespace().nth(1)?.parse().ok()?)?))
    };
    let mut others: Vec<_> =
        std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = vec![getpid()];
    while let Some(position) = others.iter().position(|(_, parent)| family.contains(parent)) {
        family.push(others.swap_remove(position).0);
    }
    family.split_off(1)
}
