//! A command's output, from a pty relay or from tmux. Nushell gives its hooks none.

#[cfg(target_os = "linux")]
mod relay;
pub mod tmux;

#[cfg(target_os = "linux")]
pub use relay::{Connection, keep::Kept, main};
#[cfg(not(target_os = "linux"))]
pub use without_relay::{Connection, main};

/// Holds the relay's token in a relayed shell. Programs in other terminals inherit it, so it proves nothing.
pub const RELAY_VARIABLE: &str = "NU_AGENT_RELAY";

/// The relay needs `/proc` to start the shell again as it was started.
#[cfg(not(target_os = "linux"))]
mod without_relay {
    use std::ffi::OsString;
    use std::path::Path;
    use std::process::ExitCode;

    pub enum Connection {}

    impl Connection {
        pub fn open(_token: &str) -> Option<Self> {
            None
        }

        pub fn outer_terminal(&self) -> &Path {
            match *self {}
        }

        pub fn take_output(self) -> Option<String> {
            match self {}
        }
    }

    pub fn main(_args: &[OsString]) -> ExitCode {
        eprintln!("The relay runs on Linux only. Set `$env.config.plugins.agent.capture` to `tmux` or `off`.");
        ExitCode::FAILURE
    }
}
