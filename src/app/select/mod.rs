//! Which tree, agent and sessions a call means.

mod agents;
mod current;
mod sessions;

pub use agents::{
    NameKind, agent, agent_with_history, default_agent_name, existing_agent, existing_tree, is_local, library,
    local_root, parse_name, tree,
};
pub use current::{current_session, resumable, session, session_in};
pub use sessions::{
    AreaRequest, RunAddress, SessionAddress, SessionRequest, SessionSelection, conversation_of_run, run, sessions,
    stored_session,
};
