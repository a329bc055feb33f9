//! Lines on a socket or a pipe.

use std::io;
use std::time::Duration;

use serde::de::DeserializeOwned;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

use super::fault::{Fault, Result};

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
