//! The tables of what agents have stored. None needs a running agent.

mod children;
mod entries;
mod sessions;
mod summaries;
pub mod transcript;
mod warnings;

pub use children::{ChildrenRequest, FoundChild, children};
pub use entries::{EntriesRequest, SessionTable, entries, search};
pub use sessions::{SessionListing, session_completions, sessions};
pub use summaries::{AgentStatus, agents, calls, latest, pack, pack_items, runs, status, tools};
pub use warnings::{Tolerance, Warnings};
