//! One prompt and its reply: what `send`, `chat`, `watch` and `analyze` have in common.

mod approvals;
mod cancel;

mod detached;
mod draft;
mod explain;
mod grants;
mod open_approval;
mod reply;
mod request;
mod start;
#[cfg(test)]
mod tests;
mod typed;
mod until;
mod watch;

pub use approvals::{ApprovalRule, Approvals, RequestedCall};
pub use cancel::{CancelRequest, cancel};
pub use detached::report_detached;
pub use draft::{Draft, fenced, text_of, too_large};
pub use explain::explain;
pub use reply::{Reply, TICK};
pub use request::{ModelChoice, SessionChoice, Turn, TurnRequest, working_directory};
pub use typed::ask_typed;
pub use until::{CheckFailure, DEFAULT_TRIES, Until};
pub use watch::{WatchRequest, watched_run};
