//! opencode: sessions, messages and their parts, in a SQLite database. Early versions kept each in a file.

mod messages;
mod sessions;
mod storage;

pub use sessions::open;
