//! What follows a failed command.

pub mod advisor;
pub mod after_command;
pub mod analysis;
mod capture;
mod checks;
pub mod examine;
pub mod log;
mod present;
pub mod state;
mod typed_ahead;

pub use checks::checks;
