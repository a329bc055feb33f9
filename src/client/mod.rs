//! An agent's socket, as one stream of typed events.

mod answer;
mod connection;
mod frames;
mod run;

use std::path::Path;
use std::time::Duration;

pub use answer::Answer;
pub use connection::{Connection, Step, is_serving};
pub use frames::Frame;
pub use run::Run;

use crate::abi::{Event, LineError, Request, RequestError};

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    #[error("there is no socket")]
    Missing,
    #[error("nothing is listening on the socket")]
    Dead,
    #[error("permission denied")]
    Forbidden,
    #[error("the path is not a socket")]
    NotASocket,
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Request(#[from] RequestError),
    #[error("a frame was refused: {0}")]
    BadFrame(LineError),
    #[error("the connection closed in the middle of a frame")]
    CutFrame,
    #[error("nothing came for {0:?}")]
    Silent(Duration),
    /// An `error` frame. The runtime's own have the code as their message.
    #[error("{message}")]
    Refused { code: String, message: String, help: Option<String> },
    #[error("the run ended with status `{0}`")]
    Ended(String),
    #[error("the stream ended with no `done`")]
    Unfinished,
}

/// Sends a request and gives the first frame of the reply, if it comes within `wait`.
pub fn ask(socket: &Path, request: &Request, wait: Duration) -> Result<Frame, ClientError> {
    match Connection::open(socket, request.encode()?)?.next(wait)? {
        Step::Frame(frame) => frame.refusal().map_or(Ok(frame), Err),
        Step::Idle => Err(ClientError::Silent(wait)),
        Step::End => Err(ClientError::Unfinished),
    }
}

/// Checks that the server answers now. One that takes a connection at a time does not during a run.
pub fn ping(socket: &Path, wait: Duration) -> Result<(), ClientError> {
    match ask(socket, &Request::Ping, wait)?.event {
        Event::Pong => Ok(()),
        _ => Err(std::io::Error::other("the answer to a ping was not a pong").into()),
    }
}
