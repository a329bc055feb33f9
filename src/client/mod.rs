//! An agent's socket, as one stream of typed events.

mod answer;
mod connection;
mod exchange;
mod frames;

pub use answer::AnswerText;
pub use connection::{ClientError, Connection, Step, ask, ping};
pub use exchange::Exchange;
pub use frames::Frame;
