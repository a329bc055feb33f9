//! What follows a failed command.

pub mod log;
pub mod state;
