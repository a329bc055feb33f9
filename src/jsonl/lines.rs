//! The lines of a log, from either end, in bounded memory.

use std::borrow::{Borrow, Cow};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use super::shortener::Shortener;
use super::{Fields, LineError, MAX_LINE_BYTES};
use crate::parallel::{in_parallel, workers};
use crate::text::decode;

/// Most readings stop after a few lines, so the buffer starts small and doubles.
const FIRST_BLOCK: usize = 8 << 10;
pub(super) const BLOCK: usize = 128 << 10;
/// A longer line of a coding agent's is passed through a [`Shortener`].
const LONG_LINE: usize = 1 << 20;

/// A line that is not blank. `seq` is its index in the file, blank lines counted.
pub struct Line<'a> {
    pub seq: u64,
    pub text: Result<Cow<'a, str>, LineError>,
}

/// The start of a line.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LineStart {
    pub offset: u64,
    pub seq: u64,
}

/// A log in UTF-16 can't be split at its newlines, and would be spoiled by a line that is added.
pub fn check_encoding(file: &File) -> io::Result<()> {
    let mut mark = [0; 2];
    match file.read_exact_at(&mut mark, 0).ok().and_then(|()| encoding_rs::Encoding::for_bom(&mark)) {
        Some(_) => Err(io::Error::other("it is UTF-16, and a log must be saved as UTF-8")),
        None => Ok(()),
    }
}

/// Reads forwards. After `None`, a later call goes on with what has come since.
#[derive(Default)]
pub struct Lines {
    /// `buffer[start..end]` is unread.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// So much of the unread part has no newline.
    searched: usize,
    seq: u64,
    /// The current line was already given, and only its rest is left to skip.
    is_given: bool,
    /// A line with no newline is never given.
    awaits_newline: bool,
    shortens: bool,
    /// The start of the current line, if that is long.
    long: Option<Shortener>,
}

impl Lines {
    pub fn from_line(seq: u64) -> Self {
        Self { seq, ..Self::default() }
    }

    pub fn of_socket() -> Self {
        Self { awaits_newline: true, ..Self::default() }
    }

    /// A line that is too long is shortened, and not refused.
    pub fn shortening() -> Self {
        Self { shortens: true, ..Self::default() }
    }

    /// Frees all memory but an unfinished line's, as a follower holds one reader for each session.
    pub fn release(&mut self) {
        self.buffer = self.buffer[self.start..self.end].to_vec();
        (self.start, self.end) = (0, self.buffer.len());
    }

