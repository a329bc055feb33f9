//! Child tasks: starting them, waiting for them and cancelling them.

mod address;
mod checks;
mod control;
pub mod inbox;
mod narration;
mod spawn;
mod wait;

pub use address::{ChildAddress, ChildOutcome, ChildRef, Family, outcome};
pub use control::{cancel, retry};
pub use spawn::{SpawnRequest, Spawning, TaskLines};
pub use wait::{Awaited, EndedRun, WaitRequest, wait, wait_for_runs};
