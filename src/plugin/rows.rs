//! A command's result as a stream of rows.

use nu_protocol::{ListStream, PipelineData, Signals, Value};

use super::compat::side_pipe::SidePipe;
use super::errors::labeled;
use super::packing::write_rows;
use super::shell::Shell;
use crate::app::{Caller, Result};

/// Streams rows, and ends at the first error.
pub fn stream(shell: &Shell, rows: impl Iterator<Item = Result<Value>> + Send + 'static) -> PipelineData {
    let head = shell.head;
    let as_value =
        move |row: Result<Value>| row.unwrap_or_else(|error| Value::error(labeled(error, head).into(), head));
    PipelineData::list_stream(ListStream::new(until_stopped(shell, rows).map(as_value), head, Signals::empty()), None)
}

/// As `stream`, but quicker under a wrapper if `is_plain`: the rows hold only strings, numbers, bools,
/// local datetimes, durations and null, and none is waited for, as they are sent in batches.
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
