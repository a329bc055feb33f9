//! Keeps a record of any length within bounds.

use std::io;

use memchr::{memchr2, memrchr};

use super::{LineError, MAX_LINE_BYTES};

/// Copies JSON without its inline images, and with other very long strings cut short.
#[derive(Default)]
pub struct Shortener {
    kept: Vec<u8>,
    /// Where the open string's text starts in `kept`.
    string: Option<usize>,
    is_escaped: bool,
    is_dropping: bool,
    has_overflowed: bool,
}

impl Shortener {
    /// A string is judged when it has grown to this length.
    const SAMPLE: usize = 16 << 10;
    const MAX_STRING: usize = 4 << 20;

    pub fn push(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() && !self.has_overflowed {
            let limit = bytes.len().min(Self::SAMPLE);
            let special = if self.is_escaped { Some(0) } else { memchr2(b'"', b'\\', &bytes[..limit]) };
            let (piece, rest) = bytes.split_at(special.map_or(limit, |at| at + 1));
            let mark = special.map(|at| bytes[at]).filter(|_| !self.is_escaped);
            self.is_escaped = mark == Some(b'\\');
            self.keep(piece, mark == Some(b'"'));
            bytes = rest;
        }
    }

    fn keep(&mut self, piece: &[u8], ends_in_quote: bool) {
        let before = self.kept.len();
        if !self.is_dropping {
            self.kept.extend_from_slice(piece);
        } else if ends_in_quote {
            self.kept.push(b'"');
        }
        self.has_overflowed = self.kept.len() > MAX_LINE_BYTES;
        match self.string {
            None if ends_in_quote => self.string = Some(self.kept.len()),
            Some(_) if ends_in_quote => (self.string, self.is_dropping) = (None, false),
            Some(start) if !self.is_dropping => self.judge(start, before - start),
            _ => {}
        }
    }

    fn judge(&mut self, start: usize, length_before: usize) {
        let text = &self.kept[start..];
        let (end, note) = if length_before < Self::SAMPLE && text.len() >= Self::SAMPLE && self.is_image(start) {
            (start, "")
        } else if text.len() > Self::MAX_STRING {
            // An escape, or a run of them, must not be cut in two.
            let mut end = text.len();
            while let Some(escape) = memrchr(b'\\', &text[..end]).filter(|escape| end - escape <= 6) {
                end = escape;
            }
            (start + end, " [cut at 4 MiB]")
        } else {
            return;
        };
        self.kept.truncate(end);
        self.kept.extend_from_slice(note.as_bytes());
        self.is_dropping = true;
    }

    fn is_image(&self, start: usize) -> bool {
        let key = self.kept[..start - 1].trim_ascii_end().strip_suffix(b":").unwrap_or_default();
        let is_payload = [&b"\"data\""[..], b"\"base64\"", b"\"result\""].iter().any(|name| key.ends_with(name));
        (is_payload || self.kept[start..].starts_with(b"data:")) && !self.kept[start..].contains(&b' ')
    }

    pub fn so_far(&self) -> &[u8] {
        &self.kept
    }

    pub fn finish(self) -> Result<Vec<u8>, LineError> {
        if self.has_overflowed { Err(LineError::TooLong) } else { Ok(self.kept) }
    }
}

impl io::Write for Shortener {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.push(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::jsonl::Lines;

    fn lines(file: String) -> Vec<Value> {
        let (mut reader, mut input, mut lines) = (Lines::shortening(), file.as_bytes(), Vec::new());
        while let Some(line) = reader.next(&mut input, None).unwrap() {
            lines.push(serde_json::from_str(&line.text.unwrap()).unwrap());
        }
        lines
    }

    #[test]
    fn images_are_left_out_of_a_long_line_and_text_stays() {
        let (image, text) = ("QUJD".repeat(5 << 20), "say \"hi\" \\ ".repeat(9000));
        let long = json!({"a": {"data": image}, "text": text, "url": format!("data:image/png;base64,{image}"), "z": 1});
        let expected = [json!({"a": {"data": ""}, "text": text, "url": "", "z": 1}), json!({"b": 2})];
        assert_eq!(lines(format!("\u{feff}{long}\r\n{{\"b\":2}}")), expected);
    }

    #[test]
    fn a_huge_text_is_cut_between_its_escapes() {
        for padding in 0..8 {
            let text = "x".repeat(Shortener::MAX_STRING - padding) + &"\u{1}\\\" ".repeat(9000);
            let record = lines(json!({"text": text, "z": 1}).to_string()).remove(0);
            assert!(text.starts_with(record["text"].as_str().unwrap().strip_suffix(" [cut at 4 MiB]").unwrap()));
            assert_eq!(record["z"], 1);
        }
    }
}
