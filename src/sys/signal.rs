//! Signals, by their numbers on this system.

use std::io;

pub use libc::{
    SIGABRT, SIGALRM, SIGBUS, SIGCHLD, SIGCONT, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV,
    SIGSYS, SIGTERM, SIGTRAP, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH, SIGXCPU, SIGXFSZ,
};
use rustix::process::{Pid, Signal, kill_process};

/// A process that has gone is no error.
pub fn send(pid: u32, signal: i32) {
    if let Some((pid, signal)) = Pid::from_raw(pid.cast_signed()).zip(Signal::from_named_raw(signal)) {
        let _ = kill_process(pid, signal);
    }
}

/// Does to the parent process what Ctrl-C does.
pub fn interrupt_parent() {
    send(std::os::unix::process::parent_id(), SIGINT);
}

/// Makes a file size limit an error from `write`, instead of this process's death.
pub fn survive_file_size_limit() -> io::Result<()> {
    signal_hook::flag::register(SIGXFSZ, Default::default()).map(drop)
}
