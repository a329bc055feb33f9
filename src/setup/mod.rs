//! Installs the plugin and its module for the user.

pub fn main(_args: &[std::ffi::OsString]) -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
