//! Files of JSON records, of any size and with lines of any length, in bounded memory.

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use memchr::{memchr, memchr2, memrchr};
use regex::bytes::Regex;

use crate::abi::{LineError, MAX_LINE_BYTES};
use crate::sys::file::OpenFile;

const FIRST_BLOCK: usize = 8 << 10;
const BLOCK: usize = 128 << 10;
/// A longer line is passed through a [`Shortener`].
const LONG_LINE: usize = 1 << 20;

/// A file as it stood when it was opened, unpacked if it is compressed.
fn open(path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
    let OpenFile { mut file, size, .. } = OpenFile::open(path)?;
    if path.extension().is_some_and(|extension| extension == "zst") {
        return Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?));
    }
    if offset > 0 {
        file.seek(SeekFrom::Start(offset))?;
    }
    Ok(Box::new(file.take(size.saturating_sub(offset))))
}

pub struct Records {
    input: Box<dyn Read + Send>,
    /// `buffer[start..end]` is unread.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// The last record, if it was long.
    shortened: Vec<u8>,
    line: u64,
}

pub struct RecordLine<'a> {
    /// From 1.
    pub number: u64,
    pub text: Result<Cow<'a, str>, LineError>,
    /// With no newline it may still be being written.
    pub is_closed: bool,
}

impl Records {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::of(open(path, 0)?))
    }

    fn of(input: Box<dyn Read + Send>) -> Self {
        Self { input, buffer: Vec::new(), start: 0, end: 0, shortened: Vec::new(), line: 0 }
    }

    /// The next line, blank or not.
    pub fn read(&mut self) -> io::Result<Option<RecordLine<'_>>> {
        self.shortened = Vec::new();
        self.line += 1;
        let mut shortener: Option<Shortener> = None;
        let (range, is_closed) = loop {
            if let Some(length) = memchr(b'\n', &self.buffer[self.start..self.end]) {
                break (self.start..self.start + length, true);
            }
            if shortener.is_some() || self.end - self.start >= LONG_LINE {
                shortener.get_or_insert_default().push(&self.buffer[self.start..self.end]);
                self.start = self.end;
            }
            if !self.fill()? {
                if self.start == self.end && shortener.is_none() {
                    return Ok(None);
                }
                break (self.start..self.end, false);
            }
        };
        self.start = range.end + usize::from(is_closed);
        let bytes = match shortener {
            None => Ok(&self.buffer[range]),
            Some(mut shortener) => {
                shortener.push(&self.buffer[range]);
                shortener.finish().map(|bytes| {
                    self.shortened = bytes;
                    self.shortened.as_slice()
                })
            }
        };
        Ok(Some(RecordLine { number: self.line, text: bytes.map(decode), is_closed }))
    }

    /// Most readings stop after a few lines, so the buffer starts small and doubles.
    fn fill(&mut self) -> io::Result<bool> {
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        if self.buffer.len() < BLOCK || self.end > self.buffer.len() / 2 {
            self.buffer.resize((self.buffer.len() * 2).clamp(FIRST_BLOCK, 2 * LONG_LINE), 0);
        }
        let count = self.input.read(&mut self.buffer[self.end..])?;
        self.end += count;
        Ok(count > 0)
    }
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode_with_bom_removal(bytes).0
}

/// The first thing that `find` makes of a line. A file that can't be read has nothing.
pub fn find_map<T>(path: &Path, mut find: impl FnMut(&str) -> Option<T>) -> Option<T> {
    let mut records = Records::open(path).ok()?;
    loop {
        if let Some(found) = records.read().ok()??.text.ok().and_then(|line| find(&line)) {
            return Some(found);
        }
    }
}

pub fn for_each(path: &Path, mut visit: impl FnMut(&str)) {
    find_map(path, |line| {
        visit(line);
        None::<()>
    });
}

/// The last 64 KiB of a file. Its first line may be the end of a longer one.
pub fn tail(path: &Path, size: u64) -> String {
    const LENGTH: usize = 64 << 10;
    let mut bytes = Vec::with_capacity(LENGTH + 1);
    if let Ok(mut input) = open(path, size.saturating_sub(LENGTH as u64)) {
        // A compressed file is read from its start, and only its end is kept.
        while input.by_ref().take(LENGTH as u64).read_to_end(&mut bytes).is_ok_and(|count| count > 0) {
            bytes.drain(..bytes.len().saturating_sub(LENGTH));
        }
    }
    decode(&bytes).into_owned()
}

/// A file that is one JSON document, over any number of lines.
pub fn document(path: &Path) -> io::Result<String> {
    let mut shortener = Shortener::default();
    io::copy(&mut open(path, 0)?, &mut shortener)?;
    Ok(decode(&shortener.finish().map_err(io::Error::other)?).into_owned())
}

/// Whether the words are in a file. One that can't be read may have them.
pub fn may_hold(path: &Path, words: &Regex) -> bool {
    /// More than the longest word, which may lie across two blocks.
    const OVERLAP: usize = 1 << 10;
    let Ok(mut input) = open(path, 0) else { return true };
    let (mut block, mut kept) = (vec![0; BLOCK], 0);
    loop {
        let end = match input.read(&mut block[kept..]) {
            Ok(0) => return false,
            Ok(count) if !words.is_match(&block[..kept + count]) => kept + count,
            _ => return true,
        };
        kept = end.min(OVERLAP);
        block.copy_within(end - kept..end, 0);
    }
}

/// Copies JSON without its inline images, and with other very long strings cut short.
#[derive(Default)]
struct Shortener {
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

    fn push(&mut self, mut bytes: &[u8]) {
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

    fn finish(self) -> Result<Vec<u8>, LineError> {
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

    fn lines(file: String) -> Vec<(Value, bool)> {
        let (mut records, mut lines) = (Records::of(Box::new(io::Cursor::new(file))), Vec::new());
        while let Some(line) = records.read().unwrap() {
            lines.push((serde_json::from_str(&line.text.unwrap()).unwrap(), line.is_closed));
        }
        assert!(records.buffer.len() <= 2 * LONG_LINE);
        lines
    }

    #[test]
    fn images_are_left_out_of_a_long_line_and_text_stays() {
        let (image, text) = ("QUJD".repeat(5 << 20), "say \"hi\" \\ ".repeat(9000));
        let long = json!({"a": {"data": image}, "text": text, "url": format!("data:image/png;base64,{image}"), "z": 1});
        let expected = [(json!({"a": {"data": ""}, "text": text, "url": "", "z": 1}), true), (json!({"b": 2}), false)];
        assert_eq!(lines(format!("\u{feff}{long}\r\n{{\"b\":2}}")), expected);
    }

    #[test]
    fn a_huge_text_is_cut_between_its_escapes() {
        for padding in 0..8 {
            let text = "x".repeat(Shortener::MAX_STRING - padding) + &"\u{1}\\\" ".repeat(9000);
            let (record, _) = lines(json!({"text": text, "z": 1}).to_string()).remove(0);
            assert!(text.starts_with(record["text"].as_str().unwrap().strip_suffix(" [cut at 4 MiB]").unwrap()));
            assert_eq!(record["z"], 1);
        }
    }
}
