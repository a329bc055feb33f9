//! The terminal. Text from elsewhere passes through `crate::text` before it is written.

pub mod approval;
pub mod card;
mod keyboard;
mod live;
mod markdown;
mod style;

pub use keyboard::{CTRL_C, Keyboard};
pub use live::Live;
pub use style::Style;

use crate::text::scrub;

/// The terminal's width, or 80 where it has none.
pub fn columns() -> usize {
    crate::sys::terminal::columns().unwrap_or(80)
}

/// A line on standard error, for what is worth saying but is no failure.
pub fn warn(message: &str) {
    use std::io::Write;
    let _ = std::io::stderr().write_all(format!("agent: {}\n", scrub(message)).as_bytes());
}
