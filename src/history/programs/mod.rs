//! The histories that coding agents keep for themselves, read in place.

mod claude;
mod codex;
mod database;
mod disk;
mod format;
mod frames;
mod gemini;
mod gemini_parts;
mod jsonl;
mod lazy;
mod opencode;
mod prompts;
mod qwen;
mod source;
mod turns;

pub use format::Variables;
pub use source::ProgramSource;
