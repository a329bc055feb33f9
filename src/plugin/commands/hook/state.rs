//! What one shell remembers. It is kept in `$env.NU_AGENT`, beside the hook's own fields, because the plugin stops when idle.

use nu_protocol::Value;

use crate::app::{Caller, Result, error};
use crate::failure::{Mode, Record};
use crate::plugin::commands::failure;
use crate::plugin::shell::Shell;

const VARIABLE: &str = "NU_AGENT";

pub fn text(shell: &Shell, field: &str) -> Option<String> {
    shell.env(VARIABLE).ok()??.get_data_by_key(field)?.into_string().ok()
}

pub fn set(shell: &Shell, field: &str, text: impl Into<String>) -> Result<()> {
    let mut state = shell.env(VARIABLE)?.and_then(|state| state.into_record().ok()).unwrap_or_default();
    state.insert(field, Value::string(text, shell.head));
    Ok(shell.engine.add_env_var(VARIABLE, Value::record(state, shell.head))?)
}

/// What `agent mode` chose, else the setting.
pub fn mode(shell: &Shell) -> Result<Mode> {
    let name = text(shell, "mode").map_or_else(|| shell.setting("analysis_mode"), |name| Ok(Some(name)))?;
    name.map_or(Ok(Mode::default()), |name| name.parse()).map_err(|problem| {
        error(problem.to_string(), "needs a mode", shell.head, "Correct $env.config.plugins.agent.analysis_mode.")
    })
}

/// The whole record is kept, since the log may not have it: the line began with a space, or the disk is full.
pub fn remember(shell: &Shell, failure: &Record) -> Result<()> {
    serde_json::to_string(failure).map_or(Ok(()), |json| set(shell, "last", json))
}

pub fn last(shell: &Shell) -> Option<Record> {
    serde_json::from_str(&text(shell, "last")?).ok()
}

/// The failure that the `id` argument names, else this shell's last one, else the newest real failure in the log.
pub fn chosen_failure(shell: &Shell) -> Result<Record> {
    let unreadable = |problem| failure::log_error(shell, problem);
    if let Some(id) = shell.arg::<i64>("id")? {
        let found = u64::try_from(id.item).map_or(Ok(None), |id| failure::log(shell)?.get(id).map_err(unreadable))?;
        let what = format!("There is no failure {}", id.item);
        return found.ok_or_else(|| error(what, "no such id", id.span, "`agent failures` lists the ids."));
    }
    if let Some(last) = last(shell) {
        // An analysis that ran in a pipeline, or in another shell, could tell only the log.
        let logged = failure::log(shell).ok().and_then(|log| log.get(last.id).ok()?);
        let analysed = logged.filter(|logged| logged.time == last.time && logged.analysis.is_some());
        return Ok(analysed.map_or(last.clone(), |logged| Record { fix: logged.fix.or(last.fix), ..logged }));
    }
    let records = failure::log(shell)?.records().map_err(unreadable)?;
    records.into_iter().rfind(|record| record.class.is_failure()).ok_or_else(|| {
        let next_step = "Failed commands are recorded by the hook, which `agent doctor` checks.";
        error("No command has failed yet", "needs a failure", shell.head, next_step)
    })
}
