//! A command's result as a stream of rows.

use std::io;
use std::io::Write;

use nu_protocol::{ListStream, PipelineData, Signals, Value};
use rmp::encode;

use super::compat::side_pipe::SidePipe;
use super::errors::labeled;
use super::shell::Shell;
use crate::app::{Caller, Result};

/// Streams rows, and ends at the first error.
pub fn stream(shell: &Shell, rows: impl Iterator<Item = Result<Value>> + Send + 'static) -> PipelineData {
    let head = shell.head;
    let as_value =
        move |row: Result<Value>| row.unwrap_or_else(|error| Value::error(labeled(error, head).into(), head));
    PipelineData::list_stream(ListStream::new(until_stopped(shell, rows).map(as_value), head, Signals::empty()), None)
}

/// As `stream`, but quicker under a wrapper if `is_plain`: the rows hold only strings, ints, bools,
/// datetimes and null, and none is waited for, as they are sent in batches.
pub fn packed(
    shell: &Shell,
    is_plain: bool,
    rows: impl Iterator<Item = Result<Value>> + Send + 'static,
) -> PipelineData {
    let Some(Ok(pipe)) = (is_plain && shell.args.module.unpacks_rows()).then(SidePipe::new) else {
        return stream(shell, rows);
    };
    let (rows, head, shell) = (until_stopped(shell, rows), shell.head, shell.clone());
    let write = move |pipe| {
        let error = write_rows(rows, pipe).ok()?.err()?;
        Some(Value::error(labeled(error, head).into(), head))
    };
    pipe.fed_by(head, move || shell.stop().is_some(), write)
}

fn until_stopped<I: Iterator<Item = Result<Value>>>(
    shell: &Shell,
    mut rows: I,
) -> impl Iterator<Item = Result<Value>> + use<I> {
    let (shell, mut has_failed) = (shell.clone(), false);
    std::iter::from_fn(move || {
        let row = (!has_failed && shell.stop().is_none()).then(|| rows.next())??;
        has_failed = row.is_err();
        Some(row)
    })
}

// Rows as MessagePack bytes, for the module to give to `from msgpack --objects`.
// The plugin wire flushes and acknowledges each row, which costs more than reading it.

const CHUNK: usize = 64 << 10;
const TIMESTAMP: i8 = -1;

/// Gives the error that the rows ended on. It ends early when the reader has left.
pub fn write_rows(rows: impl Iterator<Item = Result<Value>>, mut pipe: impl Write) -> io::Result<Result<()>> {
    let (mut chunk, mut ending) = (Vec::new(), Ok(()));
    for (index, row) in rows.enumerate() {
        match row {
            Ok(row) => write(&mut chunk, &row)?,
            Err(error) => ending = Err(error),
        }
        // The first rows go out singly, as a search may take long to find the next.
        if chunk.len() >= CHUNK || index < 32 {
            pipe.write_all(&chunk)?;
            chunk.clear();
        }
    }
    pipe.write_all(&chunk)?;
    Ok(ending)
}

fn write(out: &mut Vec<u8>, value: &Value) -> io::Result<()> {
    match value {
        Value::Nothing { .. } => encode::write_nil(out)?,
        Value::Bool { val, .. } => encode::write_bool(out, *val)?,
        Value::Int { val, .. } => drop(encode::write_sint(out, *val)?),
        Value::String { val, .. } => encode::write_str(out, val)?,
        Value::Date { val, .. } => {
            encode::write_ext_meta(out, 12, TIMESTAMP)?;
            out.write_all(&val.timestamp_subsec_nanos().to_be_bytes())?;
            out.write_all(&val.timestamp().to_be_bytes())?;
        }
        Value::Record { val, .. } => {
            encode::write_map_len(out, val.len() as u32)?;
            for (column, value) in val.iter() {
                encode::write_str(out, column)?;
                write(out, value)?;
            }
        }
        other => return Err(io::Error::other(format!("a {} can't be packed", other.get_type()))),
    }
    Ok(())
}
