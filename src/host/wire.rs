//! Records on their way to and from a socket, a pipe or a log.

use std::io;
use std::time::Duration;

use chrono::{SecondsFormat, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::fault::{Fault, Result};
use crate::abi::Name;

/// How long a client has to send a request, as in the ABI.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);

/// The next line, or None at the end of the stream. A line past `limit` is `InvalidData`.
pub async fn read_line(reader: &mut (impl AsyncBufRead + Unpin), limit: usize) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    reader.take(limit as u64 + 1).read_until(b'\n', &mut line).await?;
    if line.len() > limit {
        return Err(io::ErrorKind::InvalidData.into());
    }
    Ok((!line.is_empty()).then_some(line))
}

pub async fn read_in_time(reader: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Result<Vec<u8>> {
    match tokio::time::timeout(REQUEST_TIMEOUT, read_line(reader, limit)).await {
        Ok(Ok(line)) => line.ok_or_else(|| Fault::invalid("the request is empty")),
        Ok(Err(error)) if error.kind() == io::ErrorKind::InvalidData => {
            Err(Fault::new("EMSGSIZE", format!("the request is longer than {} MiB", limit >> 20)))
        }
        Ok(Err(error)) => Err(Fault::new("EIO", format!("can't read the request: {error}"))),
        Err(_) => Err(Fault::new("EIO", "no whole request came within 5 seconds")),
    }
}

pub async fn read_request<T: DeserializeOwned>(reader: &mut (impl AsyncBufRead + Unpin), limit: usize) -> Result<T> {
    let line = read_in_time(reader, limit).await?;
    serde_json::from_slice(&line).map_err(|error| Fault::invalid(format!("bad request: {error}")))
}

pub fn timestamp() -> String {
    Utc::now().to_rfc3339_opts(SecondsFormat::Millis, true)
}

/// A frame that belongs to no run, as a line.
pub fn line(frame: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(frame).unwrap_or_default();
    line.push(b'\n');
    line
}

/// A record as a line, with its run and the time.
pub fn stamped<T: Serialize>(record: &T, run: &Name) -> Vec<u8> {
    #[derive(Serialize)]
    struct Stamped<'a, T> {
        #[serde(flatten)]
        record: &'a T,
        run: &'a Name,
        ts: String,
    }
    line(&Stamped { record, run, ts: timestamp() })
}

/// At most `limit` bytes of `text`, and a mark if that is not all of it.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}\n[truncated]", &text[..text.floor_char_boundary(limit)])
}

/// A name that is short enough for a table and sorts by age: the time and the process, in base 36.
pub fn fresh_child_name() -> Name {
    let number = Utc::now().timestamp_micros().unsigned_abs() * 36 * 36 + u64::from(std::process::id() % (36 * 36));
    let digits = (0..12).rev().filter_map(|place| char::from_digit((number / 36u64.pow(place) % 36) as u32, 36));
    Name::new(&String::from_iter(digits)).unwrap_or_else(|_| Name::fresh_run())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_between_characters() {
        assert_eq!(clip("añb", 2), "a\n[truncated]");
        assert_eq!(clip("añb", 4), "añb");
    }
}
