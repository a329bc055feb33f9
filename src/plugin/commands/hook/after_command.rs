use std::time::Duration;

use nu_protocol::{FromValue, PipelineData, Signature, Type, Value};

use super::{output, present, state};
use crate::app::{Caller, Result};
use crate::failure::{Disposition, Execution, Record, decide, diagnose};
use crate::plugin::command::Command;
use crate::plugin::commands::failure;
use crate::plugin::shell::Shell;
use crate::ui;

pub struct Hook;

struct Finished {
    command: String,
    exit_code: i64,
    duration: Option<Duration>,
    not_found: Option<String>,
}

impl Finished {
    fn read(run: &Value) -> Result<Self> {
        fn field<T: FromValue>(run: &Value, name: &str) -> Result<T> {
            Ok(T::from_value(run.get_data_by_key(name).unwrap_or(Value::nothing(run.span())))?)
        }
        Ok(Self {
            command: field(run, "command")?,
            exit_code: field(run, "exit_code")?,
            duration: field(run, "duration")?,
            not_found: field(run, "not_found")?,
        })
    }
}

impl Command for Hook {
    fn name(&self) -> &'static str {
        "agent hook"
    }

    fn description(&self) -> &'static str {
        "Internal: what the module's hook calls after a command has failed."
    }

    fn extra_description(&self) -> &'static str {
        "It fetches the output, logs the failure, and shows what the mode asks for. Its input may change between versions."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::record(), Type::Nothing)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Report a failure as the hook does", "{command: 'gti status', exit_code: 1, not_found: gti} | agent hook")]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        // From here on Ctrl-C is a key. As a signal it would stick to the user's next command.
        let keyboard = shell.keyboard();
        let finished = Finished::read(&input.into_value(shell.head)?)?;
        let config = shell.engine.get_config()?;
        // After a keybinding, Nushell keeps the line that was being edited, and a card could not hand back its key.
        let is_bound = config.keybindings.iter().any(|binding| runs(&binding.event, &finished.command));
        let mut record = examine(shell, &finished, is_bound)?;
        if is_bound && record.disposition != Disposition::Hint {
            record.disposition = Disposition::Silent;
        }
        if !finished.command.starts_with(' ') {
            record.id = store(shell, &record)?;
        }
        if record.class.is_failure() {
            state::remember(shell, &record)?;
        }
        // The hook takes any error to mean that the plugin does not load.
        if let Some(Err(problem)) =
            keyboard.map(|keyboard| present::show(shell, &config, keyboard, record, &finished.command))
        {
            ui::warn(&present::describe(&problem));
        }
        Ok(PipelineData::empty())
    }
}

fn examine(shell: &Shell, finished: &Finished, is_bound: bool) -> Result<Record> {
    let (output, source) = output::of(shell, (!is_bound).then_some(&finished.command));
    let environment = failure::environment(shell)?;
    let run = Execution {
        command: &finished.command,
        exit_code: finished.exit_code,
        output: output.as_bytes(),
        // Nushell's hook also fires for a missing command that `try` went on to handle.
        not_found: finished.not_found.as_deref().filter(|_| !finished.command.contains("try {")),
        by_agent: false,
        environment: &environment,
    };
    let diagnosis = diagnose(&run);
    let disposition = decide(state::mode(shell).unwrap_or_default(), diagnosis.class);
    Ok(Record {
        duration: finished.duration,
        cwd: shell.cwd().unwrap_or_default().to_string_lossy().into_owned(),
        source: source.to_owned(),
        fix: failure::local_fix(shell, &run, &diagnosis),
        ..Record::new(&run, &diagnosis, disposition)
    })
}

fn runs(event: &Value, command: &str) -> bool {
    match event {
        Value::List { vals, .. } => vals.iter().any(|event| runs(event, command)),
        Value::Record { val, .. } => val.iter().any(|(name, value)| {
            (name == "cmd" && value.as_str().is_ok_and(|bound| bound == command)) || runs(value, command)
        }),
        _ => false,
    }
}

/// Gives the id, or 0 if the log cannot be written. That is said once in a shell.
fn store(shell: &Shell, record: &Record) -> Result<u64> {
    let log = failure::log(shell).map_err(|problem| problem.what);
    log.and_then(|log| log.append(record.clone()).map_err(|problem| problem.to_string())).or_else(|problem| {
        if state::text(shell, "log_problem").as_ref() != Some(&problem) {
            ui::warn(&problem);
            state::set(shell, "log_problem", problem)?;
        }
        Ok(0)
    })
}
