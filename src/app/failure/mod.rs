//! What follows a failed command.

pub mod advisor;
pub mod after_command;
pub mod analysis;
mod capture;
mod card;
mod checks;
mod context;
pub mod examine;
pub mod log;
mod offer;
mod present;
pub mod state;
pub mod typed_ahead;

pub use checks::checks;
pub use context::context;
