use super::error::ClientError;
use crate::abi::{Event, Fields, LineError, MAX_LINE_BYTES, ToolResult, tool_results};

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// The JSON as it came, without its line end.
    pub line: Vec<u8>,
    pub event: Event,
}

impl Frame {
    fn parse(line: &[u8]) -> Result<Self, LineError> {
        Ok(Self { event: Event::from_fields(&Fields::parse(line)?), line: line.to_vec() })
    }

    /// A string field that `event` does not carry.
    pub fn field(&self, key: &str) -> Option<String> {
        Some(Fields::parse(&self.line).ok()?.string(key)?.into_owned())
    }

    pub fn tool_results(&self) -> Vec<ToolResult> {
        Fields::parse(&self.line).ok().and_then(|fields| fields.raw("content")).map(tool_results).unwrap_or_default()
    }

    /// The error, if this frame is one that ends the request.
    pub fn refusal(&self) -> Option<ClientError> {
        let Event::Error { code, message, recoverable: false } = &self.event else { return None };
        Some(ClientError::Refused { code: code.clone(), message: message.clone(), help: self.field("help") })
    }
}

/// Cuts bytes into frames, however they were split on the way.
#[derive(Default)]
pub struct FrameDecoder {
    buffer: Vec<u8>,
    start: usize,
    /// `buffer[start..searched]` has no newline.
    searched: usize,
}

impl FrameDecoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..self.start);
        (self.start, self.searched) = (0, self.searched - self.start);
        self.buffer.extend_from_slice(bytes);
    }

    pub fn next(&mut self) -> Result<Option<Frame>, ClientError> {
        loop {
            let newline = memchr::memchr(b'\n', &self.buffer[self.searched..]).map(|at| self.searched + at);
            self.searched = newline.unwrap_or(self.buffer.len());
            let line = &self.buffer[self.start..self.searched];
            if line.len() > MAX_LINE_BYTES {
                return Err(ClientError::BadFrame(LineError::TooLong));
            }
            let Some(newline) = newline else { return Ok(None) };
            (self.start, self.searched) = (newline + 1, newline + 1);
            if !line.trim_ascii().is_empty() {
                return Frame::parse(trim(line)).map(Some).map_err(ClientError::BadFrame);
            }
        }
    }

    /// The last frame, if the stream ended without a newline.
    pub fn finish(&mut self) -> Result<Option<Frame>, ClientError> {
        let Self { buffer, start, .. } = std::mem::take(self);
        let rest = trim(&buffer[start..]);
        (!rest.is_empty()).then(|| Frame::parse(rest).map_err(|_| ClientError::CutFrame)).transpose()
    }
}

fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{chunks, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_chunking_gives_the_same_frames(
            deltas in prop::collection::vec((any::<String>(), "(\r?\n){1,2}"), 0..8),
            lengths in prop::collection::vec(1..50usize, 1..5),
        ) {
            let wire: String = (deltas.iter())
                .map(|(text, end)| format!("{}{end}", serde_json::json!({"type": "delta", "text": text})))
                .collect();
            let (mut decoder, mut events) = (FrameDecoder::default(), Vec::new());
            for chunk in chunks(wire.trim_end().as_bytes(), &lengths) {
                decoder.push(chunk);
                events.extend(std::iter::from_fn(|| decoder.next().unwrap()).map(|frame| frame.event));
            }
            events.extend(decoder.finish().unwrap().map(|frame| frame.event));
            prop_assert_eq!(events, deltas.into_iter().map(|(text, _)| Event::Delta(text)).collect::<Vec<_>>());
        }
    }
}
