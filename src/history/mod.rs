//! Reads what agents have stored: sessions, messages, runs, calls and children. It never writes.

mod calls;
mod child;
mod descendants;
mod entry;
pub mod files;
mod joined;
mod library;

pub mod problem;
pub mod programs;

mod replay;
pub mod runs;

mod source;
pub mod transcript;
mod tree;

pub use calls::CallSummary;
pub use child::Child;
pub use descendants::{Descendant, Descendants};
pub use entry::{Entry, Form, Log, Query};
pub use library::Library;
pub use problem::TreeError;
pub use programs::ProgramSource;

pub use runs::{RunSummary, Spending};

pub use source::{Conversation, Entries, SessionSummary, Source};
pub use tree::{Agent, Session, Tool, Tree};
