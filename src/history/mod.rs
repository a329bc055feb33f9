//! Reads what agents have stored: sessions, messages, runs, calls and children. It never writes.

mod calls;
mod child;
pub mod entry;
pub mod files;
mod joined;
mod library;

pub mod programs;

mod replay;

mod source;
pub mod transcript;
mod tree;

pub use calls::CallSummary;
pub use child::{Child, Descendant, Descendants};
pub use entry::{BilledRequest, Entry, Form, Log, Query, RunSummary, Spending, TreeError};
pub use library::Library;
pub use programs::ProgramSource;
pub use source::{Conversation, Entries, SessionSummary, Source};
pub use tree::{Agent, Session, Tool, Tree};
