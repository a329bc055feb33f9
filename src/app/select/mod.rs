//! Which tree, agent and sessions a call means.

mod agents;
mod names;
mod sessions;
mod tree;

pub use agents::{agent, agent_with_history, default_agent_name, existing_agent};
pub use names::{NameKind, parse_name};
pub use sessions::{SessionAddress, SessionRequest, SessionSelection, ShelfRequest, session, sessions, stored_session};
pub use tree::{existing_tree, is_local, local_root, tree};
