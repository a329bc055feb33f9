//! The plugin's encoder, which makes up for two gaps in `nu-plugin`'s streams.
//!
//! - A stream learns that its consumer has gone only when it next yields. A silent agent or a quiet
//!   `--follow` may never yield again, and would run on after `| first` had returned.
//! - A byte stream's error is replaced by a bare "I/O error", though the protocol can carry it whole.
//!
//! Tested here, and by `tests/e2e/compat.rs`.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Cursor, Read, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use nu_plugin::{MsgPackSerializer, PluginEncoder};
use nu_plugin_core::Encoder;
use nu_plugin_protocol::{PluginCallResponse, PluginInput, PluginOutput, StreamData, StreamId};

use nu_protocol::{ByteStream, ByteStreamType, LabeledError, ShellError, Signals, Span};

use crate::app::{self, Stop};
use crate::plugin::errors::labeled;

/// Why a call must end. The first reason stands.
pub type StopCell = Arc<OnceLock<Stop>>;

static STREAMS: Mutex<BTreeMap<StreamId, StopCell>> = Mutex::new(BTreeMap::new());
static SHELL_IS_GONE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// A call's response is encoded on the thread that ran it.
    static RUNNING: RefCell<Option<StopCell>> = const { RefCell::new(None) };
    /// So is its stream, and this is the error that the stream ended on.
    /// Were it encoded elsewhere, the stream would still fail, with less to say.
    static FAILURE: RefCell<Option<LabeledError>> = const { RefCell::new(None) };
}

/// A byte stream for a command to return. `fill` adds the next chunk, or gives false at the end.
/// Bytes that it added before an error are sent ahead of that error.
pub fn byte_stream(
    span: Span,
    kind: ByteStreamType,
    fill: impl FnMut(&mut Vec<u8>) -> app::Result<bool> + Send + 'static,
) -> ByteStream {
    let chunks = Chunks { fill, span, chunk: Cursor::default(), goes_on: true, failure: None };
    ByteStream::read(chunks, span, Signals::empty(), kind)
}

struct Chunks<F> {
    fill: F,
    span: Span,
    chunk: Cursor<Vec<u8>>,
    goes_on: bool,
    failure: Option<LabeledError>,
}

impl<F: FnMut(&mut Vec<u8>) -> app::Result<bool>> Read for Chunks<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.goes_on && self.chunk.fill_buf()?.is_empty() {
            self.chunk.set_position(0);
            self.chunk.get_mut().clear();
            let filled = (self.fill)(self.chunk.get_mut());
            self.goes_on = matches!(filled, Ok(true));
            self.failure = filled.err().map(|error| labeled(error, self.span));
        }
        let count = self.chunk.read(buffer)?;
        let Some(failure) = self.failure.take_if(|_| count == 0) else { return Ok(count) };
        FAILURE.set(Some(failure.clone()));
        // A debug build of Nushell's crates panics on the kind `Other`.
        Err(io::Error::new(io::ErrorKind::InvalidData, failure))
    }
}

/// Has `stop` set when the stream that this thread's call returns is dropped.
pub fn watch_response(stop: StopCell) {
    RUNNING.set(Some(stop));
}

pub fn shell_is_gone() -> bool {
    SHELL_IS_GONE.load(Ordering::Acquire)
}

fn streams() -> MutexGuard<'static, BTreeMap<StreamId, StopCell>> {
    STREAMS.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
pub struct Wire;

impl PluginEncoder for Wire {
    fn name(&self) -> &str {
        MsgPackSerializer.name()
    }
}

impl Encoder<PluginInput> for Wire {
    fn encode(&self, message: &PluginInput, writer: &mut impl Write) -> Result<(), ShellError> {
        MsgPackSerializer.encode(message, writer)
    }

    fn decode(&self, reader: &mut impl BufRead) -> Result<Option<PluginInput>, ShellError> {
        let message = MsgPackSerializer.decode(reader);
        match &message {
            Ok(Some(PluginInput::Drop(stream))) => {
                if let Some(stop) = streams().remove(stream) {
                    stop.get_or_init(|| Stop::ConsumerLeft);
                }
            }
            Ok(Some(_)) => {}
            Ok(None) | Err(_) => SHELL_IS_GONE.store(true, Ordering::Release),
        }
        message
    }
}

impl Encoder<PluginOutput> for Wire {
    fn encode(&self, message: &PluginOutput, writer: &mut impl Write) -> Result<(), ShellError> {
        match message {
            PluginOutput::CallResponse(_, PluginCallResponse::PipelineData(header)) => {
                streams().extend(header.stream_id().zip(RUNNING.take()));
            }
            PluginOutput::Data(stream, StreamData::Raw(Err(_))) => {
                if let Some(whole) = FAILURE.take() {
                    return MsgPackSerializer.encode(&PluginOutput::Data(*stream, StreamData::Raw(Err(whole))), writer);
                }
            }
            _ => {}
        }
        MsgPackSerializer.encode(message, writer)
    }

    fn decode(&self, reader: &mut impl BufRead) -> Result<Option<PluginOutput>, ShellError> {
        MsgPackSerializer.decode(reader)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_that_failed_never_looks_complete_on_any_thread() {
        let stream = byte_stream(Span::test_data(), ByteStreamType::String, |chunk| {
            chunk.extend(b"half");
            Err(app::error("It broke", "here", app::Place::Command, ""))
        });
        let read = std::thread::spawn(|| {
            let mut text = String::new();
            (stream.reader().unwrap().read_to_string(&mut text).is_err(), text)
        });
        assert_eq!(read.join().unwrap(), (true, "half".to_owned()));
    }
}
