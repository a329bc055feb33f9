//! Claude Code: `projects/<slug>/<id>.jsonl`, with each session's sub-agents in a folder beside it.

mod copies;
mod lines;
mod record;
mod sessions;

pub use sessions::open;
