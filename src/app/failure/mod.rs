//! What follows a failed command.

pub mod advisor;
pub mod after_command;
pub mod analysis;
pub mod capture;
mod checks;
mod context;
pub mod examine;
pub mod log;

pub mod state;

pub use checks::checks;
pub use context::context;
