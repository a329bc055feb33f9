//! Adding, removing and stopping the agents of the local host.

mod add;
mod options;
mod remove;

pub use add::{AddRequest, ServerRequest, add, missing_program};
pub use options::offer;
pub use remove::{Removal, remove, remove_sessions, stop};
