//! One query over lent tables, in a process of its own: that is what bounds its time and its memory.

use std::io::{Read, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use serde_json::{Value, json};

use super::tables::TableError;

/// Selects this role: `nu_plugin_agent host --query FILE BYTES`, with the query on standard input.
pub const FLAG: &str = "--query";
pub const TIME_LIMIT: Duration = Duration::from_secs(20);
const MEMORY_LIMIT_MB: usize = 500;
const MOST_ROWS: usize = 500;
const MOST_CELL_BYTES: usize = 4000;

/// Prints the result, or else the error.
pub fn main(file: &Path, most_bytes: usize) -> ExitCode {
    // It must end even if the host that would end it is killed.
    std::thread::spawn(|| {
        std::thread::sleep(TIME_LIMIT);
        let _ =
            write!(std::io::stdout(), "The query was stopped after {} seconds. Ask for less.", TIME_LIMIT.as_secs());
        let _ = std::io::stdout().flush();
        std::process::exit(1);
    });
    let mut sql = String::new();
    let (text, code) = match std::io::stdin()
        .read_to_string(&mut sql)
        .map_err(TableError::from)
        .and_then(|_| run(file, &sql, most_bytes))
    {
        Ok(result) => (result.to_string(), ExitCode::SUCCESS),
        Err(problem) => match problem.downcast_ref().and_then(rusqlite::Error::sqlite_error_code) {
            Some(ErrorCode::AuthorizationForStatementDenied) => {
                ("Only SELECT is allowed, over the lent tables.".to_owned(), ExitCode::FAILURE)
            }
            Some(ErrorCode::OutOfMemory) => {
                (format!("The query needs more than {MEMORY_LIMIT_MB} MB. Ask for less."), ExitCode::FAILURE)
            }
            _ => (problem.to_string(), ExitCode::FAILURE),
        },
    };
    std::io::stdout().write_all(text.as_bytes()).map_or(ExitCode::FAILURE, |()| code)
}

fn run(file: &Path, sql: &str, most_bytes: usize) -> Result<Value, TableError> {
    let mut database = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    database.busy_timeout(TIME_LIMIT)?;
    database.execute_batch(&format!(
        "PRAGMA query_only = ON; PRAGMA temp_store = MEMORY; PRAGMA hard_heap_limit = {MEMORY_LIMIT_MB}000000"
    ))?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // Otherwise a misspelt column in double quotes is a string, and the result is wrong.
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    database.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.authorizer(Some(only_reading))?;
    let mut statement = database.prepare(sql)?;
    let columns = Value::from_iter(statement.column_names());
    let (width, mut rows, mut room, mut cut) =
        (statement.column_count(), Vec::new(), most_bytes.saturating_sub(columns.to_string().len()), None);
    let mut found = statement.query([])?;
    while let Some(row) = found.next()? {
        let mut cells = (0..width).map(|at| row.get_ref(at).map(json_of)).collect::<Result<Vec<_>, _>>()?;
        for cell in &mut cells {
            if let Some(text) = cell.as_str().filter(|text| text.len() > MOST_CELL_BYTES) {
                *cell = format!("{}…", &text[..text.floor_char_boundary(MOST_CELL_BYTES)]).into();
                cut = Some(format!("Texts that end in … were cut at {MOST_CELL_BYTES} bytes. substr gives the rest."));
            }
        }
        let cells = Value::Array(cells);
        let Some(left) = room.checked_sub(cells.to_string().len() + 1).filter(|_| rows.len() < MOST_ROWS) else {
            cut = Some(format!(
                "The result was cut after {} rows, and has more. Aggregate, or use LIMIT and OFFSET.",
                rows.len()
            ));
            break;
        };
        room = left;
        rows.push(cells);
    }
    Ok(match cut {
        Some(cut) => json!({"cut": cut, "columns": columns, "rows": rows}),
        None => json!({"columns": columns, "rows": rows}),
    })
}

fn only_reading(context: AuthContext) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive => true,
        AuthAction::Function { function_name } => !["load_extension", "fts3_tokenizer"].contains(&function_name),
        AuthAction::Pragma { pragma_name, .. } => {
            ["table_info", "table_xinfo", "table_list"].contains(&&*pragma_name.to_lowercase())
        }
        _ => false,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}

pub fn json_of(value: ValueRef) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) if number.is_finite() => number.into(),
        ValueRef::Real(number) => number.to_string().into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => format!("<{} bytes, which hex() shows>", bytes.len()).into(),
    }
}
