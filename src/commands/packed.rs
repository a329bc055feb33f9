//! Rows as MessagePack bytes, for the module to give to `from msgpack --objects`.
//! The plugin wire flushes and acknowledges each row, which costs more than reading it.

use std::io::{self, Write};

use nu_protocol::{ByteStream, ByteStreamType, ShellError, Signals, Span, Value};
use rmp::encode;

/// What `nu-plugin` sends in one message.
const CHUNK: usize = 8192;
const TIMESTAMP: i8 = -1;

pub fn stream(rows: impl Iterator<Item = Result<Value, ShellError>> + Send + 'static, span: Span) -> ByteStream {
    let mut rows = rows.peekable();
    let mut rows_sent = 0usize;
    ByteStream::from_fn(span, Signals::empty(), ByteStreamType::Binary, move |chunk| {
        let Some(first) = rows.next() else { return Ok(false) };
        let mut row = Some(first?);
        while let Some(value) = row {
            write(chunk, &value).map_err(|error| ShellError::PluginFailedToEncode { msg: error.to_string() })?;
            rows_sent += 1;
            // The first rows go out singly, as a search may take long to find the next.
            let wants_more = chunk.len() < CHUNK * 8 && rows_sent > 32;
            row = wants_more.then(|| rows.next_if(Result::is_ok)).flatten().transpose()?;
        }
        Ok(true)
    })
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
