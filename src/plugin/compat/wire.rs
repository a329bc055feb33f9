//! The plugin's encoder, which makes up for three gaps in `nu-plugin`'s streams.
//!
//! - A stream learns that its consumer has gone only when it next yields. A silent agent or a quiet
//!   `--follow` may never yield again, and would run on after `| first` had returned.
//! - A byte stream's error is replaced by a bare "I/O error", though the protocol can carry it whole.
//! - A byte stream's chunks are encoded as arrays of numbers, which takes longer than making them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use nu_plugin::{MsgPackSerializer, PluginEncoder};
use nu_plugin_core::Encoder;
use nu_plugin_protocol::{PluginCallResponse, PluginInput, PluginOutput, StreamData, StreamId};
use nu_protocol::shell_error::io::IoError;
use nu_protocol::{ByteStream, ByteStreamType, LabeledError, ShellError, Signals, Span};

use rmp::encode;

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
    static FAILURE: RefCell<Option<LabeledError>> = const { RefCell::new(None) };
}

/// A byte stream for a command to return. `fill` adds the next chunk, or gives false at the end.
/// Bytes that it added before an error are sent ahead of that error.
pub fn byte_stream(
    span: Span,
    kind: ByteStreamType,
    mut fill: impl FnMut(&mut Vec<u8>) -> app::Result<bool> + Send + 'static,
) -> ByteStream {
    let mut goes_on = true;
    #[allow(clippy::result_large_err, reason = "the error type is Nushell's")]
    ByteStream::from_fn(span, Signals::empty(), kind, move |chunk| {
        if goes_on {
            goes_on = fill(chunk).unwrap_or_else(|error| {
                FAILURE.set(Some(labeled(error, span)));
                false
            });
        }
        Ok(goes_on || !chunk.is_empty())
    })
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
            PluginOutput::Data(stream, StreamData::Raw(Ok(chunk))) => {
                return write_chunk(*stream, chunk, writer)
                    .map_err(|error| IoError::new_internal(error, "Could not write to Nushell").into());
            }
            PluginOutput::End(stream) => {
                if let Some(error) = FAILURE.take() {
                    MsgPackSerializer.encode(&PluginOutput::Data(*stream, StreamData::Raw(Err(error))), writer)?;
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

/// `{Data: [stream, {Raw: {Ok: chunk}}]}`, with the chunk as MessagePack's own binary type.
fn write_chunk(stream: StreamId, chunk: &[u8], writer: &mut impl Write) -> io::Result<()> {
    let variant = |message: &mut Vec<u8>, name| encode::write_map_len(message, 1).and(encode::write_str(message, name));
    let mut message = Vec::with_capacity(chunk.len() + 32);
    variant(&mut message, "Data")?;
    encode::write_array_len(&mut message, 2)?;
    encode::write_uint(&mut message, stream as u64)?;
    variant(&mut message, "Raw")?;
    variant(&mut message, "Ok")?;
    encode::write_bin(&mut message, chunk)?;
    writer.write_all(&message)
}
