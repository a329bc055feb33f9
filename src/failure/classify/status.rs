//! What an exit code means by itself.

use crate::sys::process;

/// Signals that a fault, a limit or another process sends.
const FATAL_SIGNALS: &[(i32, &str, &str)] = &[
    (process::SIGHUP, "SIGHUP", "the terminal or the parent went away"),
    (process::SIGILL, "SIGILL", "illegal instruction"),
    (process::SIGTRAP, "SIGTRAP", "trap or breakpoint"),
    (process::SIGABRT, "SIGABRT", "the program aborted"),
    (process::SIGBUS, "SIGBUS", "bus error"),
    (process::SIGFPE, "SIGFPE", "arithmetic error"),
    (process::SIGKILL, "SIGKILL", "out of memory, a time limit, or kill -9"),
    (process::SIGSEGV, "SIGSEGV", "segmentation fault"),
    (process::SIGALRM, "SIGALRM", "a timer ran out"),
    (process::SIGTERM, "SIGTERM", "another process asked it to stop"),
    (process::SIGXCPU, "SIGXCPU", "CPU time limit exceeded"),
    (process::SIGXFSZ, "SIGXFSZ", "file size limit exceeded"),
    (process::SIGSYS, "SIGSYS", "forbidden system call"),
];

/// The signal behind Nushell's -N or another shell's 128 + N. 129 is left out: it is git's code for wrong usage.
pub fn signal(exit_code: i64) -> Option<i32> {
    match exit_code {
        -64..=-1 => i32::try_from(-exit_code).ok(),
        130..=159 => i32::try_from(exit_code - 128).ok(),
        _ => None,
    }
}

pub fn is_fatal_signal(exit_code: i64) -> bool {
    signal(exit_code).is_some_and(|signal| exit_code < 0 || FATAL_SIGNALS.iter().any(|&(number, ..)| number == signal))
}

pub fn describe(exit_code: i64) -> String {
    let signal = signal(exit_code);
    if let Some((_, name, meaning)) = FATAL_SIGNALS.iter().find(|&&(number, ..)| Some(number) == signal) {
        return format!("terminated by {name}: {meaning}");
    }
    match exit_code {
        -64..=-1 => format!("terminated by signal {}", -exit_code),
        124 => "exit code 124, which `timeout` gives when the time is up".into(),
        126 => "exit code 126: a command could not be executed".into(),
        127 => "exit code 127: a command was not found".into(),
        _ => format!("exit code {exit_code}"),
    }
}
