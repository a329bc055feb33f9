//! The lines of a log, from either end, in bounded memory.

use std::borrow::Borrow;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use crate::abi::{Fields, LineError, MAX_LINE_BYTES};
use crate::parallel::{in_parallel, workers};

const BLOCK: usize = 128 << 10;

/// A line that is not blank. `seq` is its index in the file, blank lines counted.
pub struct LogLine<'a> {
    pub seq: u64,
    pub bytes: Result<&'a [u8], LineError>,
}

/// The start of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineStart {
    pub offset: u64,
    pub seq: u64,
}

/// A line without the BOM and the white space that an editor may have put around it.
pub fn trim(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()
}

/// Such a log can't be split at its newlines, nor appended to.
pub fn is_utf16(file: &File) -> bool {
    let mut mark = [0; 2];
    file.read_exact_at(&mut mark, 0).is_ok() && encoding_rs::Encoding::for_bom(&mark).is_some()
}

/// A last line with no newline is still being written, unless it is a whole object: editors
/// save those, and nothing can be added to one. Nor is one that runs on past a carriage return.
fn is_finished(last: &[u8]) -> bool {
    Fields::parse(trim(last)).is_ok() || trim(last).contains(&b'\r')
}

/// Reads forwards. After `None`, a later call gives what has been appended since.
pub(super) struct Forward {
    buffer: Vec<u8>,
    /// `buffer[start..end]` is unread, and ends at `offset` in the file.
    start: usize,
    end: usize,
    offset: u64,
    seq: u64,
    /// The current line was already given, and only its rest is left to skip.
    given: bool,
    block: usize,
}

impl Forward {
    pub fn new() -> Self {
        Self { buffer: Vec::new(), start: 0, end: 0, offset: 0, seq: 0, given: false, block: BLOCK }
    }

    pub fn with_block(block: usize) -> Self {
        Self { block, ..Self::new() }
    }

    pub fn seek(&mut self, to: LineStart) {
        (self.start, self.end, self.offset, self.seq, self.given) = (0, 0, to.offset, to.seq, false);
    }

    /// Frees all memory but an unfinished line's, as a follower holds one reader for each session.
    pub fn release(&mut self) {
        self.buffer = self.buffer[self.start..self.end].to_vec();
        (self.start, self.end) = (0, self.buffer.len());
    }

    /// How far the file has been read.
    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// The next line that ends before `size`. Lines in which `wanted` finds nothing may be skipped.
    pub fn next(&mut self, file: &File, size: u64, wanted: Option<&Regex>) -> io::Result<Option<LogLine<'_>>> {
        let (seq, range) = loop {
            if let Some(wanted) = wanted.filter(|_| !self.given) {
                self.skip_unwanted(wanted);
            }
            let (seq, start) = (self.seq, self.start);
            let unread = &self.buffer[start..self.end];
            if let Some(length) = memchr(b'\n', unread) {
                let is_blank = trim(&unread[..length]).is_empty();
                (self.start, self.seq) = (start + length + 1, seq + 1);
                if !std::mem::take(&mut self.given) && !is_blank {
                    break (seq, start..start + length);
                }
            } else if !self.given && (unread.len() > MAX_LINE_BYTES || self.offset >= size && is_finished(unread)) {
                (self.start, self.given) = (self.end, true);
                break (seq, start..self.end);
            } else {
                if self.given {
                    self.start = self.end;
                }
                if !self.fill(file, size)? {
                    return Ok(None);
                }
            }
        };
        let bytes = if range.len() > MAX_LINE_BYTES { Err(LineError::TooLong) } else { Ok(trim(&self.buffer[range])) };
        Ok(Some(LogLine { seq, bytes }))
    }

    fn skip_unwanted(&mut self, wanted: &Regex) {
        let unread = &self.buffer[self.start..self.end];
        let before_match = &unread[..wanted.find(unread).map_or(unread.len(), |found| found.start())];
        if let Some(last) = memrchr(b'\n', before_match) {
            self.seq += memchr_iter(b'\n', before_match).count() as u64;
            self.start += last + 1;
        }
    }

    fn fill(&mut self, file: &File, size: u64) -> io::Result<bool> {
        if self.offset >= size {
            return Ok(false);
        }
        self.buffer.copy_within(self.start..self.end, 0);
        (self.start, self.end) = (0, self.end - self.start);
        // Doubling keeps the search for a long line's end linear.
        let room = self.block.max(self.end).min((MAX_LINE_BYTES + 1).saturating_sub(self.end).max(1));
        let room = (room as u64).min(size - self.offset) as usize;
        if self.buffer.len() < self.end + room {
            self.buffer.resize(self.end + room, 0);
        }
        let count = file.read_at(&mut self.buffer[self.end..self.end + room], self.offset)?;
        self.end += count;
        self.offset += count as u64;
        Ok(count > 0)
    }
}

/// Finds where the last `count` lines that `accept` takes begin, parsing no line before them.
pub(super) fn start_of_last(
    file: &File,
    size: u64,
    count: usize,
    accept: impl FnMut(&[u8]) -> bool,
) -> io::Result<LineStart> {
    let offset = offset_of_last(file, size, count, BLOCK, accept)?;
    Ok(LineStart { offset, seq: count_lines(file, offset)? })
}

fn offset_of_last(
    file: &File,
    size: u64,
    mut count: usize,
    block: usize,
    mut accept: impl FnMut(&[u8]) -> bool,
) -> io::Result<u64> {
    for line in (Backward { block, ..Backward::new(file, size) }) {
        let (offset, bytes) = line?;
        count = count.saturating_sub(bytes.is_ok_and(|bytes| accept(trim(&bytes))).into());
        if count == 0 {
            return Ok(offset);
        }
    }
    Ok(0)
}

