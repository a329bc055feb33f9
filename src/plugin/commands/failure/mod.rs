//! `agent classify` and `agent failures`, and what they share with the hook.

mod classify;
mod failures;
mod fixes;
mod row;

pub use crate::app::fixes::{local_fix, proposed_fix};
use crate::app::{Caller, Error, Result, error};
use crate::failure::{FailureLog, LogError};
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;
pub use row::record_from_value;

pub fn commands() -> Vec<Box<dyn Command>> {
    vec![Box::new(classify::Classify), Box::new(failures::Failures)]
}

pub fn log(shell: &Shell) -> Result<FailureLog> {
    let path = |name| shell.env_string(name).map(|path| path.map(std::path::PathBuf::from));
    FailureLog::locate(path("XDG_STATE_HOME")?.as_deref(), path("HOME")?.as_deref()).ok_or_else(|| {
        error(
            "There is no folder for the failure log",
            "needs one",
            shell.head,
            "Set $env.HOME or $env.XDG_STATE_HOME to an absolute path.",
        )
    })
}

pub fn log_error(shell: &Shell, problem: LogError) -> Error {
    error(
        problem.to_string(),
        "needs the log",
        shell.head,
        "Check that path, its permissions and the free space on its disk.",
    )
}

/// The shell's string variables, for [`crate::failure::Execution::environment`].
pub fn environment(shell: &Shell) -> Result<Vec<(String, String)>> {
    let variables = shell.engine.get_env_vars()?.into_iter();
    Ok(variables.filter_map(|(name, value)| Some((name, value.into_string().ok()?))).collect())
}
