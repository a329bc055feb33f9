//! The ACP back end: any agent that speaks version 1 of the Agent Client Protocol.

mod backend;
mod call;
mod file_diff;
mod framing;
pub mod guard;
mod ledger;
mod own_history;
mod permission;
mod process;
mod prompt;
mod protocol;
mod questions;
mod report;
mod session;
mod settings;
mod windows;
mod worker;
mod workers;

pub use backend::AcpBackend;
