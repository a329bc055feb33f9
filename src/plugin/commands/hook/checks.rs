//! The rows of `agent doctor` about the set-up, the hook and capture.

use nu_protocol::Value;

use super::{output, present, state};
use crate::app::{Caller, Result};
use crate::plugin::commands::doctor::Check;
use crate::plugin::commands::doctor::Health;
use crate::plugin::commands::failure;
use crate::plugin::shell::Shell;
use crate::setup::Files;

const HOOK_NAME: &str = "nu_plugin_agent";

pub fn checks(shell: &Shell) -> Result<Vec<Check>> {
    let mut checks = vec![("setup", setup(shell)), ("hook", hook(shell)?), ("failure log", log(shell)?)];
    if is_hooked(shell)? {
        checks.extend([("capture", capture(shell)), ("analyze_key", key(shell))]);
    }
    Ok(checks.into_iter().map(|(name, (health, detail))| Check::new(name, health, detail)).collect())
}

fn setup(shell: &Shell) -> (Health, String) {
    let variable = |name| shell.env_path(name).ok().flatten();
    let default = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/share" };
    let data = variable("XDG_DATA_HOME").or_else(|| Some(variable("HOME")?.join(default))).unwrap_or_default();
    let files = Files { autoload: data.join("nushell/vendor/autoload") };
    if !files.are_installed() {
        (Health::Info, "Not done. `nu_plugin_agent setup` gives every new shell the module and the hook.".into())
    } else if std::env::current_exe().is_ok_and(|plugin| files.are_current(&plugin)) {
        (Health::Ok, files.module().display().to_string())
    } else {
        (Health::Warning, "The installed module is from another build. Run `nu_plugin_agent setup` again.".into())
    }
}

fn is_hooked(shell: &Shell) -> Result<bool> {
    let is_ours = |hook: &Value| hook.get_data_by_key("name").is_some_and(|name| name.as_str() == Ok(HOOK_NAME));
    Ok(shell.engine.get_config()?.hooks.pre_prompt.iter().any(is_ours))
}

fn hook(shell: &Shell) -> Result<(Health, String)> {
    Ok(match (state::mode(shell), is_hooked(shell)?) {
        (Err(problem), _) => (Health::Error, present::describe(&problem)),
        (Ok(mode), true) => (Health::Ok, format!("In mode {}.", mode.as_str())),
        (_, false) if state::text(shell, "start_mark").is_some() => {
            (Health::Warning, "Something replaced $env.config.hooks.pre_prompt. Append to that list instead.".into())
        }
        (_, false) => (Health::Info, "Not in this shell. The module installs it in interactive shells.".into()),
    })
}

fn log(shell: &Shell) -> Result<(Health, String)> {
    let log = failure::log(shell)?;
    Ok(match log.records().err().map(|problem| problem.to_string()).or_else(|| state::text(shell, "log_problem")) {
        Some(problem) => (Health::Warning, problem),
        None => (Health::Ok, log.path().display().to_string()),
    })
}

fn capture(shell: &Shell) -> (Health, String) {
    let unseen = |why: &str| (Health::Warning, format!("Output is not seen: {why}"));
    match output::setting(shell).as_str() {
        "relay" if output::relay(shell).is_some() => (Health::Ok, "relay".into()),
        "relay" if cfg!(target_os = "linux") => {
            unseen("this shell has no relay. Run `nu_plugin_agent setup`, then a new `nu`.")
        }
        "relay" => unseen("the relay runs on Linux only. Inside tmux, set `capture` to tmux."),
        "tmux" if output::pane_text(shell).is_some() => (Health::Ok, "tmux".into()),
        "tmux" => unseen("`capture` is tmux, but this shell is not a tmux pane."),
        "off" => (Health::Info, "Off: a failure has only its command and exit code.".into()),
        other => (Health::Error, format!("`{other}` is not one of relay, tmux and off.")),
    }
}

fn key(shell: &Shell) -> (Health, String) {
    match (state::text(shell, "key"), shell.setting("analyze_key")) {
        (Some(key), _) => (Health::Ok, key),
        (None, Ok(None)) => (Health::Info, "Alt-A has a binding of yours. Set `analyze_key` to another key.".into()),
        (None, Ok(Some(setting))) if setting == "none" => (Health::Info, "None.".into()),
        (None, _) => (Health::Error, "Not a key. Use a string such as alt-a, ctrl-alt-e, f2 or none.".into()),
    }
}
