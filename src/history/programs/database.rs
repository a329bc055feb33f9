use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OpenFlags};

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