/// Each line's offset and its bytes as stored, last first. The first is what follows the last newline.
pub struct Backward<F> {
    file: F,
    /// The file from `offset` to the end of the line in hand.
    window: Vec<u8>,
    offset: u64,
    has_ended: bool,
    block: usize,
}

impl<F: Borrow<File>> Backward<F> {
    pub fn new(file: F, size: u64) -> Self {
        Self { file, window: Vec::new(), offset: size, has_ended: false, block: 16 << 10 }
    }

    fn widen(&mut self) -> io::Result<()> {
        let length = (self.block.max(self.window.len()) as u64).min(self.offset);
        self.offset -= length;
        let mut earlier = vec![0; length as usize];
        self.file.borrow().read_exact_at(&mut earlier, self.offset)?;
        earlier.append(&mut self.window);
        self.window = earlier;
        Ok(())
    }
}

impl<F: Borrow<File>> Iterator for Backward<F> {
    type Item = io::Result<(u64, Result<Vec<u8>, LineError>)>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut is_too_long = false;
        while !self.has_ended {
            let newline = memrchr(b'\n', &self.window);
            if newline.is_some() || self.offset == 0 {
                let start = newline.map_or(0, |newline| newline + 1);
                let line = self.window[start..].to_vec();
                self.window.truncate(newline.unwrap_or(0));
                self.has_ended = newline.is_none();
                let line = if is_too_long || line.len() > MAX_LINE_BYTES { Err(LineError::TooLong) } else { Ok(line) };
                return Some(Ok((self.offset + start as u64, line)));
            }
            if self.window.len() > MAX_LINE_BYTES {
                (self.window, is_too_long) = (Vec::new(), true);
            }
            if let Err(error) = self.widen() {
                self.has_ended = true;
                return Some(Err(error));
            }
        }
        None
    }
}

/// The newlines before `end`. Copying from the page cache is the cost, so big files are split over threads.
fn count_lines(file: &File, end: u64) -> io::Result<u64> {
    let count = |from: u64, to: u64| {
        let mut block = vec![0; BLOCK.min((to - from) as usize)];
        (from..to).step_by(BLOCK).try_fold(0, |lines, at| {
            let block = &mut block[..BLOCK.min((to - at) as usize)];
            file.read_exact_at(block, at).map(|()| lines + memchr_iter(b'\n', block).count() as u64)
        })
    };
    let parts = (end >> 22).clamp(1, workers() as u64);
    in_parallel(&Vec::from_iter(0..parts), 1, |part| count(end * part / parts, end * (part + 1) / parts))
        .into_iter()
        .sum()
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    fn file_of(bytes: &[u8]) -> File {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        file
    }

    fn drain(reader: &mut Forward, file: &File, size: usize) -> Vec<(u64, Result<Vec<u8>, LineError>)> {
        let mut lines = Vec::new();
        while let Some(line) = reader.next(file, size as u64, None).unwrap() {
            lines.push((line.seq, line.bytes.map(<[u8]>::to_vec)));
        }
        lines
    }

    fn logs() -> impl Strategy<Value = Vec<u8>> {
        let line = prop_oneof!["\\{\"a\":\"[a-z你]{0,30}\"\\}", "\u{feff}?[ \r]{0,2}", "\\{\"a\":[a-z\"]{0,9}"];
        prop::collection::vec((line, "\r?\n"), 0..20).prop_flat_map(|lines| {
            let log = lines.into_iter().flat_map(|(line, end)| [line, end]).collect::<String>().into_bytes();
            (0..=log.len().min(6)).prop_map(move |cut| log[..log.len() - cut].to_vec())
        })
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn backwards_equals_forwards(log in logs(), count in 1..25usize, block in 1..64usize) {
            let file = file_of(&log);
            let sound = |line: &[u8]| Fields::parse(line).is_ok();
            let rows = |from| {
                let mut reader = Forward { block, ..Forward::new() };
                reader.seek(from);
                let mut lines = drain(&mut reader, &file, log.len());
                lines.retain(|(_, line)| sound(line.as_ref().unwrap()));
                lines
            };
            let offset = offset_of_last(&file, log.len() as u64, count, block, sound).unwrap();
            let all = rows(LineStart::default());
            let last = rows(LineStart { offset, seq: count_lines(&file, offset).unwrap() });
            prop_assert_eq!(&all[all.len().saturating_sub(count)..], last);
        }

        #[test]
        fn a_growing_file_reads_like_a_whole_one(log in logs(), step in 1..40usize) {
            let file = file_of(&log);
            let mut reader = Forward::new();
            let sizes = (0..log.len()).step_by(step).chain([log.len()]);
            let grown: Vec<_> = sizes.flat_map(|size| drain(&mut reader, &file, size)).collect();
            prop_assert_eq!(grown, drain(&mut Forward::new(), &file, log.len()));
        }
    }

    #[test]
    fn an_overlong_line_is_refused_once_and_hides_nothing() {
        let log = [b"{}\n".as_slice(), &vec![b'x'; MAX_LINE_BYTES + 99], b"\n{}\n"].concat();
        let file = file_of(&log);
        let lines = drain(&mut Forward::new(), &file, log.len());
        assert_eq!(lines, [(0, Ok(b"{}".to_vec())), (1, Err(LineError::TooLong)), (2, Ok(b"{}".to_vec()))]);
        let from = start_of_last(&file, log.len() as u64, 2, |line| !line.is_empty()).unwrap();
        assert_eq!(from, LineStart::default());
    }
}
