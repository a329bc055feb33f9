//! The failure log: one JSON record a line, oldest first, shared by all of a user's shells.
//!
//! Writers take turns on a lock file. They append a line or replace the whole file by renaming, so readers need no lock.

use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{Read, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use super::class::{Class, Disposition};
use super::classify::failing_tests::FailingTests;
use super::diagnosis::{Diagnosis, Execution};
use super::excerpt::shorten;
use super::redact::{PLACEHOLDER, redact};
use crate::sys::file::open_regular;

const VERSION: u32 = 1;
/// A log that would grow past this loses its oldest records, down to three quarters of it.
const MAX_BYTES: usize = 2_000_000;
const MAX_ANALYSIS_BYTES: usize = 32_000;
/// A shell that was suspended while it held the lock must not hang the others.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// Given by [`FailureLog::append`], from 1, and not used again after [`FailureLog::clear`].
    pub id: u64,
    pub time: DateTime<Utc>,
    pub command: String,
    pub exit_code: i64,
    pub class: Class,
    pub disposition: Disposition,
    pub duration: Option<Duration>,
    pub cwd: String,
    pub reason: String,
    pub excerpt: String,
    /// How the output was captured: `relay`, `tmux` or `off`.
    pub source: String,
    pub fix: Option<String>,
    pub analysis: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failing_tests: Option<FailingTests>,
}

