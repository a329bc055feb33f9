//! A conversation's lent tables: one SQLite file, which forks and children share until they add to it.

use std::fs;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rusqlite::types::Value as Sql;
use rusqlite::{Connection, OpenFlags, params_from_iter};

use crate::text::one_line;

pub const KEPT_FOR: Duration = Duration::from_secs(24 * 60 * 60);
/// The table that describes the others.
pub const CATALOG: &str = "_lent";
const MOST_BYTES: u64 = 4 << 30;
const SAMPLE_ROWS: usize = 3;
const MOST_COLUMN_BYTES: usize = 1700;
const MOST_SAMPLE_BYTES: usize = 1200;
const BUSY_WAIT: Duration = Duration::from_secs(40);

/// How values are stored, for the agent.
pub const ENCODING: &str = "Put odd column names in double quotes. A bool is 0 or 1, a duration is an integer of nanoseconds, and a filesize is an \
integer of bytes. A datetime is RFC 3339 text with its own offset: substr(d, 1, 7) is its month there, and SQLite's date functions give UTC. A list or \
record is JSON text, for ->> and json_each. A missing value is NULL.";

pub type TableError = Box<dyn std::error::Error + Send + Sync>;

/// A column's name, the Nushell type of its value, and that value.
pub type Cell = (String, &'static str, Sql);

#[derive(Clone)]
pub struct LentTables(pub PathBuf);

struct Column {
    name: String,
    /// SQLite tells no names apart by their case.
    stored_as: String,
    types: Vec<&'static str>,
}

impl LentTables {
    /// An empty file stands for tables that have expired.
    pub fn exist(&self) -> bool {
        self.0.metadata().is_ok_and(|file| file.len() > 0)
    }

    pub fn share_with(&self, other: &Self) -> std::io::Result<()> {
        if self.exist() { fs::hard_link(&self.0, &other.0) } else { Ok(()) }
    }

    /// Each table's name, and what the agent is told of it. This counts as a use.
    pub fn descriptions(&self) -> Result<Vec<(String, String)>, TableError> {
        let database = Connection::open_with_flags(&self.0, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        database.busy_timeout(Duration::from_secs(1))?;
        let mut listing = database.prepare(&format!("SELECT name, description FROM {CATALOG}"))?;
        let listed = listing.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        fs::File::open(&self.0)?.set_modified(SystemTime::now())?;
        Ok(listed)
    }

    /// Stores a table, in the place of any of that name, and describes it with a few of its rows. After an error, all is as it was.
    pub fn put(
        &self,
        name: &str,
        rows: &mut dyn Iterator<Item = Result<Vec<Cell>, TableError>>,
    ) -> Result<String, TableError> {
        let folder = self.0.parent().ok_or("no folder")?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let is_own = self.0.metadata().is_ok_and(|file| file.nlink() == 1 && file.len() > 0);
        let draft = (!is_own).then(|| tempfile::Builder::new().prefix(".draft").tempfile_in(folder)).transpose()?;
        if let Some(draft) = draft.as_ref().filter(|_| self.exist()) {
            fs::copy(&self.0, draft)?;
        }
        let mut database = Connection::open(draft.as_ref().map_or(&*self.0, |draft| draft.path()))?;
        database.busy_timeout(BUSY_WAIT)?;
        database.execute_batch(&format!(
            "PRAGMA synchronous = OFF; PRAGMA secure_delete = FAST; PRAGMA max_page_count = {}",
            MOST_BYTES / 4096
        ))?;
        let writing = database.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
        let (outline, sample) = write(&writing, name, rows)?;
        writing.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS {CATALOG} (name TEXT PRIMARY KEY COLLATE NOCASE, description TEXT)"
        ))?;
        writing.execute(&format!("INSERT OR REPLACE INTO {CATALOG} VALUES (?, ?)"), [name, &outline])?;
        writing.commit()?;
        drop(database);
        draft.map(|draft| draft.persist(&self.0)).transpose()?;
        Ok(format!("{outline}{sample}"))
    }

    /// Empties the files in a folder that have not been used for a day, and removes those that have long been empty.
    pub fn expire(folder: &Path) {
        for file in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(found) = file.metadata() else { continue };
            let age = found.modified().ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
            if age > if found.len() > 0 { KEPT_FOR } else { KEPT_FOR * 30 }
                && fs::remove_file(file.path()).is_ok()
                && found.len() > 0
            {
                let _ = fs::File::create(file.path());
            }
        }
    }
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Gives the table's outline, and its first rows.
fn write(
    database: &Connection,
    name: &str,
    rows: &mut dyn Iterator<Item = Result<Vec<Cell>, TableError>>,
) -> Result<(String, String), TableError> {
    let (table, mut columns, mut insert, mut count, mut sample) =
        (quoted(name), Vec::<Column>::new(), None, 0, String::new());
    database.execute_batch(&format!("DROP TABLE IF EXISTS {table}"))?;
    for row in rows {
        let (mut values, known) = (vec![Sql::Null; columns.len()], columns.len());
        for (at, (name, kind, value)) in row?.into_iter().enumerate() {
            let position = columns
                .get(at)
                .filter(|column| column.name == name)
                .map(|_| at)
                .or_else(|| columns.iter().position(|column| column.name == name));
            let position = position.unwrap_or_else(|| {
                columns.push(Column { stored_as: free_name(&name, &columns), name, types: Vec::new() });
                values.push(Sql::Null);
                columns.len() - 1
            });
            if !columns[position].types.contains(&kind) {
                columns[position].types.push(kind);
            }
            values[position] = value;
        }
        if columns.is_empty() {
            return Err("its first row has no columns".into());
        }
        if columns.len() > known {
            let new = Vec::from_iter(columns[known..].iter().map(|column| quoted(&column.stored_as)));
            let added = new.iter().map(|column| format!("ALTER TABLE {table} ADD COLUMN {column};"));
            database.execute_batch(&if known == 0 {
                format!("CREATE TABLE {table} ({})", new.join(", "))
            } else {
                added.collect()
            })?;
            insert = Some(
                database.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns.len()].join(", ")))?,
            );
        }
        if count < SAMPLE_ROWS {
            sample += &format!("\n{}", sampled(&values));
        }
        insert.as_mut().ok_or("no columns")?.execute(params_from_iter(values))?;
        count += 1;
    }
    if count == 0 {
        database.execute_batch(&format!("CREATE TABLE {table} (item)"))?;
    }
    let sample = if count == 0 { sample } else { format!("\nIts first rows:{sample}") };
    Ok((format!("The table {table} has {count} rows, with the columns {}.", outline(&columns, name)), sample))
}

