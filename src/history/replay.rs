//! A log that has no file to go on reading, and so is made anew whenever its source has changed.

use std::collections::VecDeque;
use std::sync::Arc;

use super::entry::{Entry, Query, Reading, TreeError};
use super::source::Entries;

pub struct Replay<R, V> {
    query: Arc<Query>,
    read: R,
    version: V,
    version_read: Option<u64>,
    reading: Option<Reading<Entry>>,
    /// How many entries the reading has had, and how many an earlier one had.
    count: u64,
    given: u64,
    /// The last ones, once the first reading has found which those are.
    tail: VecDeque<Entry>,
    last: Option<usize>,
}

impl<R: Fn() -> Reading<Entry>, V: Fn() -> u64> Replay<R, V> {
    /// `read` gives every entry, and `version` changes when they do.
    pub fn new(query: Arc<Query>, read: R, version: V) -> Self {
        let mut replay = Self {
            last: query.last,
            query,
            read,
            version,
            version_read: None,
            reading: None,
            count: 0,
            given: 0,
            tail: VecDeque::new(),
        };
        replay.read_if_changed();
        replay
    }

    fn read_if_changed(&mut self) {
        let version = Some((self.version)());
        if std::mem::replace(&mut self.version_read, version) != version {
            (self.given, self.count) = (self.given.max(self.count), 0);
            self.reading = Some((self.read)());
        }
    }

    fn is_wanted(&self, entry: &Entry) -> bool {
        let Query { kind, search, .. } = &*self.query;
        entry.seq >= self.given
            && (kind.is_none() || *kind == entry.kind)
            && search.as_ref().is_none_or(|search| search.is_match(&entry.text))
    }
}

impl<R: Fn() -> Reading<Entry>, V: Fn() -> u64> Iterator for Replay<R, V> {
    type Item = Result<Entry, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(item) = self.reading.as_mut().and_then(Iterator::next) {
            let entry = match item {
                Ok(entry) => Entry { seq: self.count, ..entry },
                Err(_) if self.count < self.given => continue,
                Err(problem) => return Some(Err(problem)),
            };
            self.count += 1;
            match self.last {
                _ if !self.is_wanted(&entry) => {}
                None => return Some(Ok(entry)),
                Some(last) => {
                    self.tail.push_back(entry);
                    self.tail.drain(..self.tail.len().saturating_sub(last));
                }
            }
        }
        (self.reading, self.last) = (None, None);
        self.tail.pop_front().map(Ok)
    }
}

impl<R: Fn() -> Reading<Entry> + Send, V: Fn() -> u64 + Send> Entries for Replay<R, V> {
    fn resume(&mut self) {
        self.read_if_changed();
    }
}
