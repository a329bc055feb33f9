//! Every work-around for Nushell. Each has a test that fails if Nushell stops behaving as it assumes.

pub mod builtin;
pub mod check_runner;

pub mod deprecations;
pub mod editor_keys;
pub mod killed_job;
pub mod lent_commands;
pub mod module_facts;
pub mod printed;
pub mod side_pipe;
pub mod wire;
