//! Claude Code: `projects/<slug>/<id>.jsonl`, with each session's sub-agents in a folder beside it.

mod billing;
mod copies;
mod inline;
mod lines;
mod queue;
mod record;
mod sessions;

pub use sessions::open;