impl Record {
    /// A record of now. The caller fills in what it knows of `duration`, `cwd`, `source` and `fix`.
    pub fn new(run: &Execution, diagnosis: &Diagnosis, disposition: Disposition) -> Self {
        Self {
            id: 0,
            time: Utc::now(),
            command: diagnosis.command.clone(),
            exit_code: run.exit_code,
            class: diagnosis.class,
            disposition,
            duration: None,
            cwd: String::new(),
            reason: diagnosis.reason.clone(),
            excerpt: diagnosis.excerpt.clone(),
            source: "off".into(),
            fix: None,
            analysis: None,
            place: diagnosis.place.clone(),
            failing_tests: diagnosis.failing_tests.clone(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct StoredRecord {
    version: u32,
    #[serde(flatten)]
    record: Record,
}

/// What every version's lines have.
#[derive(Deserialize)]
struct Header {
    id: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("Cannot {action} the failure log {}: {cause}", path.display())]
pub struct LogError {
    action: &'static str,
    path: PathBuf,
    cause: io::Error,
}

#[derive(Default)]
pub struct Contents {
    pub records: Vec<Record>,
    /// The numbers of the lines that are damaged, or in a later version's format.
    pub skipped_lines: Vec<usize>,
}

pub struct FailureLog {
    path: PathBuf,
}

impl FailureLog {
    /// The log of a shell with these variables. Nothing is created until the first write.
    pub fn locate(variable: impl Fn(&str) -> Option<PathBuf>) -> Option<Self> {
        Some(Self { path: crate::sys::xdg::state(variable)?.join("failures.jsonl") })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Oldest first.
    pub fn records(&self) -> Result<Vec<Record>, LogError> {
        self.contents().map(|contents| contents.records)
    }

    pub fn contents(&self) -> Result<Contents, LogError> {
        let mut contents = Contents::default();
        for (at, line) in lines(&self.read().map_err(self.error("read"))?).enumerate() {
            match decode(line) {
                Some(record) => contents.records.push(record),
                // An unfinished last line is still being written, or the next writer will drop it.
                None if crate::text::decode(line).trim().is_empty() || (at > 0 && !line.ends_with(b"\n")) => {}
                None => contents.skipped_lines.push(at + 1),
            }
        }
        Ok(contents)
    }

    pub fn get(&self, id: u64) -> Result<Option<Record>, LogError> {
        Ok(lines(&self.read().map_err(self.error("read"))?).rev().filter_map(decode).find(|record| record.id == id))
    }

    /// Stores a record and gives its id. The output of a non-failure is left out, and so is a fix that holds a secret.
    pub fn append(&self, mut record: Record) -> Result<u64, LogError> {
        if !record.class.is_failure() {
            record.excerpt.clear();
        }
        record.fix = record.fix.filter(|fix| is_storable(fix, &record.command));
        self.write(|lock| {
            let mut file = open_private(&self.path, OpenOptions::new().append(true))?;
            let length = finish_last_line(&file)?;
            record.id = last_id(&file)?.max(cleared_id(lock)).saturating_add(1);
            let id = record.id;
            let line = encode(record)?;
            if length + line.len() as u64 > MAX_BYTES as u64 {
                self.replace(&[self.read()?, line].concat())?;
            } else {
                file.write_all(&line)?;
            }
            Ok(id)
        })
    }

    /// Adds an analysis to a record, and the fix that it proposed, if any. False if the record is gone.
    pub fn set_analysis(&self, id: u64, analysis: &str, fix: Option<&str>) -> Result<bool, LogError> {
        self.write(|_| {
            let old = self.read()?;
            let mut lines: Vec<&[u8]> = lines(&old).collect();
            let is_wanted = |(at, line): (usize, &&[u8])| Some((at, decode(line).filter(|record| record.id == id)?));
            let Some((at, mut record)) = lines.iter().enumerate().rev().find_map(is_wanted) else { return Ok(false) };
            record.analysis = Some(shorten(&redact(analysis), MAX_ANALYSIS_BYTES).into_owned());
            record.fix = fix.filter(|fix| is_storable(fix, "")).map(str::to_owned).or(record.fix);
            let line = encode(record)?;
            lines[at] = &line;
            self.replace(&lines.concat())?;
            Ok(true)
        })
    }

    pub fn clear(&self) -> Result<(), LogError> {
        if !self.path.exists() {
            return Ok(());
        }
        self.write(|lock| {
            let file = open_private(&self.path, OpenOptions::new().append(true))?;
            // Other shells remember the id of their last failure, and must not find a different one under it.
            let id = last_id(&file)?.max(cleared_id(lock));
            // Emptying comes first, as it makes room on a full disk.
            file.set_len(0)?;
            let _ = fs::remove_file(self.draft_path());
            lock.write_all_at(&id.to_le_bytes(), 0)
        })
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        match open_regular(&self.path, OpenOptions::new().read(true)) {
            Ok(file) => tail(&file, 2 * MAX_BYTES),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(error),
        }
    }

    fn write<T>(&self, change: impl FnOnce(&File) -> io::Result<T>) -> Result<T, LogError> {
        self.lock().and_then(|lock| change(&lock)).map_err(self.error("write"))
    }

    fn lock(&self) -> io::Result<File> {
        if let Some(folder) = self.path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let lock = open_private(&self.path.with_extension("lock"), OpenOptions::new().write(true))?;
        let deadline = Instant::now() + LOCK_PATIENCE;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(lock),
                Err(TryLockError::Error(error)) => return Err(error),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => {
                    std::thread::sleep(Duration::from_millis(1))
                }
                Err(TryLockError::WouldBlock) => return Err(io::Error::other("another shell keeps it locked")),
            }
        }
    }

    fn replace(&self, mut content: &[u8]) -> io::Result<()> {
        if content.len() > MAX_BYTES {
            let newest = &content[content.len() - MAX_BYTES / 4 * 3..];
            content = &newest[memchr::memchr(b'\n', newest).map_or(0, |end| end + 1)..];
        }
        let draft = self.draft_path();
        let mut file = open_private(&draft, OpenOptions::new().write(true).truncate(true))?;
        let written =
            file.write_all(content).and_then(|()| file.sync_data()).and_then(|()| fs::rename(&draft, &self.path));
        written.inspect_err(|_| drop(fs::remove_file(&draft)))
    }

    fn draft_path(&self) -> PathBuf {
        self.path.with_extension("new")
    }

    fn error(&self, action: &'static str) -> impl FnOnce(io::Error) -> LogError {
        move |cause| LogError { action, path: self.path.clone(), cause }
    }
}

/// A local fix is made from the line as typed, so it holds whatever was redacted from the command.
fn is_storable(fix: &str, redacted_command: &str) -> bool {
    !redacted_command.contains(PLACEHOLDER) && redact(fix) == fix
}

/// Drops what a torn write left of a record, and ends any other last line. Gives the new length.
fn finish_last_line(mut file: &File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    if matches!(tail(file, 1)?[..], [] | [b'\n']) {
        return Ok(length);
    }
    let end = tail(file, MAX_BYTES)?;
    let last = lines(&end).next_back().unwrap_or_default();
    if last.starts_with(b"{") && serde_json::from_slice::<Header>(last).is_err() {
        let length = length - last.len() as u64;
        return file.set_len(length).map(|()| length);
    }
    file.write_all(b"\n").map(|()| length + 1)
}

fn last_id(file: &File) -> io::Result<u64> {
    for max_bytes in [32_000, 2 * MAX_BYTES] {
        if let Some(header) = lines(&tail(file, max_bytes)?)
            .rev()
            .find_map(|line| serde_json::from_str::<Header>(&crate::text::decode(line)).ok())
        {
            return Ok(header.id);
        }
    }
    Ok(0)
}

/// The last id that was given before the log was cleared.
fn cleared_id(lock: &File) -> u64 {
    let mut bytes = [0; 8];
    lock.read_exact_at(&mut bytes, 0).map_or(0, |()| u64::from_le_bytes(bytes))
}

/// With their line ends.
fn lines(bytes: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    bytes.split_inclusive(|&byte| byte == b'\n')
}

fn decode(line: &[u8]) -> Option<Record> {
    serde_json::from_str::<StoredRecord>(&crate::text::decode(line))
        .ok()
        .filter(|line| line.version == VERSION)
        .map(|line| line.record)
}

fn encode(record: Record) -> io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(&StoredRecord { version: VERSION, record })?;
    line.push(b'\n');
    Ok(line)
}

pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    let file = open_regular(path, options.read(true).create(true).mode(0o600))?;
    if file.metadata()?.permissions().mode() & 0o777 != 0o600 {
        file.set_permissions(Permissions::from_mode(0o600))?;
    }
    Ok(file)
}

pub fn tail(file: &File, max_bytes: usize) -> io::Result<Vec<u8>> {
    let (mut reader, mut bytes) = (file, Vec::new());
    reader.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes as u64)))?;
    reader.take(max_bytes as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
