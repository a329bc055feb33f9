use std::pin::Pin;
use std::time::Duration;

use crate::abi::extension::{Env, Offer};
use crate::host::fault::Result;
use crate::host::store::{Definition, Ending, Root};
use crate::host::turn::HostTurn;

/// A future that a trait object can return. The host has one thread, so it need not be `Send`.
pub type Eventually<'a, T> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// What answers an agent's prompts. One value serves all of its runs, several at a time.
pub trait Backend {
    /// Performs one run. It must return soon after the run is halted, with the ending that was asked for.
    fn answer<'a>(&'a self, turn: &'a mut HostTurn) -> Eventually<'a, Result<Ending>>;

    /// The models, options and commands that a run in `cwd` could choose from.
    fn offer<'a>(
        &'a self,
        root: &'a Root,
        definition: &'a Definition,
        cwd: &'a str,
        env: &'a Env,
    ) -> Eventually<'a, Result<Offer>>;

    /// Whether the project must be recorded around this run.
    fn can_change_files(&self, _turn: &HostTurn) -> bool {
        false
    }

    /// Lets go of what it has kept warm, and has not used, for longer than `patience`.
    fn retire_unused(&self, _patience: Duration) {}

    /// Ends what it started in one directory, or everywhere.
    fn stop<'a>(&'a self, _cwd: Option<&'a str>) -> Eventually<'a, ()> {
        Box::pin(async {})
    }
}
