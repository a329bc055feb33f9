//! Pipeline input as prompt text.

use std::io::Read;

use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, ShellError, Value};

use crate::abi::MAX_REQUEST_BYTES;
use crate::app::turn::SEND_LESS;
use crate::app::{Error, Result, error};
use crate::plugin::errors::read_error;
use crate::plugin::shell::Shell;

/// Values that take more memory than this can't fit a request, so an endless stream is cut here.
const MAX_VALUE_BYTES: usize = 32 * MAX_REQUEST_BYTES;

/// The `prompt` argument, then whatever is piped in.
pub fn prompt_with_input(shell: &Shell, input: PipelineData) -> Result<String> {
    let prompt = shell.args.get::<String>("prompt")?;
    let piped = piped_text(shell, input)?;
    if prompt.is_some() && piped.as_ref().is_some_and(|text| text.trim().is_empty()) {
        crate::ui::warn("the piped input was empty, so the prompt goes alone.");
    }
    let parts: Vec<String> = [prompt, piped].into_iter().flatten().filter(|part| !part.trim().is_empty()).collect();
    if parts.is_empty() {
        let next_step = "Give one after the agent's name, or pipe it in: `agent send coder \"fix tests\"`.";
        return Err(error("There is no prompt", "nothing to send", shell.args.span_of("prompt"), next_step));
    }
    Ok(parts.join("\n\n"))
}

/// Text as it is, and any other value as NUON.
pub fn piped_text(shell: &Shell, input: PipelineData) -> Result<Option<String>> {
    let value = match input {
        PipelineData::Empty | PipelineData::Value(Value::Nothing { .. }, _) => return Ok(None),
        PipelineData::Value(value, _) => value,
        PipelineData::ByteStream(stream, _) => {
            let mut bytes = Vec::new();
            if let Some(reader) = stream.reader() {
                let read = reader.take(MAX_REQUEST_BYTES as u64 + 1).read_to_end(&mut bytes);
                read.map_err(read_error)?;
            }
            Value::binary(bytes, shell.head)
        }
        PipelineData::ListStream(stream, _) => {
            let mut size = 0;
            let bounded = stream.into_iter().map(|value| {
                size += value.memory_size();
                if size > MAX_VALUE_BYTES { Err(too_large(shell)) } else { Ok(value.unwrap_error()?) }
            });
            Value::list(bounded.collect::<Result<_>>()?, shell.head)
        }
    };
    match value {
        Value::String { val, .. } => Ok(Some(val)),
        Value::Binary { val, .. } if val.len() > MAX_REQUEST_BYTES => Err(too_large(shell)),
        Value::Binary { val, .. } => std::str::from_utf8(&val).map(|text| Some(text.to_owned())).map_err(|_| {
            error(
                "The input is not UTF-8 text",
                "needs text",
                shell.head,
                "Convert it first, with `decode` or `encode base64`.",
            )
        }),
        Value::Error { error, .. } => Err(ShellError::clone(&error).into()),
        value => to_nuon(shell, value).map(Some),
    }
}

pub fn to_nuon(shell: &Shell, value: Value) -> Result<String> {
    let nuon = shell.call("to nuon", EvaluatedCall::new(shell.head), PipelineData::value(value, None))?;
    Ok(nuon.into_value(shell.head)?.coerce_into_string()?)
}

fn too_large(shell: &Shell) -> Error {
    error("The input is over the 1 MiB limit of a request", "nothing was sent", shell.head, SEND_LESS)
}
