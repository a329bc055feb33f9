//! What a run did to a project's files, and the way back: snapshots, diffs, undo and checkouts.
//!
//! The user's `git` says which files are ignored, and keeps their bytes in a git folder of our
//! own. Files are read and written here and never by git, so no filter, attribute or hook can
//! change them, and nothing is written to the user's repository.

mod blobs;
mod change_set;
pub mod checkout;
mod compare;
mod disk;
mod error;
mod git;
pub mod patch;
mod path;
mod recording;
mod rewrite;
mod snapshot;
mod store;
mod survey;
mod sweep;
pub mod undo;

pub use change_set::{ChangeOrigin, ChangeSet};
pub use error::ChangesError;
pub use git::UserGit;
pub use recording::{Recording, settle};
pub use rewrite::{FileOutcome, FileResult, Rewritten};
pub use store::{ChangeStore, SetEntry};
pub use sweep::sweep_if_due;

#[cfg(test)]
mod tests;
