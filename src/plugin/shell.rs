use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{HandlerGuard, IntoSpanned, PipelineData, SignalAction, Span, UseAnsiColoring, Value};

use super::arguments::Arguments;
use super::compat::killed_job::{JobWatch, background_job};
use super::compat::wire::StopCell;
use super::compat::{builtin, editor_keys, wire};
use crate::abi::Name;
use crate::abi::extension::Env;
use crate::app::sink::{Progress, ReplySink, Sink, Unattended};
use crate::app::turn::Turn;
use crate::app::{Caller, Error, Place, Repl, Result, Stop, error};
use crate::project::shell_name;
use crate::terminal;
use crate::terminal::{Keyboard, ProgressBar, ReplyScreen, Tty};

/// The Nushell that made one call.
#[derive(Clone)]
pub struct Shell {
    pub engine: EngineInterface,
    /// The command's name where the user typed it.
    pub head: Span,
    pub args: Arguments,
    /// The source shows that this call's text would be printed. See [`super::compat::printed`].
    pub is_printed: bool,
    stop: StopCell,
    job: Option<Arc<JobWatch>>,
    _on_interrupt: Option<Arc<HandlerGuard>>,
}

impl Shell {
    /// For completion, which has no call to stop.
    pub fn new(engine: &EngineInterface, args: Arguments) -> Self {
        Self {
            engine: engine.clone(),
            head: args.head,
            args,
            is_printed: false,
            stop: StopCell::default(),
            job: None,
            _on_interrupt: None,
        }
    }

    pub fn for_call(engine: &EngineInterface, args: Arguments) -> Result<Self> {
        let shell = Self::new(engine, args);
        // Nushell resets its own flag at the next prompt, perhaps before we have looked at it.
        let stop = shell.stop.clone();
        let on_interrupt = engine.register_signal_handler(Box::new(move |action| {
            if action == SignalAction::Interrupt {
                stop.get_or_init(|| Stop::Interrupted);
            }
        }))?;
        wire::watch_response(shell.stop.clone());
        Ok(Self { _on_interrupt: Some(Arc::new(on_interrupt)), ..shell })
    }

    /// An environment variable of any type. Null and the empty string count as unset.
    pub fn env(&self, name: &str) -> Result<Option<Value>> {
        let value = match self.args.module.variable(name) {
            Some(value) => Some(value),
            None => self.engine.get_env_var(name)?,
        };
        Ok(value.filter(is_set))
    }

    /// A setting of any type.
    pub fn setting_value(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.engine.get_plugin_config()?.and_then(|settings| settings.get_data_by_key(name)).filter(is_set))
    }

    /// Runs one of Nushell's own commands.
    pub fn call(&self, command: &str, call: EvaluatedCall, input: PipelineData) -> Result<PipelineData> {
        builtin::call(&self.engine, command, call, input)
    }

    pub fn writes_to_terminal(&self) -> bool {
        self.shares_terminal() && std::io::stdout().is_terminal()
    }

    /// Has the call end if its background job is killed. Only a call that gives no stream needs this.
    pub fn minding_job(&self) -> Self {
        Self { job: Some(Arc::new(JobWatch::start())), ..self.clone() }
    }

    /// A value that is no string, as its `ENV_CONVERSIONS` entry gives it to programs.
    fn converted(&self, conversions: Option<&Value>, name: &str, value: &Value) -> Option<String> {
        let (_, conversion) =
            conversions?.as_record().ok()?.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        let to_string = conversion.get_data_by_key("to_string")?.into_closure().ok()?.into_spanned(self.head);
        self.engine.eval_closure(&to_string, vec![value.clone()], Some(value.clone())).ok()?.coerce_into_string().ok()
    }
}

impl Caller for Shell {
    fn share(&self) -> Arc<dyn Caller> {
        Arc::new(self.clone())
    }

    fn env_string(&self, name: &str) -> Result<Option<String>> {
        self.env(name)?.map(|value| text_of(&format!("$env.{name}"), &value)).transpose()
    }

    fn env_list(&self, name: &str) -> Result<Option<Vec<String>>> {
        let Some(value) = self.env(name)? else { return Ok(None) };
        let items = value.as_list().unwrap_or(std::slice::from_ref(&value));
        items.iter().map(|item| text_of(&format!("$env.{name}"), item)).collect::<Result<_>>().map(Some)
    }

    fn exported_env(&self) -> Result<Env> {
        let mut env = Env::new();
        let variables = self.engine.get_env_vars()?;
        let conversions = variables.get("ENV_CONVERSIONS").cloned();
        for (name, value) in variables {
            // PATH is joined, and values with no text form are left out.
            let text = match value.as_list() {
                Ok(folders) if name == "PATH" => {
                    Some(folders.iter().filter_map(|folder| folder.as_str().ok()).collect::<Vec<_>>().join(":"))
                }
                _ if value.as_str().is_ok() => value.into_string().ok(),
                _ => self.converted(conversions.as_ref(), &name, &value).or_else(|| value.coerce_into_string().ok()),
            };
            env.extend(text.filter(|text| !text.contains('\0')).map(|text| (name, text)));
        }
        Ok(env)
    }

