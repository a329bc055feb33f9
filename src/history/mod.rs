//! Reads what agents have stored: sessions, messages, runs, calls and children. It never writes.

mod calls;
mod child;
mod descendants;
mod entry;
pub mod files;
mod library;
pub mod lines;
mod parallel;
mod problem;
mod runs;
mod search;
mod source;
mod tree;

pub use calls::CallSummary;
pub use child::Child;
pub use descendants::{Descendant, Descendants};
pub use entry::{Entry, Log, Query};
pub use library::Library;
pub use parallel::in_batches;
pub use problem::{Reading, TreeError};
pub use runs::RunSummary;
pub use search::Search;
pub use source::{Conversation, Entries, SessionSummary};
pub use tree::{Agent, Session, Tool, Tree};
