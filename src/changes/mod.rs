//! What a run did to a project's files, and the way back: snapshots, diffs, undo and checkouts.
//!
//! The user's `git` says which files are ignored, and keeps their bytes in a git folder of our
//! own. Files are read and written here and never by git, so no filter, attribute or hook can
//! change them, and nothing is written to the user's repository.

mod authorship;
mod blobs;
mod change_set;
pub mod checkout;
mod checkout_git;
mod compare;
mod disk;
mod git;
pub mod patch;
mod path;
mod recording;
mod repository;
mod rewrite;
mod snapshot;
mod store;
mod survey;
mod sweep;
mod timeline;
pub mod undo;

pub use authorship::{CallKind, CallWindow, named_by_command, real_paths};
pub use blobs::Progress;
pub use change_set::{ChangeOrigin, ChangeSet, ChangesError, FileChange, Standing};
pub use git::UserGit;
pub use recording::{Recording, ReportedEdit, mark_waiting, note_unrecorded, settle};
pub use repository::Head;
pub use rewrite::{FileOutcome, FileResult, Rewritten};
pub use store::ChangeStore;
pub use survey::Project;
pub use sweep::sweep_all;
pub use timeline::{Picked, Recorded, Timeline};

#[cfg(test)]
pub mod tests;
