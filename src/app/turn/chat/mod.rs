//! `agent chat` on a terminal.

mod conversation;
mod line;
mod offer;

pub use conversation::{ChatStart, hold};
