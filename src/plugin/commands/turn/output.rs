//! The forms that a reply takes in a pipeline: its text, JSON lines or event rows.

use std::time::Duration;

use nu_protocol::{ByteStreamType, PipelineData, Value};

use crate::app::turn::{Reply, TICK};
use crate::app::{Caller, Result};
use crate::client::{Frame, Step};
use crate::history::{Log, Query};
use crate::plugin::commands::tables::events;
use crate::plugin::compat::wire;
use crate::plugin::display;
use crate::plugin::rows;
use crate::plugin::shell::Shell;
use crate::text::escape_hazards;

/// Frames that are already waiting are joined, up to this size: each chunk costs a round trip.
const CHUNK: usize = 8192;

/// The reply on the terminal if the call is displayed. Else it is the whole text, so that no command gets half of one.
pub fn shown_or_text(shell: &Shell, mut reply: Reply) -> Result<PipelineData> {
    if shell.is_displayed() {
        reply.show(None).map(|()| display::shown(shell, reply.text()))
    } else if shell.args.switch("stream") {
        Ok(text(shell, reply))
    } else {
        Ok(display::markdown(shell, reply.collect()?.to_owned()))
    }
}

/// The exact answer text, as it comes.
fn text(shell: &Shell, mut reply: Reply) -> PipelineData {
    reply.show_calls();
    bytes(shell, reply, |reply, _, chunk| chunk.extend(reply.take_text().as_bytes()))
}

/// The frames as they came, a line each.
pub fn lines(shell: &Shell, reply: Reply) -> PipelineData {
    bytes(shell, reply, |_, frame, chunk| chunk.extend(escape_hazards(&frame.line).iter().chain(b"\n")))
}

fn bytes(shell: &Shell, mut reply: Reply, write: fn(&mut Reply, &Frame, &mut Vec<u8>)) -> PipelineData {
    let caller = shell.clone();
    let stream = wire::byte_stream(shell.head, ByteStreamType::String, move |chunk| {
        loop {
            let step = reply.step(if chunk.is_empty() { TICK } else { Duration::ZERO }, None);
            // Nushell loses a byte stream's error when it feeds a program, or `lines`.
            if let Some(error) = step.as_ref().err().filter(|_| caller.stop().is_none()) {
                crate::ui::warn(&error.what);
            }
            match step? {
                Step::Frame(frame) => write(&mut reply, &frame, chunk),
                Step::Idle => return Ok(true),
                Step::End => return Ok(false),
            }
            // Text goes out before the user is asked anything.
            if chunk.len() >= CHUNK || reply.has_open_approval() {
                return Ok(true);
            }
        }
    });
    PipelineData::byte_stream(stream, None)
}

pub fn event_rows(shell: &Shell, mut reply: Reply) -> PipelineData {
    let (span, query) = (shell.head, Query::all(Log::Events));
    let frames = std::iter::from_fn(move || reply.next_frame().transpose());
    let rows = frames.zip(0..).filter_map(move |(frame, seq)| {
        let entry = frame.map(|frame| query.entry(seq, &frame.line).ok().flatten()).transpose()?;
        Some(entry.map(|entry| Value::record(events::columns(entry, span), span)))
    });
    display::tagged(shell, &events::view(), rows::stream(shell, rows))
}
