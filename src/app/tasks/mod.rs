//! Child tasks: starting them, waiting for them and cancelling them.

mod address;
mod cancel;
mod outcome;
mod spawn;
mod wait;

pub use address::{ChildAddress, Family};
pub use cancel::cancel;
pub use outcome::{ChildOutcome, outcome};
pub use spawn::{SpawnRequest, Spawning, TaskLines};
pub use wait::{Awaited, wait};
