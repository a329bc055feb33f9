//! What follows a failed command.

pub mod advisor;
pub mod after_command;
pub mod capture;
mod checks;
pub mod state;

pub use checks::checks;
pub use state::context;
