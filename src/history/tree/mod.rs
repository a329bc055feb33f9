//! A CortexFS v1 tree, which the local host writes too.

mod agent;
mod runs;
mod scan;
mod session;
mod source;
mod tools;

pub use agent::{Agent, Tree};
pub use session::Session;
pub use source::TreeSource;
pub use tools::Tool;
