//! This process, and what can be learnt of others.

use std::fs::File;
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};

use rustix::process::{Pid, Signal, WaitOptions, kill_process};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

pub use super::os::{arguments_and_environment, directory_of, own_program, parent_of, program_of, start_of};
pub use libc::{
    SIGABRT, SIGALRM, SIGBUS, SIGCHLD, SIGCONT, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV,
    SIGSYS, SIGTERM, SIGTRAP, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH, SIGXCPU, SIGXFSZ,
};

/// The leader of the session that a process is in, if it can be seen from here.
pub fn session_of(pid: u32) -> Option<u32> {
    let process = visible(pid.cast_signed())?;
    // SAFETY: the call takes no pointer.
    let leader = visible(unsafe { libc::getsid(process.as_raw_pid()) })?;
    Some(leader.as_raw_pid().cast_unsigned())
}

/// The group that a process is in, if it can be seen from here.
pub(super) fn group_of(process: Pid) -> Option<Pid> {
    // SAFETY: the call takes no pointer.
    visible(unsafe { libc::getpgid(process.as_raw_pid()) })
}

/// Linux gives 0 for a leader outside this container, and for the session that init starts in. rustix's own calls take
/// that for impossible.
fn visible(id: libc::pid_t) -> Option<Pid> {
    Pid::from_raw(id.max(0))
}

/// Collects every child that has exited, up to `child`. Gives that one's status if it has exited or stopped.
pub fn reap(child: u32) -> Option<ExitStatus> {
    let mut ended =
        std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG | WaitOptions::UNTRACED).ok().flatten());
    let (_, status) = ended.find(|(pid, _)| pid.as_raw_pid().cast_unsigned() == child)?;
    Some(ExitStatus::from_raw(status.as_raw()))
}

/// Runs `work` in a copy of this process that has no terminal, and that nobody waits for. There must be only one thread.
pub fn in_the_background(work: impl FnOnce()) -> io::Result<()> {
    let null = File::options().read(true).write(true).open("/dev/null")?;
    let detached = || {
        let _ = rustix::process::setsid();
        let _ = dup2_stdin(&null).and(dup2_stdout(&null)).and(dup2_stderr(&null));
        work();
        0
    };
    fork(detached).map(drop)
}

/// Runs `child` in a copy of this process, which exits with the code that it gives. There must be only one thread.
pub(super) fn fork(child: impl FnOnce() -> i32) -> io::Result<u32> {
    // SAFETY: with one thread, no lock is held that the copy could wait for.
    match unsafe { libc::fork() } {
        -1 => Err(io::Error::last_os_error()),
        0 => {
            let code = child();
            // SAFETY: the copy ends without running the parent's exit handlers.
            unsafe { libc::_exit(code) }
        }
        pid => Ok(pid.cast_unsigned()),
    }
}

/// Makes `command` start in a session of its own, with no terminal and none of this process's other open files.
pub fn detach(command: &mut Command) -> &mut Command {
    // SAFETY: the closure makes system calls only, and allocates nothing.
    unsafe {
        command.pre_exec(|| {
            super::os::close_others_on_exec();
            Ok(rustix::process::setsid().map(drop)?)
        })
    }
}

/// Sends this process's standard error to a file.
pub fn redirect_errors(to: &File) -> io::Result<()> {
    Ok(dup2_stderr(to)?)
}

/// Raises the limit on open files to what the host has use for, if it may, and gives the limit.
pub fn raise_open_file_limit() -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    /// Below macOS's `OPEN_MAX`, past which the call fails.
    const ENOUGH: u64 = 4096;
    let limit = getrlimit(Resource::Nofile);
    let (current, wanted) = (limit.current.unwrap_or(ENOUGH), limit.maximum.unwrap_or(ENOUGH).min(ENOUGH));
    let is_raised = current < wanted && setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit }).is_ok();
    (if is_raised { wanted } else { current.min(ENOUGH) }) as usize
}

/// A process that has gone is no error.
pub fn send_signal(pid: u32, signal: i32) {
    if let Some((pid, signal)) = Pid::from_raw(pid.cast_signed()).zip(Signal::from_named_raw(signal)) {
        let _ = kill_process(pid, signal);
    }
}

/// Does to the parent process what Ctrl-C does.
pub fn interrupt_parent() {
    send_signal(std::os::unix::process::parent_id(), SIGINT);
}

/// Makes a file size limit an error from `write`, instead of this process's death.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Default::default()).map(drop)
}

pub fn uid() -> u32 {
    rustix::process::getuid().as_raw()
}

pub fn gid() -> u32 {
    rustix::process::getgid().as_raw()
}

/// This program's file. After an upgrade that is the new one, which Linux names with a suffix.
pub fn installed_program() -> io::Result<std::path::PathBuf> {
    let path = std::env::current_exe()?;
    Ok(path.to_str().and_then(|path| path.strip_suffix(" (deleted)")).map_or_else(|| path.clone(), Into::into))
}
