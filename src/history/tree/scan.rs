use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Take};
use std::path::PathBuf;
use std::sync::Arc;

use super::session::Session;
use crate::history::entry::{Entry, Log, Query, TreeError};
use crate::history::files;
use crate::history::source::Entries;
use crate::jsonl::{LineStart, Lines, check_encoding, start_of_last};

/// Streams the entries of one log as it stood when it was opened. It goes on after a damaged line.
pub struct Scan {
    path: PathBuf,
    query: Arc<Query>,
    reader: Lines,
    /// How far the file has been read.
    offset: u64,
    state: ScanState,
    /// The inode that `reader` has its place in.
    inode: Option<u64>,
    /// `last` applies only to the first pass.
    is_first_pass: bool,
}

enum ScanState {
    Due,
    Reading(Take<File>),
    Ended,
}

impl Session {
    pub fn scan(&self, query: impl Into<Arc<Query>>) -> Scan {
        let query = query.into();
        let path = self.log_path(query.log);
        Scan {
            path,
            query,
            reader: Lines::default(),
            offset: 0,
            state: ScanState::Due,
            inode: None,
            is_first_pass: true,
        }
    }

    /// Fails if the log is there but can't be read at all.
    pub fn check_log(&self, log: Log) -> Result<(), TreeError> {
        let path = self.log_path(log);
        files::open(&path)?
            .map_or(Ok(()), |opened| check_encoding(&opened.file))
            .map_err(|error| TreeError::unreadable(&path, error))
    }
}

impl Entries for Scan {
    fn resume(&mut self) {
        if let ScanState::Reading(unread) = std::mem::replace(&mut self.state, ScanState::Due) {
            self.offset -= unread.limit();
        }
    }
}

impl Scan {
    fn open(&mut self) -> Result<Option<Take<File>>, TreeError> {
        let is_first_pass = std::mem::take(&mut self.is_first_pass);
        let Some(mut opened) = files::open(&self.path)? else { return Ok(None) };
        let unreadable = |error| TreeError::unreadable(&self.path, error);
        if self.inode.replace(opened.inode) != Some(opened.inode) || opened.size < self.offset {
            (self.reader, self.offset) = (Lines::default(), 0);
        }
        let last = self.query.last.filter(|_| is_first_pass);
        if let Some(count) = last {
            let wanted = self.query.search.as_ref().and_then(|search| search.prefilter(true));
            let accept = |line: &str| {
                wanted.is_none_or(|wanted| wanted.is_match(line.as_bytes()))
                    && matches!(self.query.entry(0, line), Ok(Some(_)))
            };
            let LineStart { offset, seq } =
                start_of_last(&opened.file, opened.size, count.max(1), accept).map_err(unreadable)?;
            (self.reader, self.offset) = (Lines::from_line(seq), offset);
        }
        if self.offset > 0 {
            opened.file.seek(SeekFrom::Start(self.offset)).map_err(unreadable)?;
        }
        let mut input = opened.file.take(opened.size - self.offset);
        self.offset = opened.size;
        // The last of none: read past the one entry, so that following starts at the end.
        while last == Some(0) && matches!(self.reader.next(&mut input, None), Ok(Some(_))) {}
        Ok(Some(input))
    }

    fn advance(&mut self) -> Result<Option<Entry>, TreeError> {
        if matches!(self.state, ScanState::Due) {
            self.state = self.open()?.map_or(ScanState::Ended, ScanState::Reading);
        }
        let ScanState::Reading(input) = &mut self.state else { return Ok(None) };
        let wanted =
            self.query.search.as_ref().and_then(|search| search.prefilter(true)).filter(|_| !self.query.thorough);
        let unreadable = |error| TreeError::unreadable(&self.path, error);
        while let Some(line) = self.reader.next(input, wanted).map_err(unreadable)? {
            match line.text.and_then(|text| self.query.entry(line.seq, &text)) {
                Ok(None) => {}
                Ok(entry) => return Ok(entry),
                Err(error) => {
                    check_encoding(input.get_ref()).map_err(unreadable)?;
                    return Err(TreeError::Damaged { path: self.path.clone(), line: line.seq + 1, error });
                }
            }
        }
        Ok(None)
    }
}

impl Iterator for Scan {
    type Item = Result<Entry, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.advance().transpose();
        if matches!(item, None | Some(Err(TreeError::Unreadable { .. }))) {
            self.state = ScanState::Ended;
            self.reader.release();
        }
        item
    }
}
