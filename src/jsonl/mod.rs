//! Lines of JSON, from a log, a socket or a coding agent's own files.
//!
//! [`Lines`] cuts bytes into lines, [`Fields`] reads one, and [`Search`] tells which are worth reading.

mod fields;
pub mod file;
mod lines;
mod search;
mod shortener;
mod tolerant;

pub use fields::{Fields, LineError, decode_string, parse_json, parse_time};
pub use lines::{Backward, LineStart, Lines, check_encoding, start_of_last};
pub use search::Search;
pub use tolerant::or_default;
pub(crate) use tolerant::tolerant;

/// The longest line that is read from a socket or a log.
pub const MAX_LINE_BYTES: usize = 16 << 20;
