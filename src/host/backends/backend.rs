use std::pin::Pin;
use std::time::Duration;

use crate::host::fault::Result;
use crate::host::store::Ending;
use crate::host::turn::HostTurn;

/// A future that a trait object can return. The host has one thread, so it need not be `Send`.
pub type Eventually<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// What answers an agent's prompts. One value serves all of its runs, several at a time.
pub trait Backend {
    /// Performs one run. It must return soon after the run is halted, with the ending that was asked for.
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>>;

    /// Lets go of what it has kept warm, and has not used, for longer than `patience`.
    fn retire_unused(&self, _patience: Duration) {}

    /// Ends everything that it started.
    fn stop(&self) -> Eventually<'_, ()> {
        Box::pin(async {})
    }
}
