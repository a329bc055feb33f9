//! Turns a command that has ended into a record, with its class, its cause and a local fix.

use std::time::Duration;

use super::state::log;
use super::{capture, state};
use crate::app::fixes::{Interpreter, local_fix};
use crate::app::{Caller, Result};
use crate::failure::{Disposition, Execution, Mode, Record, decide, diagnose};

pub struct FinishedLine {
    pub command: String,
    pub exit_code: i64,
    pub duration: Option<Duration>,
    /// A program that the line calls and that is not there, for a shell whose output can't be seen.
    pub not_found: Option<String>,
}

/// Fetches the output and logs the failure. It gives the record, unless the mode shows nothing.
pub fn record(shell: &dyn Interpreter, line: &FinishedLine) -> Result<Option<Record>> {
    let mode = state::mode(shell).unwrap_or_default();
    let mut record = record_of(shell, line, mode)?;
    if line.exit_code != 0 && !line.command.starts_with(' ') {
        record.id = store(shell, &record)?;
    }
    if record.class.is_failure() || record.fix.is_some() {
        state::remember_last(shell, &record)?;
    }
    Ok((mode != Mode::Off).then_some(record))
}

fn record_of(shell: &dyn Interpreter, line: &FinishedLine, mode: Mode) -> Result<Record> {
    let is_bound = shell.has_binding_for(&line.command);
    let (output, source) = match line.exit_code {
        0 => (String::new(), "off"),
        _ => capture::of(shell, (!is_bound).then_some(&line.command)),
    };
    let surroundings = Surroundings::of(shell)?;
    let run = Execution {
        command: &line.command,
        exit_code: line.exit_code,
        output: output.as_bytes(),
        // `try` may have gone on after a missing command.
        not_found: line.not_found.as_deref().filter(|_| !line.command.contains("try {")),
        ..surroundings.execution()
    };
    let record = examine(shell, &run);
    let disposition = match decide(mode, record.class) {
        // After a keybinding, Nushell keeps the line that was being edited, and a card could not hand back its key.
        Disposition::Card | Disposition::Analyze if is_bound => Disposition::Silent,
        disposition => disposition,
    };
    let cwd = shell.cwd().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Record { disposition, duration: line.duration, cwd, source: source.to_owned(), ..record })
}

/// Gives the id, or 0 if the log cannot be written. That is said once in a shell.
fn store(caller: &dyn Caller, record: &Record) -> Result<u64> {
    let log = log(caller).map_err(|problem| problem.what);
    log.and_then(|log| log.append(record.clone()).map_err(|problem| problem.to_string())).or_else(|problem| {
        if caller.recall("log_problem").as_ref() != Some(&problem) {
            caller.warn(&problem);
            caller.remember("log_problem", &problem)?;
        }
        Ok(0)
    })
}

/// A command that the user describes to us, and that the hook did not see.
pub struct DescribedCommand {
    pub command: String,
    pub exit_code: i64,
    pub output: Vec<u8>,
    pub by_agent: bool,
    /// It claims to be this row of the log.
    pub id: Option<u64>,
    pub cwd: Option<String>,
}

impl DescribedCommand {
    pub fn execution<'a>(&'a self, surroundings: &'a Surroundings) -> Execution<'a> {
        let Self { command, exit_code, output, by_agent, .. } = self;
        Execution { command, exit_code: *exit_code, output, by_agent: *by_agent, ..surroundings.execution() }
    }

    /// An unchanged row of the log gives the logged record, and anything else a new one with id 0.
    pub fn to_record(&self, shell: &dyn Interpreter) -> Result<Record> {
        let logged = self.id.and_then(|id| log(shell).ok()?.get(id).ok()?);
        let is_unchanged = |record: &Record| record.command == self.command && record.excerpt.as_bytes() == self.output;
        if let Some(record) = logged.filter(is_unchanged) {
            return Ok(record);
        }
        let cwd = match &self.cwd {
            Some(cwd) => cwd.clone(),
            None => shell.cwd()?.to_string_lossy().into_owned(),
        };
        let record = examine(shell, &self.execution(&Surroundings::of(shell)?));
        Ok(Record { cwd, disposition: Disposition::Analyze, ..record })
    }
}

/// The caller decides the disposition, and fills in what else it knows.
pub fn examine(shell: &dyn Interpreter, run: &Execution) -> Record {
    let diagnosis = diagnose(run);
    Record { fix: local_fix(shell, run, &diagnosis), ..Record::new(run, &diagnosis, Disposition::Silent) }
}

/// What the shell adds to the meaning of a command line.
pub struct Surroundings {
    environment: Vec<(String, String)>,
    aliases: Vec<(String, String)>,
}

impl Surroundings {
    pub fn of(shell: &dyn Interpreter) -> Result<Self> {
        Ok(Self { environment: shell.exported_env()?.into_iter().collect(), aliases: shell.aliases() })
    }

    pub fn execution(&self) -> Execution<'_> {
        Execution { environment: &self.environment, aliases: &self.aliases, ..Execution::default() }
    }
}
