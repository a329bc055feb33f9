//! The two places that hold the same objects. The database holds credentials too, so only the tables
//! `session`, `message` and `part` are ever read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use chrono::{DateTime, FixedOffset};
use rusqlite::{Connection, Params, Row};

use crate::abi::Name;
use crate::history::entry::TreeError;
use crate::history::programs::disk;
use crate::history::programs::disk::Walker;
use crate::history::programs::format::{Heading, ProgramSession};
use crate::history::programs::lazy::LazyObject;
use crate::jsonl;

pub const FORM: &str = "opencode's history";

pub trait Storage: Send + Sync {
    fn sessions(&self) -> Vec<Result<ProgramSession, TreeError>>;

    fn heading(&self, session: &ProgramSession) -> Heading;

    /// The ids of its own messages, in order. A fork's copies keep their times, which are before its own.
    fn messages(&self, session: &ProgramSession) -> Result<Vec<String>, TreeError>;

    fn message(&self, session: &str, id: &str) -> Result<String, TreeError>;

    fn each_part(&self, message: &str, visit: &mut dyn FnMut(&str)) -> Result<(), TreeError>;
}

pub struct OpencodeDatabase {
    path: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl OpencodeDatabase {
    pub fn new(path: PathBuf) -> Self {
        Self { path, connection: Mutex::new(None) }
    }

    fn query<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, TreeError> {
        let mut held = self.connection.lock().unwrap_or_else(PoisonError::into_inner);
        let run = || {
            let connection = held.take().map_or_else(|| disk::open(&self.path), Ok)?;
            held.insert(connection).prepare(sql)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()
        };
        run().map_err(|error: rusqlite::Error| match error.to_string() {
            text if text.contains("no such ") => TreeError::NotUnderstood { form: FORM, path: self.path.clone() },
            text => TreeError::unreadable(&self.path, io::Error::other(text)),
        })
    }
}

impl Storage for OpencodeDatabase {
    fn sessions(&self) -> Vec<Result<ProgramSession, TreeError>> {
        // A connection that was told that nothing changes would not see new rows.
        *self.connection.lock().unwrap_or_else(PoisonError::into_inner) = None;
        let has_newer = ["session_v2", "session_message"].iter().any(|table| {
            self.query(&format!("SELECT 1 FROM {table} LIMIT 1"), [], |_| Ok(())).is_ok_and(|rows| !rows.is_empty())
        });
        let newer =
            has_newer.then(|| TreeError::NotUnderstood { form: "opencode 2's history", path: self.path.clone() });
        let rows = self.query("SELECT id, parent_id, time_updated, time_archived FROM session", [], |row| {
            let name = |text: String| Name::session(&text).ok();
            let (parent, archived): (Option<String>, Option<i64>) = (row.get(1)?, row.get(3)?);
            let modified = time(row.get(2)?);
            Ok(name(row.get(0)?).map(|id| ProgramSession {
                parent: parent.and_then(name),
                is_archived: archived.is_some(),
                modified,
                ..ProgramSession::new(id, self.path.clone())
            }))
        });
        match rows {
            Ok(rows) => rows.into_iter().flatten().map(Ok).chain(newer.map(Err)).collect(),
            Err(problem) => vec![Err(newer.unwrap_or(problem))],
        }
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let sql = "SELECT title, directory, (SELECT sum(octet_length(data)) FROM part WHERE session_id = ?1)
            FROM session WHERE id = ?1";
        let read = |row: &Row| {
            let size = row.get::<_, Option<i64>>(2)?.map(i64::unsigned_abs);
            Ok(Heading { title: row.get(0)?, cwd: row.get(1)?, size, ..Heading::default() })
        };
        self.query(sql, [session.id.as_str()], read).ok().and_then(|mut rows| rows.pop()).unwrap_or_default()
    }

