//! Bytes for the module that go round the plugin wire, which decodes them one at a time: the command's stream gives the
//! path of a FIFO for its wrapper to open, and after that only an error, if there is one.
//!
//! Tested by `tests/e2e/compat.rs`.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use nu_protocol::{ListStream, PipelineData, PipelineMetadata, Signals, Span, Value};

use crate::sys::file::{make_fifo, open_fifo_for_writing};
use crate::sys::socket::private_folder;

/// `nu/agent/plugin.nu` looks for this.
const CONTENT_TYPE: &str = "application/x-agent-rows";
const LOOK_FOR_READER: Duration = Duration::from_micros(200);

pub struct SidePipe {
    folder: tempfile::TempDir,
}

impl SidePipe {
    pub fn new() -> io::Result<Self> {
        let pipe = Self { folder: private_folder()? };
        make_fifo(&pipe.path())?;
        Ok(pipe)
    }

    fn path(&self) -> PathBuf {
        self.folder.path().join("rows")
    }

    /// The command's result. `write` runs once the wrapper has opened the pipe, and may give an error to end with.
    pub fn fed_by(
        self,
        span: Span,
        is_stopped: impl Fn() -> bool + Send + 'static,
        write: impl FnOnce(File) -> Option<Value> + Send + 'static,
    ) -> PipelineData {
        let path = Value::string(self.path().to_string_lossy(), span);
        let error = std::iter::once_with(move || write(self.open(is_stopped)?)).flatten();
        let stream = ListStream::new(std::iter::once(path).chain(error), span, Signals::empty());
        PipelineData::list_stream(stream, PipelineMetadata::default().with_content_type(Some(CONTENT_TYPE.into())))
    }

    fn open(self, is_stopped: impl Fn() -> bool) -> Option<File> {
        while !is_stopped() {
            match open_fifo_for_writing(&self.path()).ok()? {
                Some(pipe) => return Some(pipe),
                None => thread::sleep(LOOK_FOR_READER),
            }
        }
        None
    }
}
