//! The plugin's encoder, which also notices when the consumer of a stream has gone.
//!
//! `nu-plugin` tells a stream so only when it next yields. A silent agent or a quiet `--follow`
//! may never yield again, and would run on after `| first` had returned.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use nu_plugin::{MsgPackSerializer, PluginEncoder};
use nu_plugin_core::Encoder;
use nu_plugin_protocol::{PluginCallResponse, PluginInput, PluginOutput, StreamId};
use nu_protocol::ShellError;

use super::Stop;

/// Why a call must end. The first reason stands.
pub type StopCell = Arc<OnceLock<Stop>>;

static STREAMS: Mutex<BTreeMap<StreamId, StopCell>> = Mutex::new(BTreeMap::new());
static SHELL_IS_GONE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// A call's response is encoded on the thread that ran it.
    static RUNNING: RefCell<Option<StopCell>> = const { RefCell::new(None) };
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
        if let PluginOutput::CallResponse(_, PluginCallResponse::PipelineData(header)) = message {
            streams().extend(header.stream_id().zip(RUNNING.take()));
        }
        MsgPackSerializer.encode(message, writer)
    }

    fn decode(&self, reader: &mut impl BufRead) -> Result<Option<PluginOutput>, ShellError> {
        MsgPackSerializer.decode(reader)
    }
}
