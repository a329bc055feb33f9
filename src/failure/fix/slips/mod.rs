//! Everyday mistakes. A fix changes only what was wrong, and there is none unless one candidate is clearly the best.

pub mod column;
pub mod command;
pub mod flag;
pub mod git;
pub mod pasted;
pub mod path;
pub mod subcommand;
pub mod suggested;
pub mod syntax;
pub mod task;
