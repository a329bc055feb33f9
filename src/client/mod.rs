//! An agent's socket, as one stream of typed events.

mod answer;
mod ask;
mod connection;
mod error;
mod exchange;
mod frames;

pub use answer::AnswerText;
pub use ask::{ask, ping};
pub use connection::{Connection, Step};
pub use error::ClientError;
pub use exchange::Exchange;
pub use frames::Frame;
