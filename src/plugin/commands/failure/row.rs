//! Failures as Nushell records.

use nu_protocol::{Span, Value, record};

use super::{environment, local_fix, log};
use crate::app::{Caller, Error, Result, error};
use crate::failure::{Disposition, Execution, Record, diagnose};
use crate::plugin::shell::Shell;
use crate::plugin::values;

const EXPECTED: &str = "Give {command, exit_code, output}, or what `complete` returns.";

/// What a piped record says about a run.
pub struct PipedRun {
    command: String,
    exit_code: i64,
    output: Vec<u8>,
    by_agent: bool,
}

impl PipedRun {
    pub fn read(value: &Value) -> Result<Self> {
        if let Value::Error { error, .. } = value {
            return Err(Error::from(*error.clone()));
        }
        let Ok(columns) = value.as_record() else {
            return Err(error(format!("Expected a record, not {}", value.get_type()), "this", value.span(), EXPECTED));
        };
        let column = |name: &str| columns.get(name).filter(|cell| !cell.is_nothing());
        let mistyped = |name: &str, cell: &Value, wanted: &str| {
            error(
                format!("`{name}` is of type {}", cell.get_type()),
                format!("should be {wanted}"),
                cell.span(),
                EXPECTED,
            )
        };
        let exit_code = match column("exit_code") {
            Some(cell) => cell.as_int().map_err(|_| mistyped("exit_code", cell, "an int"))?,
            None => return Err(error("The record has no `exit_code`", "this one", value.span(), EXPECTED)),
        };
        let command = column("command").map(|cell| cell.as_str().map_err(|_| mistyped("command", cell, "a string")));
        let sources: &[&str] = match () {
            () if column("output").is_some() => &["output"],
            () if column("stdout").or(column("stderr")).is_some() => &["stdout", "stderr"],
            () => &["excerpt"],
        };
        let mut output: Vec<u8> = Vec::new();
        for (name, cell) in sources.iter().filter_map(|name| Some((name, column(name)?))) {
            if output.last().is_some_and(|&last| last != b'\n') {
                output.push(b'\n');
            }
            output.extend_from_slice(cell.coerce_binary().map_err(|_| mistyped(name, cell, "a string or binary"))?);
        }
        Ok(Self {
            command: command.transpose()?.unwrap_or_default().to_owned(),
            exit_code,
            output: bounded(output),
            by_agent: column("origin").is_some_and(|origin| origin.as_str().is_ok_and(|origin| origin == "agent")),
        })
    }

    pub fn run<'a>(&'a self, environment: &'a [(String, String)]) -> Execution<'a> {
        let Self { command, exit_code, output, by_agent } = self;
        Execution { command, exit_code: *exit_code, output, not_found: None, by_agent: *by_agent, environment }
    }
}

/// A huge output is cut down as the relay would have cut it, which takes a small part of the time to read it all.
fn bounded(output: Vec<u8>) -> Vec<u8> {
    #[cfg(target_os = "linux")]
    if output.len() > 1_000_000 {
        let mut kept = crate::capture::Kept::default();
        kept.push(&output);
        return kept.finish();
    }
    output
}

/// A piped record as a failure to analyze. An unchanged row of `agent failures` gives the logged record, and anything
/// else a new one with id 0.
pub fn record_from_value(shell: &Shell, value: &Value) -> Result<Record> {
    let piped = PipedRun::read(value)?;
    let id = value.get_data_by_key("id").and_then(|id| u64::try_from(id.as_int().ok()?).ok());
    let logged = id.and_then(|id| log(shell).ok()?.get(id).ok()?);
    if let Some(record) =
        logged.filter(|record| record.command == piped.command && record.excerpt.as_bytes() == piped.output)
    {
        return Ok(record);
    }
    let environment = environment(shell)?;
    let run = piped.run(&environment);
    let diagnosis = diagnose(&run);
    let cwd = match value.get_data_by_key("cwd").and_then(|cwd| cwd.into_string().ok()) {
        Some(cwd) => cwd,
        None => shell.cwd()?.to_string_lossy().into_owned(),
    };
    Ok(Record { cwd, fix: local_fix(shell, &run, &diagnosis), ..Record::new(&run, &diagnosis, Disposition::Analyze) })
}

pub fn row(failure: Record, span: Span) -> nu_protocol::Record {
    let text = |text: String| values::text(Some(text), span);
    let nanoseconds = failure.duration.and_then(|duration| i64::try_from(duration.as_nanos()).ok());
    record! {
        "id" => values::int(i64::try_from(failure.id).ok(), span),
        "time" => values::time(Some(failure.time.fixed_offset()), span),
        "command" => text(failure.command),
        "exit_code" => Value::int(failure.exit_code, span),
        "class" => Value::string(failure.class.as_str(), span),
        "disposition" => Value::string(failure.disposition.as_str(), span),
        "duration" => nanoseconds.map_or(Value::nothing(span), |count| Value::duration(count, span)),
        "cwd" => text(failure.cwd),
        "excerpt" => text(failure.excerpt),
        "source" => text(failure.source),
        "fix" => values::text(failure.fix, span),
        "analysis" => values::text(failure.analysis, span),
        "reason" => text(failure.reason),
    }
}
