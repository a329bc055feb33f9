//! A row for each billed request, with no text. It outlives the histories that it was read from.

use std::collections::{HashMap, HashSet};
use std::fs;

use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::fast::RandomState;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::abi::{Name, Spending, fnv};
use crate::app::{Caller, Error, Place, Result, error, state};
use crate::history::BilledRequest;

const FILE: &str = "usage.db";
const FORMAT: i64 = 1;
/// A session has a place for each project that it worked in. Times are seconds since 1970, and ids and runs are hashes.
const TABLES: &str = "
    CREATE TABLE sessions (agent TEXT, session TEXT, version INTEGER NOT NULL, PRIMARY KEY (agent, session));
    CREATE TABLE places (place INTEGER PRIMARY KEY, agent TEXT, session TEXT, project TEXT, UNIQUE (agent, session, project));
    CREATE TABLE requests (
        place INTEGER, id INTEGER, run INTEGER NOT NULL, is_from_tree INTEGER NOT NULL, time INTEGER, model TEXT,
        input INTEGER, cached INTEGER, cache_write INTEGER, cache_write_1h INTEGER, output INTEGER,
        requests INTEGER, cost REAL, PRIMARY KEY (place, id)
    ) WITHOUT ROWID";

pub type Outcome<T> = std::result::Result<T, Problem>;

pub enum Problem {
    Database(rusqlite::Error),
    Other(Error),
}

impl From<rusqlite::Error> for Problem {
    fn from(problem: rusqlite::Error) -> Self {
        Self::Database(problem)
    }
}

impl From<Error> for Problem {
    fn from(problem: Error) -> Self {
        Self::Other(problem)
    }
}

pub struct UsageStore {
    database: Connection,
}

/// What one reading of a session found.
#[derive(Clone)]
pub struct SessionUsage {
    pub agent: Name,
    /// Empty for runs that are in no session.
    pub session: String,
    /// `None` if it has to be read again.
    pub version: Option<u64>,
    pub runs: Vec<RunUsage>,
}

#[derive(Clone)]
pub struct RunUsage {
    pub run: String,
    /// Empty if it is not known.
    pub project: String,
    pub requests: Vec<BilledRequest>,
}

/// Where a request was made.
pub struct Origin {
    pub agent: String,
    pub session: String,
    pub project: String,
}

impl UsageStore {
    /// Does the work on the user's store. If that proves damaged, it is set aside, and the work is done on a new one.
    pub fn with<T>(caller: &dyn Caller, mut work: impl FnMut(&mut Self) -> Outcome<T>) -> Result<T> {
        let path = path(caller)?;
        let mut attempt = || work(&mut Self::prepared(state::open_database(&path)?)?);
        match attempt() {
            Err(Problem::Database(problem)) if is_damage(&problem) => {
                let aside = path.with_extension(format!("damaged-{}", chrono::Utc::now().format("%Y%m%d-%H%M%S")));
                // Another shell may have been first.
                if fs::rename(&path, &aside).is_ok() {
                    caller.warn(&format!(
                        "the usage store was damaged, and is set aside as {}. Usage now counts only the histories that are still on disk.",
                        aside.display()
                    ));
                }
                attempt()
            }
            outcome => outcome,
        }
        .map_err(|problem| explain(problem, &path))
    }

    /// For a tree whose agents are not the local ones.
    pub fn in_memory<T>(work: impl FnOnce(&mut Self) -> Outcome<T>) -> Result<T> {
        let attempt = || work(&mut Self::prepared(Connection::open_in_memory()?)?);
        attempt().map_err(|problem| explain(problem, Path::new("memory")))
    }

    pub fn knows(caller: &dyn Caller, agent: &Name) -> Result<bool> {
        Ok(path(caller)?.exists() && Self::with(caller, |store| store.has_agent(agent))?)
    }

