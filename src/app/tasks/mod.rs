//! Child tasks: starting them, waiting for them and cancelling them.

mod address;
mod cancel;
mod outcome;
mod retry;
mod runs;
mod spawn;
mod wait;

pub use address::{ChildAddress, ChildRef, Family};
pub use cancel::cancel;
pub use outcome::{ChildOutcome, outcome};
pub use retry::retry;
pub use runs::{EndedRun, wait_for_runs};
pub use spawn::{SpawnRequest, Spawning, TaskLines};
pub use wait::{Awaited, wait};
