//! The standard streams.

use std::io::Write;

use crate::text::scrub;

/// The terminal's width, or 80 where it has none.
pub fn columns() -> usize {
    crate::sys::terminal::columns().unwrap_or(80)
}

/// A line on standard error, for what is worth saying but is no failure.
pub fn warn(message: &str) {
    let _ = std::io::stderr().write_all(format!("agent: {}\n", scrub(message)).as_bytes());
}

/// Writes to standard output at once. A terminal that has gone is noticed elsewhere, as the shell ending.
pub fn emit(text: &str) {
    let mut stdout = std::io::stdout().lock();
    let _ = stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush());
}
