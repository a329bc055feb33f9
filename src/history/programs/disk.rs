//! Finding a program's files, and reading their records in order.

use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

use super::format::{Activities, BadRecord, TimedActivity};
use crate::history::entry::{Reading, TreeError};
use crate::history::files;
use crate::jsonl;
use crate::jsonl::Lines;

/// Lists folders, and keeps the problems that it meets.
#[derive(Default)]
pub struct Walker {
    problems: Vec<TreeError>,
}

impl Walker {
    /// A folder's entries, by name. What is missing, or is no folder, has none.
    pub fn entries(&mut self, folder: &Path) -> Vec<(String, PathBuf)> {
        let entries = files::entries(folder).map_err(|problem| self.problems.push(problem)).unwrap_or_default();
        entries.into_iter().map(|(name, entry)| (name, entry.path())).collect()
    }

    /// The entries with a dot in their names, in a folder and down to `depth` folders below it.
    pub fn files_under(&mut self, folder: &Path, depth: usize) -> Vec<(String, PathBuf)> {
        let (mut files, folders): (Vec<_>, Vec<_>) =
            self.entries(folder).into_iter().partition(|(name, _)| name.contains('.'));
        for (_, folder) in folders.into_iter().filter(|_| depth > 0) {
            files.extend(self.files_under(&folder, depth - 1));
        }
        files
    }

    pub fn finish<T>(self, found: impl IntoIterator<Item = T>) -> Vec<Result<T, TreeError>> {
        found.into_iter().map(Ok).chain(self.problems.into_iter().map(Err)).collect()
    }
}

/// What was worked out from each file, for those that many sessions refer to.
pub struct PerFile<T>(Mutex<HashMap<PathBuf, Arc<OnceLock<Arc<T>>>>>);

impl<T> PerFile<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, path: &Path, read: impl FnOnce(&Path) -> T) -> Arc<T> {
        let cell = self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(path.to_owned()).or_default().clone();
        cell.get_or_init(|| Arc::new(read(path))).clone()
    }
}

/// Makes activities of a file's lines, in order.
pub trait LineReader: Send + 'static {
    /// What the files are called in a warning.
    const FORM: &str;

    /// Gives whether it knew the kind of record. A file with none that it knows gets a warning.
    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord>;

    /// Tells what it has held back, once the lines have ended.
    fn end(&mut self, _activities: &mut Activities) {}
}

/// Reads the files one after another.
pub fn read_lines<'a, R: LineReader>(paths: impl IntoIterator<Item = &'a Path>, reader: R) -> Reading<TimedActivity> {
    Box::new(LineActivities {
        later: Vec::from_iter(paths.into_iter().map(Path::to_owned)).into_iter(),
        path: PathBuf::new(),
        input: None,
        lines: Lines::shortening(),
        reader,
        told: Vec::new().into_iter(),
        is_understood: None,
    })
}

struct LineActivities<R> {
    later: std::vec::IntoIter<PathBuf>,
    path: PathBuf,
    /// `None` once the file has ended.
    input: Option<Box<dyn Read + Send>>,
    lines: Lines,
    reader: R,
    told: std::vec::IntoIter<TimedActivity>,
    /// `None` until there has been a record.
    is_understood: Option<bool>,
}

impl<R: LineReader> LineActivities<R> {
    fn open(&mut self, path: PathBuf) -> Result<(), TreeError> {
        self.input = Some(jsonl::file::open(&path, 0).map_err(|error| TreeError::unreadable(&path, error))?);
        (self.path, self.lines) = (path, Lines::shortening());
        Ok(())
    }

    fn read_line(&mut self, mut input: Box<dyn Read + Send>) -> Result<(), TreeError> {
        let unknown = |form| TreeError::NotUnderstood { form, path: self.path.clone() };
        let mut activities = Activities::default();
        let Some(line) = self.lines.next(&mut input, None).map_err(|error| TreeError::unreadable(&self.path, error))?
        else {
            self.reader.end(&mut activities);
            self.told = activities.told.into_iter();
            return if self.is_understood == Some(false) { Err(unknown(R::FORM)) } else { Ok(()) };
        };
        let outcome = match line.text.map_err(BadRecord::from).and_then(|text| self.reader.line(&text, &mut activities))
        {
            Ok(is_known) => {
                *self.is_understood.get_or_insert(false) |= is_known;
                Ok(())
            }
            Err(BadRecord::Damaged(error)) => {
                Err(TreeError::Damaged { path: self.path.clone(), line: line.seq + 1, error })
            }
            Err(BadRecord::Unknown(form)) => {
                self.is_understood = Some(true);
                Err(unknown(form))
            }
        };
        (self.input, self.told) = (Some(input), activities.told.into_iter());
        outcome
    }
}

impl<R: LineReader> Iterator for LineActivities<R> {
    type Item = Result<TimedActivity, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            if let Some(timed) = self.told.next() {
                return Some(Ok(timed));
            }
            let step = match self.input.take() {
                Some(input) => self.read_line(input),
                None => self.later.next().map(|path| self.open(path))?,
            };
            if let Err(problem) = step {
                return Some(Err(problem));
            }
        }
    }
}

/// Opens another program's SQLite database, and leaves its folder as it is.
pub fn open(path: &Path) -> rusqlite::Result<Connection> {
    // Even a reader makes the write-ahead log's files, unless it is told that nothing can change.
    // Where the log exists it holds the newest rows, and has to be read.
    let has_log = Path::new(&format!("{}-wal", path.display())).exists();
    let escaped = path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let uri = format!("file:{escaped}?{}", if has_log { "mode=ro" } else { "immutable=1" });
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri, flags)?;
    connection.busy_timeout(Duration::from_secs(2))?;
    Ok(connection)
}
