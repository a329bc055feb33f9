//! Requests that get one frame for an answer.

use std::path::Path;
use std::time::Duration;

use super::connection::{Connection, Step};
use super::error::ClientError;
use super::frames::Frame;
use crate::abi::{Event, Request};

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
        Event::Pong {} => Ok(()),
        _ => Err(std::io::Error::other("the answer to a ping was not a pong").into()),
    }
}
