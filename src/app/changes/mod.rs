//! What runs did to a project's files: listing it, undoing it, and applying a child's work.

mod listing;
mod rewrite;
mod selection;
#[cfg(test)]
mod tests;

pub use listing::{ChangeRow, diff, rows};
pub use rewrite::{RewrittenFile, apply, redo, undo};
pub use selection::{ChangeAddress, ChangesRequest};