    /// Deletes what it has of an agent, and the copies that were set aside, as those can't be searched for it.
    pub fn purge(caller: &dyn Caller, agent: &Name) -> Result<()> {
        let path = path(caller)?;
        let is_empty = path.exists() && Self::with(caller, |store| store.delete(agent))?;
        for entry in path.parent().and_then(|folder| fs::read_dir(folder).ok()).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with("usage.damaged-") || is_empty && name == FILE {
                crate::host::store::files::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    fn prepared(mut database: Connection) -> Outcome<Self> {
        database.busy_timeout(Duration::from_secs(60))?;
        let format = |database: &Connection| database.query_row("PRAGMA user_version", [], |row| row.get::<_, i64>(0));
        if format(&database)? == 0 {
            let making = database.transaction_with_behavior(TransactionBehavior::Immediate)?;
            if format(&making)? == 0 {
                making.execute_batch(&format!("{TABLES}; PRAGMA user_version = {FORMAT}"))?;
            }
            making.commit()?;
        }
        match format(&database)? {
            FORMAT => Ok(Self { database }),
            other => Err(Problem::Other(error(
                format!("The usage store has format {other}, and this version reads format {FORMAT}"),
                "it was left as it is",
                Place::Command,
                "Use the later version that wrote it.",
            ))),
        }
    }

    /// The version at which each session was last read, by its agent and its name.
    pub fn versions(&self) -> Outcome<HashMap<(String, String), u64>> {
        let mut query = self.database.prepare("SELECT agent, session, version FROM sessions")?;
        let rows = query.query_map([], |row| Ok(((row.get(0)?, row.get(1)?), row.get::<_, i64>(2)? as u64)))?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    /// Adds to what it has. A request that a history no longer holds stays.
    pub fn add(&mut self, sessions: impl IntoIterator<Item = SessionUsage>) -> Outcome<()> {
        let writing = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        sessions.into_iter().try_for_each(|session| add_session(&writing, &session))?;
        Ok(writing.commit()?)
    }

    /// Each request once, with its time. Of the sessions that repeat one, it is given for the first that was stored.
    pub fn for_each(&mut self, mut visit: impl FnMut(&Origin, Option<i64>, &Spending)) -> Outcome<()> {
        let reading = self.database.transaction()?;
        let mut places = reading.prepare("SELECT place, agent, session, project FROM places ORDER BY place")?;
        let mut requests = reading.prepare(
            "SELECT id, time, model, input, cached, cache_write, cache_write_1h, output, requests, cost
             FROM requests WHERE place = ?",
        )?;
        let (mut places, mut seen) = (places.query([])?, HashSet::<i64, RandomState>::default());
        while let Some(place) = places.next()? {
            let origin = Origin { agent: place.get(1)?, session: place.get(2)?, project: place.get(3)? };
            let mut rows = requests.query([place.get::<_, i64>(0)?])?;
            while let Some(row) = rows.next()? {
                let spent = Spending {
                    model: row.get(2)?,
                    input_tokens: row.get(3)?,
                    cached_tokens: row.get(4)?,
                    cache_write_tokens: row.get(5)?,
                    cache_write_1h_tokens: row.get(6)?,
                    output_tokens: row.get(7)?,
                    requests: row.get(8)?,
                    cost: row.get(9)?,
                };
                if seen.insert(row.get(0)?) {
                    visit(&origin, row.get(1)?, &spent);
                }
            }
        }
        Ok(())
    }

    pub fn has_agent(&self, agent: &Name) -> Outcome<bool> {
        Ok(self.database.prepare("SELECT 1 FROM places WHERE agent = ?")?.exists([agent.as_str()])?)
    }

    /// Gives whether nothing is left.
    fn delete(&mut self, agent: &Name) -> Outcome<bool> {
        self.database.execute_batch("PRAGMA secure_delete = ON")?;
        let writing = self.database.transaction_with_behavior(TransactionBehavior::Immediate)?;
        writing.execute(
            "DELETE FROM requests WHERE place IN (SELECT place FROM places WHERE agent = ?)",
            [agent.as_str()],
        )?;
        writing.execute("DELETE FROM places WHERE agent = ?", [agent.as_str()])?;
        // Another agent may have the same history, and its sessions were stored only once.
        writing.execute("DELETE FROM sessions", [])?;
        let is_empty = !writing.prepare("SELECT 1 FROM places")?.exists([])?;
        writing.commit()?;
        Ok(is_empty)
    }
}

fn add_session(writing: &Transaction, usage: &SessionUsage) -> rusqlite::Result<()> {
    let names = (usage.agent.as_str(), usage.session.as_str());
    if let Some(version) = usage.version {
        writing.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?, ?)", (names.0, names.1, version as i64))?;
    }
    let mut stored = StoredRows::of(writing, names)?;
    let mut insert =
        writing.prepare("INSERT OR REPLACE INTO requests VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let mut places = HashMap::new();
    for RunUsage { run, project, requests } in &usage.runs {
        let run = fnv(run) as i64;
        if requests.is_empty() || !stored.make_way(writing, run, requests[0].is_from_tree)? {
            continue;
        }
        let place = match places.get(project) {
            Some(place) => *place,
            None => *places.entry(project).or_insert(place_of(writing, names, project)?),
        };
        for BilledRequest { id, time, spent, is_from_tree } in requests {
            insert.execute((
                // A session that has moved leaves its earlier requests where they were made.
                stored.places.get(&(*id as i64)).unwrap_or(&place),
                *id as i64,
                run,
                is_from_tree,
                time.map(|time| time.timestamp()),
                &spent.model,
                spent.input_tokens,
                spent.cached_tokens,
                spent.cache_write_tokens,
                spent.cache_write_1h_tokens,
                spent.output_tokens,
                spent.requests,
                spent.cost,
            ))?;
        }
    }
    Ok(())
}

fn place_of(writing: &Transaction, (agent, session): (&str, &str), project: &str) -> rusqlite::Result<i64> {
    let sql = "INSERT INTO places (agent, session, project) VALUES (?, ?, ?)
        ON CONFLICT DO UPDATE SET project = project RETURNING place";
    writing.query_row(sql, (agent, session, project), |row| row.get(0))
}

/// What a session had before this reading.
#[derive(Default)]
struct StoredRows {
    /// The place of each request.
    places: HashMap<i64, i64>,
    /// For each run, its place and whether its rows are from the tree.
    runs: HashMap<i64, (i64, bool)>,
}

impl StoredRows {
    fn of(reading: &Transaction, names: (&str, &str)) -> rusqlite::Result<Self> {
        let sql = "SELECT id, run, place, is_from_tree FROM places JOIN requests USING (place) WHERE agent = ? AND session = ?";
        let (mut stored, mut query) = (Self::default(), reading.prepare(sql)?);
        let mut rows = query.query(names)?;
        while let Some(row) = rows.next()? {
            stored.places.insert(row.get(0)?, row.get(2)?);
            stored.runs.insert(row.get(1)?, (row.get(2)?, row.get(3)?));
        }
        Ok(stored)
    }

    /// A turn is told by the tree as a sum, and by the agent's own history request by request. Those may be written
    /// later and cleaned up sooner, and stand for good once they have been seen. Gives whether the new rows are wanted.
    fn make_way(&mut self, writing: &Transaction, run: i64, is_from_tree: bool) -> rusqlite::Result<bool> {
        match (self.runs.get(&run), is_from_tree) {
            (Some((_, false)), true) => return Ok(false),
            (Some((place, true)), false) => {
                writing.execute("DELETE FROM requests WHERE place = ? AND run = ? AND is_from_tree", (place, run))?;
            }
            _ => {}
        }
        Ok(true)
    }
}

fn path(caller: &dyn Caller) -> Result<PathBuf> {
    Ok(state::folder(caller)?.join(FILE))
}

/// Damage may show as a bad page, as a table that is missing, or as a value of the wrong type.
fn is_damage(problem: &rusqlite::Error) -> bool {
    use rusqlite::Error::{FromSqlConversionFailure, InvalidColumnType, SqlInputError, Utf8Error};
    matches!(problem, InvalidColumnType(..) | FromSqlConversionFailure(..) | Utf8Error(..) | SqlInputError { .. })
        || problem.sqlite_error_code() == Some(ErrorCode::Unknown)
        || state::is_corrupt(problem)
}

fn explain(problem: Problem, path: &Path) -> Error {
    match problem {
        Problem::Database(problem) => {
            let next_step = format!("Check the disk, and that you may write {}.", path.display());
            error(format!("Can't use the usage store: {problem}"), "needs it", Place::Command, next_step)
        }
        Problem::Other(ours) => ours,
    }
}
