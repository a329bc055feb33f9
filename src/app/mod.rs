//! What the commands do. It sees the shell only as a [`Caller`], so all of it can be tested without `nu`.

pub mod ask;
mod caller;
pub mod changes;
pub mod doctor;
mod error;
pub mod failure;
#[cfg(test)]
pub mod fake_caller;
pub mod fixes;
pub mod host;
pub mod manage;
pub mod rows;
pub mod runtime;
pub mod select;
pub mod sink;
mod state;
pub mod tables;
pub mod tasks;
pub mod turn;
pub mod usage;

pub use caller::{Caller, Repl, Stop};
pub use error::{Error, Given, Place, Result, error};
