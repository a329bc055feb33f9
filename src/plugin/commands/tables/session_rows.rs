use nu_protocol::{Record, Span, Value};

use crate::app::Result;
use crate::app::tables::SessionTable;

/// A table's rows, led by `agent` and `session` if they can come from several.
pub fn session_rows<T: 'static>(
    table: SessionTable<T>,
    span: Span,
    columns: impl Fn(T, Span) -> Record + Send + 'static,
) -> impl Iterator<Item = Result<Value>> + Send + 'static {
    table.rows.map(move |row| {
        let (session, item) = row?;
        if !table.is_many {
            return Ok(Value::record(columns(item, span), span));
        }
        let origin = [("agent", &session.agent), ("session", &session.name)];
        let origin = origin.map(|(column, name)| (column.to_owned(), Value::string(name.as_str(), span)));
        Ok(Value::record(origin.into_iter().chain(columns(item, span)).collect(), span))
    })
}
