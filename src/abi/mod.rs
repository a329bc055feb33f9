//! The CortexFS v1 agent ABI: names, paths, requests and events. No I/O.

mod content;
mod event;
pub mod extension;
mod fields;
pub mod file;
mod layout;
mod name;
mod request;
mod status;

pub use content::{content_text, tool_results};
pub use event::{Approval, Event, arguments_summary};
pub use fields::{Fields, LineError, parse_json};
pub use layout::{Layout, Shelf};
pub use name::Name;
pub use request::{Decision, Request, RequestError, Scope, SendRequest, check_cwd};
pub use status::{BUSY, CallStatus, READY, RunStatus, State};

/// The longest request line that a server reads, with its newline.
pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// The longest `input` that CortexFS can pass to its agent, as one exec argument.
pub const MAX_CORTEXFS_INPUT_BYTES: usize = 131_071;
/// The longest line that is read from a socket or a log.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The deepest JSON nesting that is read.
pub const MAX_DEPTH: usize = 128;
/// The largest control or index file. The runtime treats a bigger one as unreadable.
pub const MAX_CONTROL_BYTES: usize = 64 << 10;
