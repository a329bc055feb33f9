//! The answers that have been paid for, by a digest of all that could change them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension};

use crate::abi::Name;
use crate::app::{Caller, Error, Place, Result, error, state};

/// Past this, the older half goes when a job starts.
const MOST_BYTES: u64 = 100_000_000;
const FILE: &str = "answers.db";

pub type AnswerKey = [u8; 20];

pub struct AnswerCache {
    database: Connection,
    folder: PathBuf,
}

impl AnswerCache {
    fn folder(caller: &dyn Caller, agent: &Name) -> Result<PathBuf> {
        Ok(state::folder(caller)?.join("answers-1").join(agent))
    }

    pub fn open(caller: &dyn Caller, agent: &Name) -> Result<Self> {
        let folder = Self::folder(caller, agent)?;
        let database = match open_in(&folder) {
            Err(problem) if problem.downcast_ref().is_some_and(state::is_corrupt) => {
                caller.warn("the cache of answers was damaged, and starts afresh.");
                Self::remove(caller, agent)?;
                open_in(&folder)
            }
            opened => opened,
        };
        Ok(Self { database: database.map_err(|problem| unusable(&folder, &problem))?, folder })
    }

    pub fn remove(caller: &dyn Caller, agent: &Name) -> Result<()> {
        Ok(crate::host::store::files::remove(&Self::folder(caller, agent)?)?)
    }

    pub fn get_all(&mut self, keys: &[AnswerKey]) -> Result<Vec<Option<String>>> {
        let read = self.database.transaction().and_then(|reading| {
            let mut query = reading.prepare("SELECT answer FROM answers WHERE key = ?")?;
            keys.iter().map(|key| query.query_row([key], |row| row.get(0)).optional()).collect()
        });
        read.map_err(|problem| unusable(&self.folder, &problem))
    }

    pub fn put_all(&mut self, answers: &[(AnswerKey, String)]) -> Result<()> {
        let written = self.database.transaction().and_then(|writing| {
            let mut insert = writing.prepare("INSERT OR REPLACE INTO answers VALUES (?, ?)")?;
            answers.iter().try_for_each(|(key, answer)| insert.execute((key, answer)).map(drop))?;
            drop(insert);
            writing.commit()
        });
        written.map_err(|problem| unusable(&self.folder, &problem))
    }
}

fn open_in(folder: &Path) -> std::result::Result<Connection, Box<dyn std::error::Error>> {
    let database = state::open_database(&folder.join(FILE))?;
    database.busy_timeout(Duration::from_secs(30))?;
    // With no write-ahead log, a job leaves one file, and two that start together can't lock each other out.
    database.execute_batch(
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = TRUNCATE; PRAGMA cache_size = -16000;
         CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, answer TEXT NOT NULL)",
    )?;
    if folder.join(FILE).metadata()?.len() > MOST_BYTES {
        database.execute_batch(
            "DELETE FROM answers WHERE rowid <= (SELECT (min(rowid) + max(rowid)) / 2 FROM answers); VACUUM",
        )?;
    }
    Ok(database)
}

fn unusable(folder: &Path, problem: &dyn std::fmt::Display) -> Error {
    let next_step = format!("Check the disk, or delete {}.", folder.display());
    error(format!("Can't use the cache of answers: {problem}"), "needs it", Place::Command, next_step)
}
