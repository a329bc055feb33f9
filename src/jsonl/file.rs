//! A coding agent's own files, which may be compressed, and have lines of any length.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use regex::bytes::Regex;

use super::lines::{BLOCK, Lines};
use super::shortener::Shortener;
use crate::sys::file::OpenFile;
use crate::text::decode;

/// A file as it stood when it was opened, unpacked if it is compressed.
pub fn open(path: &Path, offset: u64) -> io::Result<Box<dyn Read + Send>> {
    let OpenFile { mut file, size, .. } = OpenFile::open(path)?;
    if path.extension().is_some_and(|extension| extension == "zst") {
        return Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(BufReader::new(file)).map_err(io::Error::other)?));
    }
    if offset > 0 {
        file.seek(SeekFrom::Start(offset))?;
    }
    Ok(Box::new(file.take(size.saturating_sub(offset))))
}

/// The first thing that `find` makes of a line. A file that can't be read has nothing.
pub fn find_map<T>(path: &Path, mut find: impl FnMut(&str) -> Option<T>) -> Option<T> {
    let (mut input, mut lines) = (open(path, 0).ok()?, Lines::shortening());
    loop {
        if let Some(found) = lines.next(&mut input, None).ok()??.text.ok().and_then(|line| find(&line)) {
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
