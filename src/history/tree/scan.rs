use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::session::Session;
use crate::history::entry::{Entry, Log, Query};
use crate::history::files;
use crate::history::lines::{self, Forward, LineStart, is_utf16};
use crate::history::problem::TreeError;
use crate::history::search::Search;
use crate::history::source::Entries;
use crate::sys::file::OpenFile;

/// Streams the entries of one log as it stood when it was opened. It goes on after a damaged line.
pub struct Scan {
    path: PathBuf,
    query: Arc<Query>,
    reader: Forward,
    state: ScanState,
    /// The inode that `reader` has its place in.
    inode: Option<u64>,
    /// `last` applies only to the first pass.
    is_first_pass: bool,
}

enum ScanState {
    Due,
    Reading(OpenFile),
    Ended,
}

impl Session {
    pub fn scan(&self, query: impl Into<Arc<Query>>) -> Scan {
        let query = query.into();
        let path = self.log_path(query.log);
        Scan { path, query, reader: Forward::new(), state: ScanState::Due, inode: None, is_first_pass: true }
    }

    /// Fails if the log is there but can't be read at all.
    pub fn check_log(&self, log: Log) -> Result<(), TreeError> {
        let path = self.log_path(log);
        if files::open(&path)?.is_some_and(|opened| is_utf16(&opened.file)) { Err(utf16_error(&path)) } else { Ok(()) }
    }
}

impl Entries for Scan {
    fn resume(&mut self) {
        self.state = ScanState::Due;
    }
}

impl Scan {
    /// For a reading that is likely to stop at the first line.
    pub fn glancing(self) -> Self {
        Self { reader: Forward::with_block(4 << 10), ..self }
    }

    fn open(&mut self) -> Result<Option<OpenFile>, TreeError> {
        let is_first_pass = std::mem::take(&mut self.is_first_pass);
        let Some(opened) = files::open(&self.path)? else { return Ok(None) };
        if self.inode.replace(opened.inode) != Some(opened.inode) || opened.size < self.reader.offset() {
            self.reader.seek(LineStart::default());
        }
        if let Some(count) = self.query.last.filter(|_| is_first_pass) {
            let accept = |line: &[u8]| {
                self.query.search.as_ref().and_then(Search::raw).is_none_or(|raw| raw.is_match(line))
                    && matches!(self.query.entry(0, line), Ok(Some(_)))
            };
            let start = lines::start_of_last(&opened.file, opened.size, count.max(1), accept);
            self.reader.seek(start.map_err(|error| TreeError::unreadable(&self.path, error))?);
            // The last of none: read past the one entry, so that following starts at the end.
            while count == 0 && matches!(self.reader.next(&opened.file, opened.size, None), Ok(Some(_))) {}
        }
        Ok(Some(opened))
    }

    fn advance(&mut self) -> Result<Option<Entry>, TreeError> {
        if matches!(self.state, ScanState::Due) {
            self.state = self.open()?.map_or(ScanState::Ended, ScanState::Reading);
        }
        let ScanState::Reading(opened) = &self.state else { return Ok(None) };
        let wanted = self.query.search.as_ref().and_then(Search::raw).filter(|_| !self.query.thorough);
        let unreadable = |error| TreeError::unreadable(&self.path, error);
        while let Some(line) = self.reader.next(&opened.file, opened.size, wanted).map_err(unreadable)? {
            match line.bytes.and_then(|bytes| self.query.entry(line.seq, bytes)) {
                Ok(None) => {}
                Ok(entry) => return Ok(entry),
                Err(_) if is_utf16(&opened.file) => return Err(utf16_error(&self.path)),
                Err(error) => return Err(TreeError::Damaged { path: self.path.clone(), line: line.seq + 1, error }),
            }
        }
        Ok(None)
    }
}

fn utf16_error(path: &Path) -> TreeError {
    TreeError::unreadable(path, io::Error::other("it is UTF-16, and a log must be saved as UTF-8"))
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
