//! Rows as MessagePack, for `read-batches` in `nu/agent/plugin.nu`. The plugin wire costs more than reading them does.
//!
//! MessagePack has no duration and no time zone, so both go as numbers, which the module converts a column at a time.
//! Nushell's conversions fail on null, so rows go in batches that have values in the same columns.

use std::io::{self, Write};

use nu_protocol::{Record, Value};
use rmp::encode;

use crate::app::Result;

/// A pipe holds several, so that neither end waits for the other.
const BATCH_BYTES: usize = 16 << 10;
/// The first rows go out singly, as a search may take long to find the next.
const SINGLE_ROWS: usize = 32;
const TIMESTAMP: i8 = -1;

/// Gives the error that the rows ended on. It ends early when the reader has left.
pub fn write_rows(rows: impl Iterator<Item = Result<Value>>, mut pipe: impl Write) -> io::Result<Result<()>> {
    let (mut batch, mut ending) = (Batch::default(), Ok(()));
    for (index, row) in rows.enumerate() {
        match row {
            Ok(row) => batch.add(row.as_record().map_err(io::Error::other)?, &mut pipe)?,
            Err(error) => ending = Err(error),
        }
        if batch.rows.len() >= BATCH_BYTES || index < SINGLE_ROWS {
            batch.send(&mut pipe)?;
        }
    }
    batch.send(&mut pipe)?;
    Ok(ending)
}

#[derive(Default)]
struct Batch {
    /// The columns in which each of its rows has a value of that type.
    dates: Vec<String>,
    durations: Vec<String>,
    rows: Vec<u8>,
}

impl Batch {
    fn add(&mut self, row: &Record, pipe: &mut impl Write) -> io::Result<()> {
        let columns = |has_type: fn(&Value) -> bool| {
            row.iter().filter(move |(_, value)| has_type(value)).map(|(column, _)| column)
        };
        let dates = || columns(|value| matches!(value, Value::Date { .. }));
        let durations = || columns(|value| matches!(value, Value::Duration { .. }));
        if dates().ne(&self.dates) || durations().ne(&self.durations) {
            self.send(pipe)?;
            (self.dates, self.durations) = (dates().cloned().collect(), durations().cloned().collect());
        }
        encode::write_map_len(&mut self.rows, row.len() as u32)?;
        row.iter().try_for_each(|(column, value)| {
            encode::write_str(&mut self.rows, column)?;
            write_value(&mut self.rows, value)
        })
    }

    fn send(&mut self, pipe: &mut impl Write) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let mut out = Vec::new();
        encode::write_map_len(&mut out, 3)?;
        for (key, columns) in [("dates", &self.dates), ("durations", &self.durations)] {
            encode::write_str(&mut out, key)?;
            rmp_serde::encode::write(&mut out, columns).map_err(io::Error::other)?;
        }
        // As bytes, the module's closure decodes them itself, and so converts them with no copy.
        encode::write_str(&mut out, "rows")?;
        encode::write_bin(&mut out, &self.rows)?;
        self.rows.clear();
        pipe.write_all(&out)
    }
}

fn write_value(out: &mut Vec<u8>, value: &Value) -> io::Result<()> {
    match value {
        Value::Nothing { .. } => encode::write_nil(out)?,
        Value::Bool { val, .. } => encode::write_bool(out, *val)?,
        Value::Int { val, .. } | Value::Duration { val, .. } => drop(encode::write_sint(out, *val)?),
        Value::Float { val, .. } => encode::write_f64(out, *val)?,
        Value::String { val, .. } => encode::write_str(out, val)?,
        Value::Date { val, .. } => match val.timestamp_nanos_opt() {
            Some(nanoseconds) => drop(encode::write_sint(out, nanoseconds)?),
            // Centuries away. It arrives as a datetime, in UTC.
            None => {
                encode::write_ext_meta(out, 12, TIMESTAMP)?;
                out.write_all(&val.timestamp_subsec_nanos().to_be_bytes())?;
                out.write_all(&val.timestamp().to_be_bytes())?;
            }
        },
        other => return Err(io::Error::other(format!("a {} can't be packed", other.get_type()))),
    }
    Ok(())
}