    fn messages(&self, session: &ProgramSession) -> Result<Vec<String>, TreeError> {
        // A copy counts after all if no older session has it any more.
        let sql = "SELECT own.id FROM message own JOIN session ON session.id = own.session_id WHERE session.id = ?1
            AND (own.time_created >= session.time_created OR NOT EXISTS (
                SELECT 1 FROM session older CROSS JOIN message original
                WHERE older.time_created < session.time_created AND older.directory = session.directory
                AND original.session_id = older.id AND original.time_created = own.time_created))
            ORDER BY own.time_created, own.id";
        self.query(sql, [session.id.as_str()], |row| row.get(0))
    }

    fn message(&self, _: &str, id: &str) -> Result<String, TreeError> {
        Ok(self.query("SELECT data FROM message WHERE id = ?1", [id], |row| row.get(0))?.pop().unwrap_or_default())
    }

    fn each_part(&self, message: &str, visit: &mut dyn FnMut(&str)) -> Result<(), TreeError> {
        let read = |row: &Row| {
            visit(&String::from_utf8_lossy(row.get_ref(0)?.as_bytes()?));
            Ok(())
        };
        self.query("SELECT data FROM part WHERE message_id = ?1 ORDER BY id", [message], read).map(drop)
    }
}

fn time(milliseconds: i64) -> Option<DateTime<FixedOffset>> {
    DateTime::from_timestamp_millis(milliseconds).map(|time| time.fixed_offset())
}

/// The folder `storage`.
pub struct OpencodeFiles(pub PathBuf);

impl OpencodeFiles {
    /// The objects in a folder, by id.
    fn objects(&self, kind: &str, owner: &str) -> Vec<(String, PathBuf)> {
        let entries = Walker::default().entries(&self.0.join(kind).join(owner)).into_iter();
        entries.filter_map(|(name, path)| Some((name.strip_suffix(".json")?.to_owned(), path))).collect()
    }
}

fn read(path: &Path) -> Result<String, TreeError> {
    jsonl::file::document(path).map_err(|error| TreeError::unreadable(path, error))
}

fn look_in<T>(path: &Path, look: impl FnOnce(LazyObject) -> Option<T>) -> Option<T> {
    look(LazyObject::parse(&read(path).ok()?).ok()?)
}

impl Storage for OpencodeFiles {
    fn sessions(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let mut walker = Walker::default();
        let session = |(name, path): (String, PathBuf)| {
            let stored = ProgramSession::in_file(name.strip_suffix(".json")?, path.clone())?;
            look_in(&path, |fields| {
                let (parent, times) = (Name::session(fields.get("parentID").word()).ok(), fields.get("time").object());
                Some(ProgramSession {
                    parent,
                    modified: times.get("updated").time(),
                    is_archived: times.has("archived"),
                    ..stored
                })
            })
        };
        let found: Vec<_> = walker.files_under(&self.0.join("session"), 1).into_iter().filter_map(session).collect();
        walker.finish(found)
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let parts = self.objects("message", &session.id).into_iter().flat_map(|(id, _)| self.objects("part", &id));
        let size = Some(parts.filter_map(|(_, path)| path.metadata().ok()).map(|metadata| metadata.len()).sum());
        let heading = |fields: LazyObject| {
            Some(Heading {
                title: fields.get("title").filled(),
                cwd: fields.get("directory").filled(),
                size,
                ..Heading::default()
            })
        };
        look_in(&session.path, heading).unwrap_or_default()
    }

    fn messages(&self, session: &ProgramSession) -> Result<Vec<String>, TreeError> {
        let created = |path: &Path| look_in(path, |fields| fields.get("time").get("created").int());
        let began = created(&session.path);
        let dated = self.objects("message", &session.id).into_iter().map(|(id, path)| (created(&path), id));
        let mut own: Vec<_> = dated.filter(|(time, _)| time.is_none() || *time >= began).collect();
        own.sort();
        Ok(own.into_iter().map(|(_, id)| id).collect())
    }

    fn message(&self, session: &str, id: &str) -> Result<String, TreeError> {
        read(&self.0.join("message").join(session).join(format!("{id}.json")))
    }

    fn each_part(&self, message: &str, visit: &mut dyn FnMut(&str)) -> Result<(), TreeError> {
        self.objects("part", message).into_iter().try_for_each(|(_, path)| read(&path).map(|part| visit(&part)))
    }
}
