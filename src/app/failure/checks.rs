//! The rows of `agent doctor` about the set-up, the hook and capture.

use super::state::log;
use super::{capture, state};
use crate::app::doctor::{Check, Health};
use crate::app::{Caller, Result};
use crate::setup::Files;
use crate::sys::xdg;

pub fn checks(caller: &dyn Caller) -> Result<Vec<Check>> {
    let mut checks = vec![("setup", setup(caller)), ("hook", hook(caller)), ("failure log", failure_log(caller)?)];
    if caller.is_hooked() {
        checks.extend([
            ("capture", capture(caller)),
            ("analyze_key", key(caller, "analyze_key", "key", "Alt-A")),
            ("ask_key", key(caller, "ask_key", "ask_key", "Alt-E")),
        ]);
    }
    Ok(checks.into_iter().map(|(name, (health, detail))| Check::new(name, health, detail)).collect())
}

fn setup(caller: &dyn Caller) -> (Health, String) {
    let data = xdg::nushell_data(|name| caller.env_folder(name)).unwrap_or_default();
    let files = Files { autoload: data.join("vendor/autoload") };
    if !files.are_installed() {
        (Health::Info, "Not done. `nu_plugin_agent setup` gives every new shell the module and the hook.".into())
    } else if std::env::current_exe().is_ok_and(|plugin| files.are_current(&plugin)) {
        (Health::Ok, files.module().display().to_string())
    } else {
        (Health::Warning, "The installed module is from another build. Run `nu_plugin_agent setup` again.".into())
    }
}

fn hook(caller: &dyn Caller) -> (Health, String) {
    if let Some(problem) = caller.recall("problem") {
        let next_step =
            "It tries again at the next failure. If this stays, run `nu_plugin_agent setup`, then a new shell.";
        return (
            Health::Warning,
            format!("Its last call of the plugin failed: {}. {next_step}", problem.trim_end_matches('.')),
        );
    }
    match (state::mode(caller), caller.is_hooked()) {
        (Err(problem), _) => (Health::Error, problem.describe()),
        (Ok(_), true) if !caller.shares_terminal() => {
            let why = "The plugin once failed to start, so Nushell now keeps it from the terminal.";
            (Health::Warning, format!("{why} Failures are logged, but cards need a new shell."))
        }
        (Ok(mode), true) => (Health::Ok, format!("In mode {}.", mode.as_str())),
        (_, false) if caller.recall("start_mark").is_some() => {
            (Health::Warning, "Something replaced $env.config.hooks.pre_prompt. Append to that list instead.".into())
        }
        (_, false) => (Health::Info, "Not in this shell. The module installs it in interactive shells.".into()),
    }
}

fn failure_log(caller: &dyn Caller) -> Result<(Health, String)> {
    let log = log(caller)?;
    Ok(match log.records().err().map(|problem| problem.to_string()).or_else(|| caller.recall("log_problem")) {
        Some(problem) => (Health::Warning, problem),
        None => (Health::Ok, log.path().display().to_string()),
    })
}

fn capture(caller: &dyn Caller) -> (Health, String) {
    let unseen = |why: &str| (Health::Warning, format!("Output is not seen: {why}"));
    match (capture::source(caller), capture::setting(caller).as_str()) {
        (Some(source), _) => (Health::Ok, source.into()),
        (_, "auto" | "relay") => unseen("this shell has no relay. Run `nu_plugin_agent setup`, then a new `nu`."),
        (_, "tmux") => unseen("`capture` is tmux, but this shell is not a tmux pane."),
        (_, "off") => (Health::Info, "Off: a failure has only its command and exit code.".into()),
        (_, other) => (Health::Error, format!("`{other}` is not one of auto, relay, tmux and off.")),
    }
}

/// `field` is where the hook notes the key that it has bound.
fn key(caller: &dyn Caller, setting: &str, field: &str, default: &str) -> (Health, String) {
    match (caller.recall(field), caller.setting(setting)) {
        (Some(key), _) => (Health::Ok, key),
        (None, Ok(None)) => {
            (Health::Info, format!("{default} has a binding of yours. Set `{setting}` to another key."))
        }
        (None, Ok(Some(setting))) if setting == "none" => (Health::Info, "None.".into()),
        (None, _) => (Health::Error, "Not a key. Use a string such as alt-a, ctrl-alt-e, f2 or none.".into()),
    }
}
