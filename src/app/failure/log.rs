//! The failure log of the shell that is calling.

use crate::app::{Caller, Error, Place, Result, error};
use crate::failure::{FailureLog, LogError};

pub fn log(caller: &dyn Caller) -> Result<FailureLog> {
    FailureLog::locate(|name| caller.env_folder(name)).ok_or_else(|| {
        let next_step = "Set $env.HOME or $env.XDG_STATE_HOME to an absolute path.";
        error("There is no folder for the failure log", "needs one", Place::Command, next_step)
    })
}

pub fn log_error(problem: LogError) -> Error {
    let next_step = "Check that path, its permissions and the free space on its disk.";
    error(problem.to_string(), "needs the log", Place::Command, next_step)
}
