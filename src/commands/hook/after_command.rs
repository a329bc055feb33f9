use std::time::Duration;

use nu_protocol::{FromValue, PipelineData, Signature, Type, Value};
use rustix::process::{getpgid, getppid};
use rustix::termios::tcgetpgrp;

use super::{output, present, state};
use crate::commands::{Command, Result, Shell, failure};
use crate::failure::{Disposition, Record, Run, decide, diagnose};
use crate::ui;

pub struct Hook;

#[derive(FromValue)]
struct Finished {
    command: String,
    exit_code: i64,
    duration: Option<Duration>,
    not_found: Option<String>,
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
        wait_for_the_shell_to_have_the_terminal();
        // From here on Ctrl-C is a key. As a signal it would stick to the user's next command.
        let keyboard = shell.keyboard();
        let finished = Finished::from_value(input.into_value(shell.head)?)?;
        let mut record = examine(shell, &finished)?;
        if !finished.command.starts_with(' ') {
            record.id = store(shell, &record)?;
        }
        if record.class.is_failure() {
            state::remember(shell, &record)?;
        }
        // The hook takes any error to mean that the plugin does not load.
        if let Some(Err(problem)) = keyboard.map(|keyboard| present::show(shell, keyboard, record, &finished.command)) {
            ui::warn(&present::describe(&problem));
        }
        Ok(PipelineData::empty())
    }
}

/// Nushell takes the terminal back from a program in a thread of its own, which on a busy machine can run after us. A
/// plugin that asks for the terminal before then is told to join a process group that is gone.
fn wait_for_the_shell_to_have_the_terminal() {
    let shell = getppid().and_then(|shell| getpgid(Some(shell)).ok());
    for _ in 0..200 {
        if tcgetpgrp(std::io::stdin()).ok().is_none_or(|foreground| Some(foreground) == shell) {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn examine(shell: &Shell, finished: &Finished) -> Result<Record> {
    let (output, source) = output::of(shell, &finished.command);
    let environment = failure::environment(shell)?;
    let run = Run {
        command: &finished.command,
        exit_code: finished.exit_code,
        output: output.as_bytes(),
        not_found: finished.not_found.as_deref(),
        by_agent: false,
        environment: &environment,
    };
    let diagnosis = diagnose(&run);
    let disposition = match decide(state::mode(shell).unwrap_or_default(), diagnosis.class) {
        // After a keybinding, Nushell keeps the line that was being edited, and a card could not hand back its key.
        Disposition::Card | Disposition::Analyze if is_a_keybinding(shell, &finished.command) => Disposition::Silent,
        disposition => disposition,
    };
    Ok(Record {
        duration: finished.duration,
        cwd: shell.cwd().unwrap_or_default().to_string_lossy().into_owned(),
        source: source.to_owned(),
        fix: failure::local_fix(shell, &run, &diagnosis),
        ..Record::new(&run, &diagnosis, disposition)
    })
}

fn is_a_keybinding(shell: &Shell, command: &str) -> bool {
    fn runs(event: &Value, command: &str) -> bool {
        match event {
            Value::List { vals, .. } => vals.iter().any(|event| runs(event, command)),
            Value::Record { val, .. } => val.iter().any(|(name, value)| {
                (name == "cmd" && value.as_str().is_ok_and(|bound| bound == command)) || runs(value, command)
            }),
            _ => false,
        }
    }
    shell.engine.get_config().is_ok_and(|config| config.keybindings.iter().any(|key| runs(&key.event, command)))
}

/// Gives the id, or 0 if the log cannot be written. That is said once in a shell.
fn store(shell: &Shell, record: &Record) -> Result<u64> {
    let log = failure::log(shell).map_err(|problem| problem.msg);
    log.and_then(|log| log.append(record.clone()).map_err(|problem| problem.to_string())).or_else(|problem| {
        if state::text(shell, "log_problem").as_ref() != Some(&problem) {
            ui::warn(&problem);
            state::set(shell, "log_problem", problem)?;
        }
        Ok(0)
    })
}
