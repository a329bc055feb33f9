//! The forms that a reply can take: live on the terminal, a string, event rows or JSON lines.

use std::time::Duration;

use nu_protocol::{ByteStreamType, PipelineData, Value};

use super::reply::{Reply, TICK};
use crate::abi::Event;
use crate::app::{Caller, Result};
use crate::client::{Frame, Step};
use crate::history::{Log, Query};
use crate::plugin::commands::tables::events;
use crate::plugin::compat::wire;
use crate::plugin::rows;
use crate::ui::{Keyboard, Live};

/// Frames that are already waiting are joined, up to this size: each chunk costs a round trip.
const CHUNK: usize = 8192;

impl Reply {
    /// Renders the reply on the terminal as it arrives.
    pub fn show(&mut self, keyboard: Option<&mut Keyboard>) -> Result<()> {
        self.watch(keyboard, true)
    }

    /// Reads the whole reply. If the call is displayed, a spinner and the tool calls show progress.
    pub fn collect(&mut self) -> Result<&str> {
        if self.shell.is_displayed() {
            self.watch(None, false)?;
        }
        while let Some(frame) = self.next_frame()? {
            self.take_in(&frame.event);
        }
        Ok(self.text())
    }

    fn watch(&mut self, mut keyboard: Option<&mut Keyboard>, shows_text: bool) -> Result<()> {
        let mut live = Live::new(self.shell.colour());
        let mut activity = "waiting";
        loop {
            let event = match self.step(TICK, keyboard.as_deref_mut())? {
                Step::Frame(frame) => frame.event,
                Step::Idle => Event::Other,
                Step::End => return Ok(()),
            };
            let text = self.answer.push(&event);
            if shows_text && !text.is_empty() {
                live.text(text);
            }
            match event {
                Event::ToolCall(call) => {
                    live.note(&format!("▸ {}", call.summary()));
                    activity = "working";
                }
                Event::Notice(message) | Event::Error { message, recoverable: true, .. } => {
                    live.note(&format!("! {message}"))
                }
                Event::ApprovalRequest(_) => {
                    live.end_line();
                    continue;
                }
                Event::Reasoning => activity = "thinking",
                Event::Delta(_) | Event::ToolResult => activity = "working",
                _ => {}
            }
            live.spin(&format!("{} {activity}", self.turn.agent.name));
        }
    }

    /// The text that an event adds, where there is no live display to show a notice on.
    fn take_in(&mut self, event: &Event) -> &str {
        if let Event::Notice(notice) = event {
            crate::ui::warn(notice);
        }
        self.answer.push(event)
    }

    pub fn next_frame(&mut self) -> Result<Option<Frame>> {
        loop {
            match self.step(TICK, None)? {
                Step::Frame(frame) => return Ok(Some(frame)),
                Step::Idle => {}
                Step::End => return Ok(None),
            }
        }
    }

    /// The exact answer text.
    pub fn into_text(self) -> PipelineData {
        self.into_bytes(|reply, frame, chunk| chunk.extend(reply.take_in(&frame.event).as_bytes()))
    }

    /// The frames as they came, a line each.
    pub fn into_lines(self) -> PipelineData {
        self.into_bytes(|_, frame, chunk| chunk.extend(frame.line.iter().chain(b"\n")))
    }

    fn into_bytes(mut self, write: fn(&mut Self, &Frame, &mut Vec<u8>)) -> PipelineData {
        let stream = wire::byte_stream(self.shell.head, ByteStreamType::String, move |chunk| {
            loop {
                let step = self.step(if chunk.is_empty() { TICK } else { Duration::ZERO }, None);
                // Nushell loses a byte stream's error when it feeds a program, or `lines`.
                if let Some(error) = step.as_ref().err().filter(|_| self.shell.stop().is_none()) {
                    crate::ui::warn(&error.what);
                }
                match step? {
                    Step::Frame(frame) => write(&mut self, &frame, chunk),
                    Step::Idle => return Ok(true),
                    Step::End => return Ok(false),
                }
                // Text goes out before the user is asked anything.
                if chunk.len() >= CHUNK || self.has_open_approval() {
                    return Ok(true);
                }
            }
        });
        PipelineData::byte_stream(stream, None)
    }

    pub fn into_events(mut self) -> PipelineData {
        let (shell, query) = (self.shell.clone(), Query::all(Log::Events));
        let span = shell.head;
        let frames = std::iter::from_fn(move || self.next_frame().transpose());
        let rows = frames.zip(0..).filter_map(move |(frame, seq)| {
            let entry = frame.map(|frame| query.entry(seq, &frame.line).ok().flatten()).transpose()?;
            Some(entry.map(|entry| Value::record(events::columns(entry, span), span)))
        });
        rows::stream(&shell, rows)
    }
}
