//! The histories that coding agents keep for themselves, read in place. Each one's [`format::Format`] is with its preset.

pub mod disk;
pub mod format;
mod frames;
pub mod lazy;
pub mod prompts;
pub mod scalar;
mod source;
mod turns;

pub use source::ProgramSource;
