//! The forms that a reply takes in a pipeline: its text, JSON lines or event rows.

use std::time::Duration;

use nu_protocol::{ByteStreamType, PipelineData, Value};

use crate::app::turn::{Reply, TICK};
use crate::app::{Caller, Result};
use crate::client::{Frame, Step};
use crate::history::{Form, Log, Query};
use crate::plugin::commands::tables::entries;
use crate::plugin::compat::wire;
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows};
use crate::terminal::{ReplyScreen, Typing};
use crate::text::escape_hazards;

/// Frames that are already waiting are joined, up to this size: each chunk costs a round trip.
const CHUNK: usize = 8192;

/// The reply on the terminal if the call is displayed. Else it is the whole text, so that no command gets half of one.
pub fn shown_or_text(shell: &Shell, mut reply: Reply) -> Result<PipelineData> {
    if shell.is_displayed() {
        show(shell, &mut reply).map(|()| display::shown(shell, reply.text()))
    } else if shell.args.switch("stream") {
        Ok(text(shell, reply))
    } else {
        Ok(display::markdown(shell, reply.collect()?.to_owned()))
    }
}

pub fn show(shell: &Shell, reply: &mut Reply) -> Result<()> {
    let mut screen = ReplyScreen::live(shell, reply.turn(), Typing::OnTab, None);
    reply.read_into(&mut screen)
}

/// The exact answer text, as it comes.
fn text(shell: &Shell, reply: Reply) -> PipelineData {
    bytes(shell, ReplyScreen::beside(shell, reply.turn()), reply, |reply, _, chunk| {
        chunk.extend(reply.take_text().as_bytes())
    })
}

/// The frames as they came, a line each.
pub fn lines(shell: &Shell, reply: Reply) -> PipelineData {
    bytes(shell, ReplyScreen::only_asking(shell, reply.turn()), reply, |_, frame, chunk| {
        chunk.extend(escape_hazards(&frame.line).bytes().chain([b'\n']))
    })
}

fn bytes(
    shell: &Shell,
    mut screen: ReplyScreen<'static>,
    mut reply: Reply,
    write: fn(&mut Reply, &Frame, &mut Vec<u8>),
) -> PipelineData {
    let caller = shell.clone();
    let stream = wire::byte_stream(shell.head, ByteStreamType::String, move |chunk| {
        loop {
            let step = reply.step(if chunk.is_empty() { TICK } else { Duration::ZERO }, &mut screen);
            // Nushell loses a byte stream's error when it feeds a program, or `lines`.
            if let Some(error) = step.as_ref().err().filter(|_| caller.stop().is_none()) {
                crate::terminal::warn(&error.what);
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
    let (span, query) = (shell.head, Query::all(Log::Events, Form::Data));
    let mut screen = ReplyScreen::only_asking(shell, reply.turn());
    let frames = std::iter::from_fn(move || reply.next_frame(&mut screen).transpose());
    let rows = frames.zip(0..).filter_map(move |(frame, seq)| {
        let entry = frame.map(|frame| query.entry(seq, &frame.line).ok().flatten()).transpose()?;
        Some(entry.map(|entry| Value::record(entries::columns(entry, span), span)))
    });
    display::tagged(shell, &entries::view(), rows::stream(shell, rows))
}
