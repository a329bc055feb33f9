//! One prompt and its reply: what `send`, `chat`, `watch` and `analyze` have in common.

mod approvals;

mod detached;
mod draft;
mod explain;
mod grants;
mod handoff;
pub mod lending;
mod open_request;
mod reply;
mod request;
mod start;
mod steering;
#[cfg(test)]
mod tests;
pub mod until;

pub use approvals::{ApprovalRule, Approvals, RequestedCall};
pub use detached::report_detached;
pub use draft::{Draft, fenced, text_of, too_large};
pub use explain::explain;
pub use handoff::{fork_of, handoff};
pub use open_request::OpenRequest;
pub use reply::{Reply, TICK};
pub use request::{ModelChoice, SessionChoice, Turn, TurnRequest, working_directory};
pub use start::{CancelRequest, WatchRequest, ask_typed, cancel, watched_run};
pub use until::{CheckFailure, DEFAULT_TRIES, Until};
