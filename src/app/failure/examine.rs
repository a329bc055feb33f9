//! Turns a command that has ended into a record, with its class, its cause and a local fix.

use super::log::log;
use crate::app::Result;
use crate::app::fixes::{Interpreter, local_fix};
use crate::failure::{Disposition, Execution, Record, diagnose};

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
