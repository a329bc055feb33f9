//! One prompt and its reply: what `send`, `chat` and `analyze` have in common.

mod approvals;
mod cancel;
pub mod chat;
mod explain;
mod reply;
mod request;
#[cfg(test)]
mod tests;
mod typed;

pub use approvals::Approvals;
pub use cancel::{CancelRequest, cancel};
pub use explain::{SEND_LESS, explain};
pub use reply::{Reply, TICK};
pub use request::{SessionChoice, Turn, TurnRequest, working_directory};
pub use typed::ask_typed;
