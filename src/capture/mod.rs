//! A command's output, from a pty relay or tmux.

pub fn main(_args: &[std::ffi::OsString]) -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