    fn setting(&self, name: &str) -> Result<Option<String>> {
        let source = format!("$env.config.plugins.agent.{name}");
        self.setting_value(name)?.map(|value| text_of(&source, &value)).transpose()
    }

    fn setting_json(&self, name: &str) -> Result<Option<serde_json::Value>> {
        self.setting_value(name)?.as_ref().map(super::values::readable).transpose()
    }

    fn setting_names(&self) -> Result<Vec<String>> {
        let settings = self.engine.get_plugin_config()?.and_then(|settings| settings.into_record().ok());
        Ok(settings.unwrap_or_default().columns().cloned().collect())
    }

    fn cwd(&self) -> Result<PathBuf> {
        match self.args.module.variable("PWD").and_then(|path| path.into_string().ok()) {
            Some(path) => Ok(path.into()),
            None => Ok(self.engine.get_current_dir()?.into()),
        }
    }

    fn stop(&self) -> Option<Stop> {
        if self.job.as_ref().is_some_and(|job| job.is_killed(&self.engine, self.head)) {
            self.stop.get_or_init(|| Stop::Interrupted);
        }
        self.stop.get().copied().or_else(|| wire::shell_is_gone().then_some(Stop::ShellGone))
    }

    fn interrupt(&self) {
        if wire::shell_is_gone() {
            return;
        }
        // Nushell hears it on another thread. Were that after its next prompt, the next command would be interrupted.
        let (tell, told) = mpsc::channel();
        let _listening = self.engine.register_signal_handler(Box::new(move |_| _ = tell.send(())));
        crate::sys::process::interrupt_parent();
        let _ = told.recv_timeout(Duration::from_secs(2));
    }

    fn is_displayed(&self) -> bool {
        (self.is_printed || self.args.module.is_displayed()) && self.writes_to_terminal()
    }

    fn shares_terminal(&self) -> bool {
        !self.engine.is_using_stdio()
    }

    fn has_terminal(&self) -> bool {
        self.shares_terminal() && std::io::stdin().is_terminal() && !self.is_in_background()
    }

    fn is_in_background(&self) -> bool {
        background_job(&self.engine, self.head).is_some()
    }

    fn identity(&self) -> Option<Name> {
        shell_name(std::os::unix::process::parent_id())
    }

    fn confirm(&self, question: &str) -> Result<Option<bool>> {
        let Some(mut keyboard) = self.keyboard() else { return Ok(None) };
        let answer = terminal::approval::confirm(&mut keyboard, question, || self.stop().is_none());
        answer.map(Some).ok_or_else(|| Error::interrupted("Nothing was done."))
    }
}

impl Sink for Shell {
    fn warn(&self, message: &str) {
        terminal::warn(message);
    }

    fn hint(&self, message: &str) {
        terminal::card::hint(message, self.colour());
    }

    fn progress(&self) -> Box<dyn Progress> {
        if std::io::stderr().is_terminal() && self.has_terminal() {
            Box::new(ProgressBar::start())
        } else {
            Box::new(Unattended)
        }
    }

    fn reply_sink(&self, turn: &Turn) -> Box<dyn ReplySink + Send> {
        Box::new(ReplyScreen::beside(self, turn))
    }
}

impl Tty for Shell {
    fn edits_in_modes(&self) -> bool {
        self.engine.get_config().is_ok_and(|config| editor_keys::insert_mode(&config) != "emacs")
    }
    fn share_tty(&self) -> Arc<dyn Tty> {
        Arc::new(self.clone())
    }

    fn keyboard(&self) -> Option<Keyboard> {
        self.has_terminal().then(|| Keyboard::take(|| self.engine.enter_foreground().ok()))?
    }

    fn colour(&self) -> bool {
        match self.engine.get_config().map(|config| config.use_ansi_coloring) {
            Ok(UseAnsiColoring::True) => true,
            Ok(UseAnsiColoring::False) => false,
            _ => matches!(self.env("NO_COLOR"), Ok(None)),
        }
    }
}

/// A duration is given in seconds.
fn text_of(source: &str, value: &Value) -> Result<String> {
    if let Ok(nanoseconds) = value.as_duration() {
        return Ok((nanoseconds as f64 / 1e9).to_string());
    }
    value.coerce_string().map_err(|_| {
        error(format!("{source} is of type {}", value.get_type()), "needs it", Place::Command, "Set it to a string.")
    })
}

fn is_set(value: &Value) -> bool {
    !value.is_nothing() && !value.as_str().is_ok_and(str::is_empty)
}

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
        let right = fix.map(|text| editor_keys::right(&config, text));
        let tab = follow_up.map(|text| editor_keys::tab(&config, text));
        set_state(self, "offer", Value::list(right.into_iter().chain(tab).collect(), self.head))
    }

    fn place_on_line(&self, text: &str) -> Result<()> {
        edit_line(self, text, EvaluatedCall::new(self.head))
    }

    fn line_so_far(&self) -> String {
        let line = self.call("commandline", EvaluatedCall::new(self.head), PipelineData::empty());
        line.ok().and_then(|line| line.into_value(self.head).ok()?.into_string().ok()).unwrap_or_default()
    }

    fn place_cursor(&self, position: usize) {
        let call = EvaluatedCall::new(self.head).with_positional(Value::int(position as i64, self.head));
        let _ = self.call("commandline set-cursor", call, PipelineData::empty());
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
