//! This process, and what can be learnt of others.

use std::fs::File;
use std::io;
use std::os::unix::process::CommandExt;
use std::process::Command;

pub use super::os::{directory_of, own_program};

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
    Ok(rustix::stdio::dup2_stderr(to)?)
}
