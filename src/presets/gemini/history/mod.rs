//! Gemini CLI: a log of changes for each session, under `tmp/<project>/chats`. Early versions kept one document.

mod changes;
mod messages;
pub mod parts;
mod sessions;

pub use sessions::open;
