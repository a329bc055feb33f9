//! The local runtime and its back ends: the `host` role of the binary.

mod agent;
mod asking;
mod backends;
mod fault;
mod jobs;
mod lending;
mod mcp;
mod recorder;
mod requests;
mod retry;
mod role;
mod rows;
mod run;
mod server;
mod spawn;
pub mod store;
mod turn;
mod wire;
mod workload;

pub use backends::{Endpoint, NETWORK_VARIABLES};
pub use fault::Fault;
pub use role::{ALREADY_RUNNING, build_of, main};
pub use wire::fresh_child_name;
