//! The tables of what agents have stored. None needs a running agent.

mod agents;
mod children;
mod entries;
mod sessions;
mod summaries;
mod table;
pub mod transcript;
mod warnings;

pub use agents::{AgentStatus, agents, status, tools};
pub use children::{ChildrenRequest, FoundChild, children};
pub use entries::{EntriesRequest, entries, search};
pub use sessions::{SessionListing, session_completions, sessions};
pub use summaries::{calls, latest, pack, pack_items, runs};
pub use table::SessionTable;
