//! `agent chat` on a terminal.

mod conversation;
mod editor;

pub use conversation::{ChatStart, hold};
