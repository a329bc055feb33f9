//! The failure log, and what one shell remembers of its mode and its failures.

use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::failure::{FailureLog, LogError, Mode, Record, background};

/// What `agent mode` chose, else the setting.
pub fn mode(caller: &dyn Caller) -> Result<Mode> {
    let name = caller.recall("mode").map_or_else(|| caller.setting("analysis_mode"), |name| Ok(Some(name)))?;
    name.map_or(Ok(Mode::default()), |name| name.parse()).map_err(|problem| {
        error(problem.to_string(), "needs a mode", Place::Command, "Correct $env.config.plugins.agent.analysis_mode.")
    })
}

pub fn set_mode(caller: &dyn Caller, mode: Mode) -> Result<()> {
    caller.remember("mode", mode.as_str())
}

/// The whole record is kept, since the log may not have it: the line began with a space, or the disk is full.
pub fn remember_last(caller: &dyn Caller, failure: &Record) -> Result<()> {
    serde_json::to_string(failure).map_or(Ok(()), |json| caller.remember("last", &json))
}

pub fn last(caller: &dyn Caller) -> Option<Record> {
    serde_json::from_str(&caller.recall("last")?).ok()
}

/// The failure with this id, else this shell's last one, else the newest real failure in the log.
pub fn chosen_failure(caller: &dyn Caller, id: Option<&Given<i64>>) -> Result<Record> {
    if let Some(id) = id {
        let found = u64::try_from(id.item).map_or(Ok(None), |id| log(caller)?.get(id).map_err(log_error))?;
        let what = format!("There is no failure {}", id.item);
        return found.ok_or_else(|| error(what, "no such id", id.place, "`agent failures` lists the ids."));
    }
    if let Some(last) = last(caller) {
        // An analysis that ran in a pipeline, or in another shell, could tell only the log.
        let logged = log(caller).ok().and_then(|log| log.get(last.id).ok()?);
        let analysed = logged.filter(|logged| logged.time == last.time && logged.analysis.is_some());
        return Ok(analysed.map_or(last.clone(), |logged| Record { fix: logged.fix.or(last.fix), ..logged }));
    }
    let records = log(caller)?.records().map_err(log_error)?;
    records.into_iter().rfind(|record| record.class.is_failure()).ok_or_else(|| {
        let next_step = "Failed commands are recorded by the hook, which `agent doctor` checks.";
        error("No command has failed yet", "needs a failure", Place::Command, next_step)
    })
}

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

/// The command, the redacted excerpt and any analysis of the failure that `which` names: an id, or `last`.
pub fn context(caller: &dyn Caller, which: &Given<String>) -> Result<String> {
    let id = match (which.item.as_str(), which.item.parse()) {
        ("last", _) => None,
        (_, Ok(id)) => Some(Given { item: id, place: which.place }),
        (other, Err(_)) => {
            let next_step = "Give `last`, or an id from `agent failures`.";
            return Err(error(format!("`{other}` names no failure"), "not an id", which.place, next_step));
        }
    };
    Ok(background(&chosen_failure(caller, id.as_ref())?))
}