fn free_name(name: &str, columns: &[Column]) -> String {
    let name = name.replace('\0', " ");
    let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
    candidates
        .find(|candidate| columns.iter().all(|column| !column.stored_as.eq_ignore_ascii_case(candidate)))
        .unwrap_or_default()
}

fn outline(columns: &[Column], table: &str) -> String {
    let described = |column: &Column| {
        let renamed = if column.stored_as == column.name {
            String::new()
        } else {
            format!(", which was {}", quoted(&column.name))
        };
        format!("{} ({}{renamed})", quoted(&column.stored_as), column.types.join(" or "))
    };
    let mut room = MOST_COLUMN_BYTES;
    let shown = Vec::from_iter(
        columns
            .iter()
            .map(described)
            .take_while(|text| room.checked_sub(text.len() + 2).inspect(|left| room = *left).is_some()),
    );
    match columns.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more, which pragma_table_info('{table}') lists", shown.join(", ")),
    }
}

fn sampled(values: &[Sql]) -> String {
    let short = |value: &Sql| match super::query::json_of(value.into()) {
        serde_json::Value::String(text) => one_line(&text[..text.floor_char_boundary(400)], 60).into(),
        other => other,
    };
    let line = serde_json::Value::from_iter(values.iter().map(short)).to_string();
    let end = line.floor_char_boundary(MOST_SAMPLE_BYTES / SAMPLE_ROWS);
    format!("{}{}", &line[..end], if end < line.len() { "…" } else { "" })
}
