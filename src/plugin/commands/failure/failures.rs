//! The table of failures, and a failure as a row.

use nu_protocol::{PipelineData, Signature, Span, Type, Value, record};

use crate::app::failure::after_command::DescribedCommand;
use crate::app::failure::state::{log, log_error};
use crate::app::{Error, Result, error};
use crate::failure::Record;
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::terminal;

pub struct Failures;

impl Command for Failures {
    const NAME: &str = "agent failures";
    const DESCRIPTION: &str = "List the commands that exited with a non-zero code, in every shell, oldest first.";
    const DETAILS: &str = "Secrets are redacted. A command that did not really fail, such as a grep with no match, is listed without its output.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Show the latest failures and their causes", "agent failures | last 5 | select id command reason"),
        (
            "Find today's broken builds",
            "agent failures | where class == build_or_test_failure and time > (date now) - 1day",
        ),
        ("Forget them all", "agent failures --clear"),
    ];

    fn signature(base: Signature) -> Signature {
        base.switch("clear", "Empty the log.", None)
            .input_output_types(vec![(Type::Any, Type::table()), (Type::Any, Type::Nothing)])
    }

    fn view() -> Option<View> {
        Some(View::table(
            &["id", "reason", "fix", "command"],
            &["time", "class", "exit_code", "duration", "cwd", "disposition", "source", "analysis", "excerpt"],
        ))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let (log, span) = (log(shell)?, shell.head);
        if shell.args.switch("clear") {
            log.clear().map_err(log_error)?;
            return Ok(PipelineData::empty());
        }
        let contents = log.contents().map_err(log_error)?;
        if let [first, others @ ..] = &contents.skipped_lines[..] {
            let others = if others.is_empty() { String::new() } else { format!(", and {} more", others.len()) };
            terminal::warn(&format!(
                "warning: {}:{first} is damaged or in a later format. It was skipped{others}.",
                log.path().display()
            ));
        }
        Ok(rows::stream(
            shell,
            contents.records.into_iter().map(move |record| Ok(Value::record(row(record, span), span))),
        ))
    }
}

const EXPECTED: &str = "Give {command, exit_code, output}, or what `complete` returns.";

/// Text is refused unread, as it may never end.
pub fn refuse_text(input: &PipelineData) -> Result<()> {
    match input {
        PipelineData::ByteStream(text, _) => {
            let label = "this gives text, with no exit code";
            Err(error("Expected a record, not a program's output", label, text.span(), EXPECTED))
        }
        _ => Ok(()),
    }
}

/// What a piped record says about a command.
pub fn described_command(value: &Value) -> Result<DescribedCommand> {
    if let Value::Error { error, .. } = value {
        return Err(Error::from(*error.clone()));
    }
    let Ok(columns) = value.as_record() else {
        return Err(error(format!("Expected a record, not {}", value.get_type()), "this", value.span(), EXPECTED));
    };
    let column = |name: &str| columns.get(name).filter(|cell| !cell.is_nothing());
    let mistyped = |name: &str, cell: &Value, wanted: &str| {
        error(format!("`{name}` is of type {}", cell.get_type()), format!("should be {wanted}"), cell.span(), EXPECTED)
    };
    let exit_code = match column("exit_code") {
        Some(cell) => cell
            .as_int()
            .ok()
            .or_else(|| cell.as_str().ok()?.trim().parse().ok())
            .ok_or_else(|| mistyped("exit_code", cell, "an int"))?,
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
    Ok(DescribedCommand {
        command: command.transpose()?.unwrap_or_default().to_owned(),
        exit_code,
        output: bounded(output),
        by_agent: column("origin").is_some_and(|origin| origin.as_str().is_ok_and(|origin| origin == "agent")),
        id: column("id").and_then(|id| u64::try_from(id.as_int().ok()?).ok()),
        cwd: column("cwd").and_then(|cwd| cwd.as_str().ok()).map(str::to_owned),
    })
}

/// A huge output is cut down as the relay would have cut it, which takes a small part of the time to read it all.
fn bounded(output: Vec<u8>) -> Vec<u8> {
    if output.len() > 1_000_000 {
        let mut kept = crate::capture::Kept::default();
        kept.push(&output);
        return kept.finish();
    }
    output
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
