//! What serves an agent: the local host, or CortexFS. Everything that differs between them is here.

mod cortexfs;
mod kind;

pub use kind::{CancelError, Cancelled, Runtime};
