//! Which tree, agent and sessions a call means.

mod agents;
mod current;
mod names;
mod runs;
mod sessions;
mod tree;

pub use agents::{agent, agent_with_history, default_agent_name, existing_agent};
pub use current::{current_session, resumable, session, session_in};
pub use names::{NameKind, parse_name};
pub use runs::{RunAddress, conversation_of_run, run};
pub use sessions::{SessionAddress, SessionRequest, SessionSelection, ShelfRequest, sessions, stored_session};
pub use tree::{existing_tree, is_local, library, local_root, tree};
