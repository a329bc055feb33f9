//! Adding, removing and stopping the agents of the local host.

mod add;
mod local_root;
mod remove;

pub use add::{AddRequest, BackendRequest, ServerRequest, add};
pub use remove::{Removal, remove, stop};
