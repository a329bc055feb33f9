//! `agent chat` on a terminal.

mod conversation;
mod editor;
mod line;
mod offer;

pub use conversation::{ChatStart, hold};