    /// Lines in which `wanted` finds nothing may be skipped.
    pub fn next(&mut self, input: &mut impl Read, wanted: Option<&Regex>) -> io::Result<Option<Line<'_>>> {
        let (seq, range) = loop {
            if let Some(wanted) = wanted.filter(|_| !self.is_given) {
                self.skip_unwanted(wanted);
            }
            let (seq, start) = (self.seq, self.start);
            if let Some(length) = memchr(b'\n', &self.buffer[start + self.searched..self.end]) {
                let range = start..start + std::mem::take(&mut self.searched) + length;
                (self.start, self.seq) = (range.end + 1, seq + 1);
                let is_blank =
                    range.len() < 64 && self.long.is_none() && decode(&self.buffer[range.clone()]).trim().is_empty();
                if !std::mem::take(&mut self.is_given) && !is_blank {
                    break (seq, range);
                }
                continue;
            }
            if self.is_given {
                self.start = self.end;
            } else if self.shortens && (self.long.is_some() || self.end - start >= LONG_LINE) {
                self.long.get_or_insert_default().push(&self.buffer[start..self.end]);
                self.start = self.end;
            }
            self.searched = self.end - self.start;
            if self.searched <= MAX_LINE_BYTES && self.fill(input)? {
                continue;
            }
            if self.searched <= MAX_LINE_BYTES && !self.is_last_line_whole() {
                return Ok(None);
            }
            (self.is_given, self.searched) = (true, 0);
            break (seq, std::mem::replace(&mut self.start, self.end)..self.end);
        };
        let text = match self.long.take() {
            Some(mut long) => {
                long.push(&self.buffer[range]);
                long.finish().map(|bytes| decode(&bytes).into_owned().into())
            }
            None if range.len() > MAX_LINE_BYTES => Err(LineError::TooLong),
            None => Ok(decode(self.buffer[range].trim_ascii())),
        };
        Ok(Some(Line { seq, text }))
    }

    /// A last line with no newline is still being written, unless it is a whole object: editors
    /// save those, and nothing can be added to one. Nor is one that runs on past a carriage return.
    fn is_last_line_whole(&self) -> bool {
        let last = self.long.as_ref().map_or(&self.buffer[self.start..self.end], Shortener::so_far);
        !self.awaits_newline && (Fields::parse(&decode(last)).is_ok() || last.trim_ascii().contains(&b'\r'))
    }

    fn skip_unwanted(&mut self, wanted: &Regex) {
        let unread = &self.buffer[self.start..self.end];
        let before_match = &unread[..wanted.find(unread).map_or(unread.len(), |found| found.start())];
        if let Some(last) = memrchr(b'\n', before_match) {
            self.seq += memchr_iter(b'\n', before_match).count() as u64;
            (self.start, self.searched) = (self.start + last + 1, 0);
        }
    }

    fn fill(&mut self, input: &mut impl Read) -> io::Result<bool> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.end >= self.buffer.len() / 2 || self.buffer.len() < BLOCK {
            self.buffer.resize((self.buffer.len() * 2).clamp(FIRST_BLOCK, MAX_LINE_BYTES + BLOCK), 0);
        }
        let count = input.read(&mut self.buffer[self.end..])?;
        self.end += count;
        Ok(count > 0)
    }
}

/// Finds where the last `count` lines that `accept` takes begin, parsing no line before them.
pub fn start_of_last(file: &File, size: u64, count: usize, accept: impl FnMut(&str) -> bool) -> io::Result<LineStart> {
    let offset = offset_of_last(file, size, count, BLOCK, accept)?;
    Ok(LineStart { offset, seq: count_lines(file, offset)? })
}

fn offset_of_last(
    file: &File,
    size: u64,
    mut count: usize,
    block: usize,
    mut accept: impl FnMut(&str) -> bool,
) -> io::Result<u64> {
    for line in (Backward { block, ..Backward::new(file, size) }) {
        let (offset, bytes) = line?;
        count = count.saturating_sub(bytes.is_ok_and(|bytes| accept(&decode(&bytes))).into());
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

    fn drain(reader: &mut Lines, mut input: &[u8]) -> Vec<(u64, Result<String, LineError>)> {
        let mut lines = Vec::new();
        while let Some(line) = reader.next(&mut input, None).unwrap() {
            lines.push((line.seq, line.text.map(Cow::into_owned)));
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
            let sound = |line: &str| Fields::parse(line).is_ok();
            let rows = |from: LineStart| {
                let mut lines = drain(&mut Lines::from_line(from.seq), &log[from.offset as usize..]);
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
            let mut reader = Lines::default();
            let grown: Vec<_> = log.chunks(step).flat_map(|more| drain(&mut reader, more)).collect();
            prop_assert_eq!(grown, drain(&mut Lines::default(), &log));
        }
    }

    #[test]
    fn an_overlong_line_is_refused_once_and_hides_nothing() {
        let log = [b"{}\n".as_slice(), &vec![b'x'; MAX_LINE_BYTES + 99], b"\n{}\n"].concat();
        let file = file_of(&log);
        let lines = drain(&mut Lines::default(), &log);
        assert_eq!(lines, [(0, Ok("{}".to_owned())), (1, Err(LineError::TooLong)), (2, Ok("{}".to_owned()))]);
        let from = start_of_last(&file, log.len() as u64, 2, |line| !line.is_empty()).unwrap();
        assert_eq!(from, LineStart::default());
    }
}
