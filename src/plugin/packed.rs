//! Rows as MessagePack bytes, for the module to give to `from msgpack --objects`.
//! The plugin wire flushes and acknowledges each row, which costs more than reading it.

use std::io::{self, Write};

use nu_protocol::Value;
use rmp::encode;

use crate::app::Result;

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
