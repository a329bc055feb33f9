use super::connection::ClientError;
use crate::abi::Event;
use crate::jsonl::{Fields, LineError, Lines};

#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    /// The JSON as it came, without its line end.
    pub line: String,
    pub event: Event,
}

impl Frame {
    fn parse(line: String) -> Result<Self, LineError> {
        Ok(Self { event: Event::read(&Fields::parse(&line)?), line })
    }

    /// The run that it belongs to.
    pub fn run(&self) -> Option<String> {
        Some(Fields::parse(&self.line).ok()?.string("run")?.into_owned())
    }

    /// The error, if this frame is one that ends the request.
    pub fn refusal(&self) -> Option<ClientError> {
        let Event::Error(failure) = &self.event else { return None };
        let (code, message, help) =
            (failure.code.clone().unwrap_or_default(), failure.message.clone(), failure.help.clone());
        (!failure.recoverable).then_some(ClientError::Refused { code, message, help })
    }
}

/// Cuts bytes into frames, however they were split on the way.
pub struct FrameDecoder {
    lines: Lines,
    unread: std::collections::VecDeque<u8>,
}

impl Default for FrameDecoder {
    fn default() -> Self {
        Self { lines: Lines::of_socket(), unread: Default::default() }
    }
}

impl FrameDecoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.unread.extend(bytes);
    }

    pub fn next(&mut self) -> Result<Option<Frame>, ClientError> {
        let line = self.lines.next(&mut self.unread, None)?;
        line.map(|line| Frame::parse(line.text?.into_owned())).transpose().map_err(ClientError::BadFrame)
    }

    /// The last frame, if the stream ended without a newline.
    pub fn finish(&mut self) -> Result<Option<Frame>, ClientError> {
        self.push(b"\n");
        self.next().map_err(|_| ClientError::CutFrame)
    }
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
            prop_assert_eq!(events, deltas.into_iter().map(|(text, _)| Event::Delta { text }).collect::<Vec<_>>());
        }
    }
}
