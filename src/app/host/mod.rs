//! Supervising the local host: starting it, asking it, and what it needs from the caller's shell.

mod env;
mod faults;
mod link;

pub use env::send_env;
pub use faults::host_error;
pub use link::{HostLink, ensure_running};
