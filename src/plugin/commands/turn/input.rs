//! What goes into a prompt: pipeline input, files and a failure.

use std::io::Read;

use nu_plugin::EvaluatedCall;

use nu_protocol::{ByteStream, PipelineData, Signature, SyntaxShape, Value};

use super::lending;
use crate::abi::{Image, MAX_IMAGE_BYTES, MAX_REQUEST_BYTES};
use crate::app::select::NameKind;
use crate::app::turn::{Draft, Turn, handoff, text_of, too_large};
use crate::app::{Given, Place, Result, error, failure};
use crate::plugin::errors::read_error;
use crate::plugin::shell::Shell;

/// Values that take more memory than this can't fit a request, so an endless stream is cut here.
const MAX_VALUE_BYTES: usize = 32 * MAX_REQUEST_BYTES;

const DEFAULT_MAX_ROWS: usize = 10_000;

/// All the rows, for a command with `--max-rows`.
pub fn bounded_rows(shell: &Shell, rows: PipelineData) -> Result<Vec<Value>> {
    let limit = shell.args.count("max-rows")?.unwrap_or(DEFAULT_MAX_ROWS);
    let rows = rows
        .into_iter()
        .take(limit.saturating_add(1))
        .map(|row| Ok(row.unwrap_error()?))
        .collect::<Result<Vec<_>>>()?;
    if rows.len() > limit {
        let next_step =
            "The agent is asked about each of them. If you mean that many, raise the limit with --max-rows.";
        return Err(error(format!("There are more than {limit} rows"), "nothing was started", shell.head, next_step));
    }
    Ok(rows)
}

/// The flags that `attach` reads.
pub fn attachment_flags(signature: Signature) -> Signature {
    let paths = SyntaxShape::List(Box::new(SyntaxShape::Filepath));
    let id = SyntaxShape::OneOf(vec![SyntaxShape::Int, SyntaxShape::String]);
    lending::lending_flags(signature)
        .named("files", paths, "Add these text files and images to the prompt.", Some('f'))
        .named("failure", id, "Add a failed command to the prompt: its id, or `last`.", None)
        .switch("redact", "Hide secrets in the prompt, as the failure log does.", None)
}

pub fn attach(shell: &Shell, turn: &mut Turn, mut draft: Draft) -> Result<Draft> {
    lending::lend(shell, turn, &mut draft)?;
    let args = &shell.args;
    for file in args.get::<Vec<Value>>("files")?.unwrap_or_default() {
        draft.add_files(shell, &Given { place: args.span_of("files").into(), item: file.coerce_into_string()? })?;
    }
    if let Some(Given { item, place }) = args.given::<Value>("failure")? {
        draft.add_text(failure::context(shell, &Given { item: item.coerce_into_string()?, place })?);
    }
    if let Some(agent) = args.name("handoff", NameKind::Agent)? {
        if !draft.has_text() && args.is_declared("prompt") {
            draft.add_text("Go on with the work.".to_owned());
        }
        draft.add_text(handoff(shell, agent, args.session()?)?);
    }
    draft.redacts = args.switch("redact");
    Ok(draft)
}

/// The user's words, then whatever is piped in, then what the flags attach.
pub fn draft(shell: &Shell, turn: &mut Turn, words: Option<String>, input: PipelineData) -> Result<Draft> {
    if matches!(&input, PipelineData::Value(Value::List { vals, .. }, _) if vals.first().is_some_and(is_markdown_node))
    {
        crate::terminal::warn(
            "`open` has made a table of this Markdown. To send its text, use `open --raw`, or --files.",
        );
    }
    let (mut draft, (input, table)) = (Draft::default(), lending::lend_if_large(shell, turn, input)?);
    draft.add_text(words.unwrap_or_default());
    draft.has_tables = table.is_some();
    draft.add_text(table.unwrap_or_default());
    match piped(shell, input)? {
        Some(value) if value.coerce_binary().is_ok_and(|bytes| bytes.trim_ascii().is_empty()) && draft.has_text() => {
            crate::terminal::warn("the piped input was empty, so the prompt goes alone.");
        }
        Some(Value::Binary { val, .. }) => draft.add_piped_bytes(shell, &val)?,
        Some(value) => draft.add_text(text_in(shell, value)?),
        None => {}
    }
    let draft = attach(shell, turn, draft)?;
    if !draft.has_text() {
        let next_step = "Give one after the agent's name, or pipe it in: `agent send coder \"fix tests\"`.";
        return Err(error("There is no prompt", "nothing to send", shell.args.span_of("prompt"), next_step));
    }
    Ok(draft)
}

fn is_markdown_node(row: &Value) -> bool {
    row.as_record().is_ok_and(|row| row.contains("element") && row.contains("content_span"))
}

/// Text as it is, and any other value as NUON.
pub fn piped_text(shell: &Shell, input: PipelineData) -> Result<Option<String>> {
    piped(shell, input)?.map(|value| text_in(shell, value)).transpose()
}

fn text_in(shell: &Shell, value: Value) -> Result<String> {
    match value {
        Value::String { val, .. } => Ok(val),
        Value::Binary { val, .. } => text_of(shell, "The input", &val, Place::Command),
        value => to_nuon(shell, value),
    }
}

/// The input as one value. No more of a stream is read than could be sent.
fn piped(shell: &Shell, input: PipelineData) -> Result<Option<Value>> {
    Ok(match input {
        PipelineData::Empty | PipelineData::Value(Value::Nothing { .. }, _) => None,
        PipelineData::Value(value, _) => Some(value.unwrap_error()?),
        PipelineData::ByteStream(stream, _) => Some(Value::binary(bytes_of(stream)?, shell.head)),
        PipelineData::ListStream(stream, _) => {
            let mut size = 0;
            let bounded = stream.into_iter().map(|value| {
                size += value.memory_size();
                if size > MAX_VALUE_BYTES {
                    Err(too_large("The input", Place::Command))
                } else {
                    Ok(value.unwrap_error()?)
                }
            });
            Some(Value::list(bounded.collect::<Result<_>>()?, shell.head))
        }
    })
}

fn bytes_of(stream: ByteStream) -> Result<Vec<u8>> {
    let (Some(mut reader), mut bytes) = (stream.reader(), Vec::new()) else { return Ok(Vec::new()) };
    let mut read_up_to = |limit: usize, bytes: &mut Vec<u8>| {
        let read = reader.by_ref().take((limit + 1 - bytes.len()) as u64).read_to_end(bytes);
        read.map_err(read_error)
    };
    read_up_to(MAX_REQUEST_BYTES, &mut bytes)?;
    if Image::new("", &bytes[..bytes.len().min(64)]).is_some() {
        read_up_to(MAX_IMAGE_BYTES, &mut bytes)?;
    }
    Ok(bytes)
}

pub fn to_nuon(shell: &Shell, value: Value) -> Result<String> {
    let nuon = shell.call("to nuon", EvaluatedCall::new(shell.head), PipelineData::value(value, None))?;
    Ok(nuon.into_value(shell.head)?.coerce_into_string()?)
}
