use std::time::Duration;

use crate::abi::RequestError;
use crate::jsonl::LineError;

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
