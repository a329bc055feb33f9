//! Server-sent events, from bytes in any chunking.

/// The most bytes that one event may have.
const MAX_EVENT_BYTES: usize = 16 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct EventTooLong;

#[derive(Default)]
pub struct SseDecoder {
    line: Vec<u8>,
    data: Vec<u8>,
    after_carriage_return: bool,
    /// Each line is an event by itself, with no field name.
    is_bare: bool,
}

impl SseDecoder {
    pub fn new(is_bare: bool) -> Self {
        Self { is_bare, ..Self::default() }
    }
    /// Takes the next bytes, and gives the data of each event that they complete.
    pub fn feed(&mut self, mut bytes: &[u8]) -> Result<Vec<Vec<u8>>, EventTooLong> {
        let mut events = Vec::new();
        while let Some(&first) = bytes.first() {
            if std::mem::take(&mut self.after_carriage_return) && first == b'\n' {
                bytes = &bytes[1..];
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            self.line.extend(&bytes[..end.unwrap_or(bytes.len())]);
            if self.line.len() + self.data.len() > MAX_EVENT_BYTES {
                return Err(EventTooLong);
            }
            let Some(end) = end else { break };
            self.after_carriage_return = bytes[end] == b'\r';
            bytes = &bytes[end + 1..];
            events.extend(self.end_line());
        }
        Ok(events)
    }

    /// The event that the stream ended in, since some servers leave out the last blank line.
    pub fn finish(mut self) -> Option<Vec<u8>> {
        self.end_line().or_else(|| self.end_line())
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        let whole = std::mem::take(&mut self.line);
        let text = crate::text::decode(&whole);
        let line = text.as_bytes();
        if self.is_bare {
            return Some(line.trim_ascii().to_vec()).filter(|line| !line.is_empty());
        }
        if line.is_empty() {
            let data = std::mem::take(&mut self.data);
            return Some(data.trim_ascii().to_vec()).filter(|data| !data.is_empty());
        }
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend(data.strip_prefix(b" ").unwrap_or(data));
            self.data.push(b'\n');
        } else if let Some(error) = line.strip_prefix(b"error:") {
            // Older llama.cpp reports a failure in a field of its own.
            self.data = [b"{\"error\":", error, b"}"].concat();
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{chunks, seeded};

    fn decode<'a>(chunks: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
        let mut decoder = SseDecoder::default();
        let mut events: Vec<_> = chunks.into_iter().flat_map(|chunk| decoder.feed(chunk).unwrap()).collect();
        events.extend(decoder.finish());
        events.iter().map(|event| String::from_utf8_lossy(event).into_owned()).collect()
    }

    #[test]
    fn reads_every_spelling_one_byte_at_a_time() {
        let stream =
            "\u{feff}data: é\r\n\r\n: comment\nevent: x\ndata:a\ndata: b\n\n\n\rdata: 日本\r\rerror: 1\n\ndata: end";
        assert_eq!(decode(stream.as_bytes().chunks(1)), ["é", "a\nb", "日本", "{\"error\": 1}", "end"]);
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut decoder = SseDecoder::default();
        assert!((0..17).any(|_| decoder.feed(&[b'x'; 1 << 20]) == Err(EventTooLong)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn any_chunking_gives_what_was_sent(
            events in prop::collection::vec(("[!-~é日🦀]{1,12}", "\n|\r\n|\r", any::<bool>()), 0..8),
            sizes in prop::collection::vec(1..20usize, 1..8),
        ) {
            let encode = |(data, end, comment): &(String, String, bool)| {
                format!("{}data: {data}{end}{end}", if *comment { format!(": ping{end}") } else { String::new() })
            };
            let stream: String = events.iter().map(encode).collect();
            let sent: Vec<_> = events.into_iter().map(|event| event.0).collect();
            prop_assert_eq!(decode(chunks(stream.as_bytes(), &sizes)), sent);
        }

        #[test]
        fn any_chunking_of_noise_gives_the_same(
            stream in "(data:|error:|:| |\r|\n|\u{feff}|é|x){0,40}",
            sizes in prop::collection::vec(1..6usize, 1..8),
        ) {
            prop_assert_eq!(decode(chunks(stream.as_bytes(), &sizes)), decode([stream.as_bytes()]));
        }
    }
}
