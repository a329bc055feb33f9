//! What serves an agent: the local host, or CortexFS. Everything that differs between them is here.

mod cancel;
mod cortexfs;
mod kind;
mod local;

pub use cancel::{CancelError, Cancelled};
pub use kind::Runtime;
