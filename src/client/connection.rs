//! One connection to a socket, and how it can fail.

use std::io;
use std::io::ErrorKind;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;
use tokio::runtime::Runtime;

use super::frames::{Frame, FrameDecoder};
use crate::abi::{Event, Request, RequestError};
use crate::jsonl::LineError;
use crate::sys::socket::ShortPath;

pub enum Step {
    Frame(Frame),
    /// Nothing came in the time allowed.
    Idle,
    End,
}

/// One request and its reply. No call blocks for longer than it is told to, so callers stay
/// responsive to Ctrl-C. Dropping it disconnects.
pub struct Connection {
    stream: UnixStream,
    runtime: Runtime,
    outgoing: Vec<u8>,
    incoming: Vec<u8>,
    decoder: FrameDecoder,
    ended: bool,
}

impl Connection {
    pub fn open(socket: &Path, request: Vec<u8>) -> Result<Self, ClientError> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().enable_time().build()?;
        let stream = runtime.block_on(connect(socket)).map_err(|error| match error.kind() {
            ErrorKind::NotFound => ClientError::Missing,
            ErrorKind::PermissionDenied => ClientError::Forbidden,
            _ if socket.metadata().is_ok_and(|found| !found.file_type().is_socket()) => ClientError::NotASocket,
            ErrorKind::ConnectionRefused => ClientError::Dead,
            ErrorKind::WouldBlock => io::Error::other("the server's queue of connections is full").into(),
            _ => ClientError::Io(error),
        })?;
        let incoming = Vec::with_capacity(64 << 10);
        let mut connection =
            Self { stream, runtime, outgoing: Vec::new(), incoming, decoder: FrameDecoder::default(), ended: false };
        connection.write(&request);
        Ok(connection)
    }

    /// Writes what the socket takes now. The rest goes out while `next` waits.
    pub fn write(&mut self, line: &[u8]) {
        self.outgoing.extend_from_slice(line);
        if let Ok(count) = self.stream.try_write(&self.outgoing) {
            self.outgoing.drain(..count);
        }
    }

    /// With no `wait`, only bytes that were already read are looked at.
    pub fn next(&mut self, wait: Duration) -> Result<Step, ClientError> {
        if let Some(frame) = self.decoder.next()? {
            return Ok(Step::Frame(frame));
        }
        if wait.is_zero() {
            return Ok(Step::Idle);
        }
        let Self { stream, runtime, outgoing, incoming, decoder, ended } = self;
        let (mut reader, mut writer) = stream.split();
        let receive = async {
            while !*ended {
                incoming.clear();
                tokio::select! {
                    // A failed write is not reported: the server's reason for it is waiting to be read.
                    written = writer.write(outgoing), if !outgoing.is_empty() => {
                        outgoing.drain(..written.unwrap_or(outgoing.len()));
                    }
                    read = reader.read_buf(incoming) => match read {
                        Ok(0) => *ended = true,
                        Ok(_) => decoder.push(incoming),
                        // A server that closes with our bytes unread resets instead of ending.
                        Err(error) if error.kind() == ErrorKind::ConnectionReset => *ended = true,
                        Err(error) => return Err(error.into()),
                    },
                }
                if let Some(frame) = decoder.next()? {
                    return Ok(Step::Frame(frame));
                }
            }
            Ok(decoder.finish()?.map_or(Step::End, Step::Frame))
        };
        runtime.block_on(async { tokio::time::timeout(wait, receive).await.unwrap_or(Ok(Step::Idle)) })
    }
}

async fn connect(socket: &Path) -> io::Result<UnixStream> {
    UnixStream::connect(&ShortPath::to(socket)?).await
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
        Event::Pong {} => Ok(()),
        _ => Err(std::io::Error::other("the answer to a ping was not a pong").into()),
    }
}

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
