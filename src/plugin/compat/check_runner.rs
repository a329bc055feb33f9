//! Runs a closure of the user's, and learns both how it ended and what it printed.
//!
//! A program's stream reaches a plugin without its exit code or its standard error. So the module leaves a closure in
//! the environment (`nu/agent/check.nu`) that has Nushell itself do the redirecting.
//!
//! Tested by `tests/e2e/host/checked.rs`.

use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{IntoSpanned, LabeledError, PipelineData, ShellError, Value};

use crate::app::turn::CheckFailure;
use crate::app::{Error, Place, Result, error};
use crate::sys::process::SIGINT;

const RUNNER: &str = "NU_AGENT_CHECK";
/// Of a longer output, only the end is read.
const MAX_OUTPUT_BYTES: u64 = 4 << 20;

pub fn run(engine: &EngineInterface, check: &Value, cwd: Option<&str>) -> Result<Option<CheckFailure>> {
    let own = engine.get_current_dir()?;
    let directory = |path: &str| Value::string(path, check.span());
    let failure = match (engine.get_env_var(RUNNER)?.filter(|runner| runner.as_closure().is_ok()), cwd) {
        (Some(runner), _) => with_output(engine, runner, check, directory(cwd.unwrap_or(&own)))?,
        (None, None) => without_output(engine, check)?,
        (None, Some(cwd)) => {
            engine.add_env_var("PWD", directory(cwd))?;
            let failure = without_output(engine, check);
            engine.add_env_var("PWD", directory(&own))?;
            failure?
        }
    };
    match failure {
        Some(failure) if is_interrupt(failure.exit_code) => Err(Error::interrupted("The check was ended.")),
        failure => Ok(failure),
    }
}

/// While a program has the terminal, Ctrl-C reaches that program alone.
pub fn is_interrupt(exit_code: Option<i64>) -> bool {
    [Some(-i64::from(SIGINT)), Some(128 + i64::from(SIGINT))].contains(&exit_code)
}

fn with_output(engine: &EngineInterface, runner: Value, check: &Value, cwd: Value) -> Result<Option<CheckFailure>> {
    let span = check.span();
    let folder = tempfile::tempdir().map_err(|problem| {
        error(format!("Can't keep the check's output: {problem}"), "needs a file", Place::Command, "Check $env.TMPDIR.")
    })?;
    let file = folder.path().join("output");
    let arguments = vec![check.clone(), Value::string(file.to_string_lossy(), span), cwd];
    let outcome = engine.eval_closure(&runner.into_closure()?.into_spanned(span), arguments, None)?;
    let mut failure = match outcome.get_data_by_key("error") {
        Some(raised) => failure_in_error(&raised),
        None => match outcome.get_data_by_key("value").as_ref().and_then(failure_in_value) {
            Some(failure) => failure,
            None => return Ok(None),
        },
    };
    failure.output.splice(..0, end_of(&file).unwrap_or_default());
    Ok(Some(failure))
}

/// Nushell's words for a program's failure add nothing to its exit code.
fn failure_in_error(raised: &Value) -> CheckFailure {
    let exit_code = raised.get_data_by_key("exit_code").and_then(|code| code.as_int().ok());
    let rendered = raised.get_data_by_key("rendered").filter(|_| exit_code.is_none());
    CheckFailure { exit_code, output: rendered.and_then(|text| text.coerce_into_binary().ok()).unwrap_or_default() }
}

/// `false`, or a failure that `complete` caught.
fn failure_in_value(value: &Value) -> Option<CheckFailure> {
    if value.is_false() {
        return Some(CheckFailure { exit_code: None, output: b"The check gave false.".to_vec() });
    }
    let exit_code = value.get_data_by_key("exit_code")?.as_int().ok().filter(|code| *code != 0)?;
    let streams =
        ["stdout", "stderr"].into_iter().filter_map(|name| value.get_data_by_key(name)?.coerce_into_binary().ok());
    Some(CheckFailure { exit_code: Some(exit_code), output: streams.flatten().collect() })
}

pub fn end_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let (mut file, mut bytes) = (std::fs::File::open(path)?, Vec::new());
    let skipped = file.metadata()?.len().saturating_sub(MAX_OUTPUT_BYTES);
    file.seek(SeekFrom::Start(skipped))?;
    file.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes)?;
    // A line that was cut may hold the end of a secret, which could no longer be recognised.
    if skipped > 0 {
        bytes.drain(..memchr::memchr(b'\n', &bytes).unwrap_or(bytes.len()));
    }
    Ok(bytes)
}

/// With no module, programs print where they always do, and only the ending is learnt.
fn without_output(engine: &EngineInterface, check: &Value) -> Result<Option<CheckFailure>> {
    let span = check.span();
    let call = EvaluatedCall::new(span).with_positional(check.clone()).with_flag("capture-errors".into_spanned(span));
    let missing = || error("Nushell has no `do`", "needs it", Place::Command, "Stop hiding that command.");
    let ran = engine.call_decl(engine.find_decl("do")?.ok_or_else(missing)?, call, PipelineData::empty(), false, false);
    let value = match ran {
        Ok(output) => output.into_value(span),
        Err(problem) => Err(problem),
    };
    Ok(match value.and_then(Value::unwrap_error) {
        Ok(value) => failure_in_value(&value),
        Err(problem) => {
            crate::terminal::warn(
                "the agent gets no output of the check, as the module is not loaded. End the check with `| complete`.",
            );
            Some(failure_in_words(problem))
        }
    })
}

/// An error crosses the wire as text, so its exit code is known only from its label.
fn failure_in_words(problem: ShellError) -> CheckFailure {
    let problem = LabeledError::from(problem);
    let labels: Vec<&str> = problem.labels.iter().map(|label| label.text.as_str()).collect();
    let exit_code = labels.iter().find_map(|label| label.strip_prefix("exited with code ")?.parse().ok());
    let by_interrupt = labels.iter().any(|label| label.contains("SIGINT")).then_some(-i64::from(SIGINT));
    CheckFailure {
        exit_code: exit_code.or(by_interrupt),
        output: format!("{}: {}", problem.msg, labels.join("; ")).into(),
    }
}
