use nu_plugin::EvaluatedCall;
use nu_protocol::{IntoSpanned, PipelineData, Value};

use super::compat::{editor_keys, empty_line_keys};
use super::shell::Shell;
use crate::app::{Repl, Result};

/// The record that the module's hook keeps its own state in. Programs do not inherit a record.
const STATE: &str = "NU_AGENT";
const HOOK_NAME: &str = "nu_plugin_agent";

impl Repl for Shell {
    fn recall(&self, field: &str) -> Option<String> {
        self.env(STATE).ok()??.get_data_by_key(field)?.into_string().ok()
    }

    fn remember(&self, field: &str, text: &str) -> Result<()> {
        set_state(self, field, Value::string(text, self.head))
    }

    fn offer_on_line(&self, fix: Option<&str>, follow_up: Option<&str>) -> Result<()> {
        let config = self.engine.get_config()?;
        let right = fix.map(|text| empty_line_keys::right(&config, text));
        let tab = follow_up.map(|text| empty_line_keys::tab(&config, text));
        set_state(self, "offer", Value::list(right.into_iter().chain(tab).collect(), self.head))
    }

    fn place_on_line(&self, text: &str) -> Result<()> {
        edit_line(self, text, EvaluatedCall::new(self.head))
    }

    fn enter_typed_line(&self, text: &str) -> Result<()> {
        edit_line(self, text, EvaluatedCall::new(self.head).with_flag("accept".into_spanned(self.head)))
    }

    fn take_key_from_editor(&self) -> Option<String> {
        editor_keys::take_first(&self.engine, self.head)
    }

    fn has_binding_for(&self, line: &str) -> bool {
        self.engine.get_config().is_ok_and(|config| config.keybindings.iter().any(|binding| runs(&binding.event, line)))
    }

    fn is_hooked(&self) -> bool {
        let is_ours = |hook: &Value| hook.get_data_by_key("name").is_some_and(|name| name.as_str() == Ok(HOOK_NAME));
        self.engine.get_config().is_ok_and(|config| config.hooks.pre_prompt.iter().any(is_ours))
    }
}

fn set_state(shell: &Shell, field: &str, value: Value) -> Result<()> {
    let mut state = shell.env(STATE)?.and_then(|state| state.into_record().ok()).unwrap_or_default();
    state.insert(field, value);
    Ok(shell.engine.add_env_var(STATE, Value::record(state, shell.head))?)
}

fn edit_line(shell: &Shell, text: &str, call: EvaluatedCall) -> Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    let call = call.with_positional(Value::string(text, shell.head));
    shell.call("commandline edit", call, PipelineData::empty()).map(drop)
}

fn runs(event: &Value, line: &str) -> bool {
    match event {
        Value::List { vals, .. } => vals.iter().any(|event| runs(event, line)),
        Value::Record { val, .. } => val.iter().any(|(name, value)| {
            (name == "cmd" && value.as_str().is_ok_and(|bound| bound == line)) || runs(value, line)
        }),
        _ => false,
    }
}
