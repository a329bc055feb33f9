use std::collections::HashMap;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use nu_plugin::{EngineInterface, EvaluatedCall};
use nu_protocol::{
    FromValue, HandlerGuard, IntoSpanned, LabeledError, PipelineData, SignalAction, Signature, Span, Spanned,
    UseAnsiColoring, Value,
};

use rustix::process::{Signal, getppid, kill_process};

use super::Result;
use super::command::FROM_MODULE;
use super::wire::{self, StopCell};
use crate::text::scrub;
use crate::tree::TreeError;
use crate::ui::Keyboard;

/// An error that says what happened, points at the argument, and names the next step.
pub fn error(what: impl AsRef<str>, label: impl AsRef<str>, span: Span, next_step: impl AsRef<str>) -> LabeledError {
    LabeledError::new(scrub(what.as_ref())).with_label(scrub(label.as_ref()), span).with_help(scrub(next_step.as_ref()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    Interrupted,
    ConsumerLeft,
    ShellGone,
}

/// One call of a command, and the shell that made it. The plugin's own environment and directory
/// go stale, so everything is asked of the engine.
#[derive(Clone)]
pub struct Shell {
    pub engine: EngineInterface,
    /// The command's name where the user typed it.
    pub head: Span,
    arguments: HashMap<String, Value>,
    from_module: Option<Value>,
    stop: StopCell,
    _on_interrupt: Option<Arc<HandlerGuard>>,
}

impl Shell {
    pub fn new(engine: &EngineInterface, head: Span) -> Self {
        let (arguments, stop) = Default::default();
        Self { engine: engine.clone(), head, arguments, from_module: None, stop, _on_interrupt: None }
    }

    pub fn for_call(engine: &EngineInterface, signature: &Signature, call: &EvaluatedCall) -> Result<Self> {
        let mut shell = Self::new(engine, call.head);
        let names = signature.required_positional.iter().chain(&signature.optional_positional);
        shell.arguments.extend(names.map(|argument| argument.name.clone()).zip(call.positional.iter().cloned()));
        for (name, value) in &call.named {
            shell.arguments.insert(name.item.clone(), value.clone().unwrap_or(Value::bool(true, name.span)));
        }
        shell.from_module = shell.arguments.remove(FROM_MODULE);
        shell.restore_spans();

        // Nushell resets its own flag at the next prompt, perhaps before we have looked at it.
        let stop = shell.stop.clone();
        shell._on_interrupt = Some(Arc::new(engine.register_signal_handler(Box::new(move |action| {
            if action == SignalAction::Interrupt {
                stop.get_or_init(|| Stop::Interrupted);
            }
        }))?));
        wire::watch_response(shell.stop.clone());
        Ok(shell)
    }

    /// Makes errors point at what the user typed, and not into the wrapper.
    fn restore_spans(&mut self) {
        let metadata = self.from_module.as_ref().and_then(|module| module.get_data_by_key("metadata"));
        let Some(metadata) = metadata.and_then(|metadata| metadata.into_record().ok()) else { return };
        let in_wrapper = self.head;
        for (name, span) in metadata.iter().filter_map(|(name, metadata)| Some((name, span_in(metadata)?))) {
            // An argument that was left out has the span of the command's name. Failing that, any will do.
            if self.given(name).is_none() || self.head == in_wrapper {
                self.head = span;
            }
            if let Some(value) = self.arguments.get_mut(name) {
                value.set_span(span);
            }
        }
        for (_, switch) in self.arguments.iter_mut().filter(|(_, value)| value.as_bool().is_ok()) {
            switch.set_span(self.head);
        }
    }

    /// The same shell, for running another command with these arguments.
    pub fn with_arguments<'a>(&self, arguments: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let arguments = arguments.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { arguments, from_module: None, ..self.clone() }
    }

    /// A positional argument or a flag, by its name in the signature.
    pub fn arg<T: FromValue>(&self, name: &str) -> Result<Option<Spanned<T>>> {
        let spanned = |value: &Value| Ok(Spanned { item: T::from_value(value.clone())?, span: value.span() });
        self.given(name).map(spanned).transpose()
    }

    /// A wrapper passes what was left out as null.
    fn given(&self, name: &str) -> Option<&Value> {
        self.arguments.get(name).filter(|value| !value.is_nothing())
    }

    /// For a command with no wrapper, where taking null as "left out" would widen what it destroys.
    pub fn refuse_null(&self, name: &str) -> Result<()> {
        self.arguments.get(name).filter(|value| value.is_nothing()).map_or(Ok(()), |null| {
            Err(error(format!("The {name} is null"), "nothing was done", null.span(), "Give a name, or leave it out."))
        })
    }

    pub fn switch(&self, name: &str) -> bool {
        self.arguments.get(name).is_some_and(Value::is_true)
    }

    /// Where an argument was typed, or else the command.
    pub fn span_of(&self, name: &str) -> Span {
        self.given(name).map_or(self.head, Value::span)
    }

    /// Refuses a call that has more than one of these flags.
    pub fn at_most_one(&self, flags: &[&str]) -> Result<()> {
        let mut given = flags.iter().filter(|flag| self.given(flag).is_some_and(|value| !value.is_false()));
        given.next().zip(given.next()).map_or(Ok(()), |(first, second)| {
            let what = format!("--{first} and --{second} can't be used together");
            Err(error(what, "this one", self.span_of(second), "Leave one out.")
                .with_label("and this one", self.span_of(first)))
        })
    }

    /// A count that can't be negative.
    pub fn count(&self, name: &str) -> Result<Option<usize>> {
        let check = |count: Spanned<i64>| {
            usize::try_from(count.item)
                .map_err(|_| error(format!("--{name} is negative"), "here", count.span, "Give 0 or more."))
        };
        self.arg(name)?.map(check).transpose()
    }

    pub fn duration(&self, name: &str) -> Result<Option<Duration>> {
        Ok(self.arg(name)?.map(|duration| duration.item))
    }

    /// An environment variable. Null and the empty string count as unset.
    pub fn env(&self, name: &str) -> Result<Option<Value>> {
        let value = match self.sent_variable(name) {
            Some(value) => Some(value),
            None => self.engine.get_env_var(name)?,
        };
        Ok(value.filter(is_set))
    }

    /// A wrapper sends the usual variables along, which saves a round trip for each.
    fn sent_variable(&self, name: &str) -> Option<Value> {
        self.from_module.as_ref()?.get_data_by_key("env")?.get_data_by_key(name)
    }

    pub fn env_string(&self, name: &str) -> Result<Option<String>> {
        self.env(name)?.map(|value| self.text_of(&format!("$env.{name}"), &value)).transpose()
    }

    /// A path from the environment, made absolute.
    pub fn env_path(&self, name: &str) -> Result<Option<PathBuf>> {
        self.env_string(name)?.map(|path| self.absolute(&path)).transpose()
    }

    /// A search path, which may be a list or a string with colons.
    pub fn env_paths(&self, name: &str) -> Result<Option<Vec<PathBuf>>> {
        let Some(value) = self.env(name)? else { return Ok(None) };
        let mut paths = Vec::new();
        for item in value.as_list().unwrap_or(std::slice::from_ref(&value)) {
            for path in self.text_of(&format!("$env.{name}"), item)?.split(':').filter(|path| !path.is_empty()) {
                paths.push(self.absolute(path)?);
            }
        }
        Ok(Some(paths))
    }

    /// A setting from `$env.config.plugins.agent`.
    pub fn setting(&self, name: &str) -> Result<Option<String>> {
        let value = self.engine.get_plugin_config()?.and_then(|settings| settings.get_data_by_key(name));
        value.filter(is_set).map(|value| self.text_of(&format!("$env.config.plugins.agent.{name}"), &value)).transpose()
    }

    fn text_of(&self, source: &str, value: &Value) -> Result<String> {
        value.coerce_string().map_err(|_| {
            error(format!("{source} is of type {}", value.get_type()), "needs it", self.head, "Set it to a string.")
        })
    }

    pub fn cwd(&self) -> Result<PathBuf> {
        match self.sent_variable("PWD").and_then(|path| path.into_string().ok()) {
            Some(path) => Ok(path.into()),
            None => Ok(self.engine.get_current_dir()?.into()),
        }
    }

    /// Resolves `~` and a relative path, without touching the file system.
    pub fn absolute(&self, path: &str) -> Result<PathBuf> {
        let path = match Path::new(path).strip_prefix("~") {
            Ok(rest) => Path::new(&self.env_string("HOME")?.unwrap_or_default()).join(rest),
            Err(_) => path.into(),
        };
        let path = if path.is_absolute() { path } else { self.cwd()?.join(path) };
        Ok(path.components().collect())
    }

    /// Runs one of Nushell's own commands.
    pub fn call(&self, command: &str, mut call: EvaluatedCall, input: PipelineData) -> Result<PipelineData> {
        // After a call with no arguments, Nushell drops those of every enclosing call, and then panics.
        // A built-in command ignores a flag that it does not know.
        call.add_flag(FROM_MODULE.into_spanned(self.head));
        let missing =
            || error(format!("Nushell has no `{command}`"), "needs it", self.head, "Stop hiding that command.");
        Ok(self.engine.call_decl(self.engine.find_decl(command)?.ok_or_else(missing)?, call, input, true, false)?)
    }

    /// Why this call should end now, if it should.
    pub fn stop(&self) -> Option<Stop> {
        self.stop.get().copied().or_else(|| wire::shell_is_gone().then_some(Stop::ShellGone))
    }

    /// Passes on a Ctrl-C that was read as a key, so that the rest of the line stops too.
    pub fn interrupt(&self) {
        if let Some(shell) = getppid().filter(|_| !wire::shell_is_gone()) {
            let _ = kill_process(shell, Signal::INT);
        }
    }

    /// Waits between two polls. It gives false once the call should end.
    pub fn pause(&self, time: Duration) -> bool {
        std::thread::sleep(time);
        self.stop().is_none()
    }

    fn module_says(&self, key: &str) -> bool {
        self.from_module.as_ref().and_then(|module| module.get_data_by_key(key)).is_some_and(|value| value.is_true())
    }

    /// Whether the result would go straight to a terminal. Only a wrapper can tell.
    pub fn is_displayed(&self) -> bool {
        self.module_says("displayed") && self.writes_to_terminal()
    }

    pub fn wants_packed_rows(&self) -> bool {
        self.module_says("packed") && !self.is_displayed()
    }

    pub fn writes_to_terminal(&self) -> bool {
        !self.engine.is_using_stdio() && std::io::stdout().is_terminal()
    }

    /// Whether the user can be asked something. A background job must not take the terminal.
    pub fn has_terminal(&self) -> bool {
        let job = || {
            self.call("job id", EvaluatedCall::new(self.head), PipelineData::empty()).ok()?.into_value(self.head).ok()
        };
        !self.engine.is_using_stdio()
            && std::io::stdin().is_terminal()
            && job().is_none_or(|id| id.as_int().is_ok_and(|id| id == 0))
    }

    /// Takes the terminal's keys, if there is a terminal.
    pub fn keyboard(&self) -> Option<Keyboard> {
        self.has_terminal().then(|| Keyboard::take(|| self.engine.enter_foreground().ok()))?
    }

    pub fn colour(&self) -> bool {
        match self.engine.get_config().map(|config| config.use_ansi_coloring) {
            Ok(UseAnsiColoring::True) => true,
            Ok(UseAnsiColoring::False) => false,
            _ => matches!(self.env("NO_COLOR"), Ok(None)),
        }
    }

    pub fn tree_error(&self, problem: TreeError) -> LabeledError {
        let next_step = match problem {
            TreeError::Unreadable { .. } => {
                "Check that path and its permissions. `agent doctor` shows the tree in use."
            }
            TreeError::Damaged { .. } => "Mend that line, or leave out --strict to skip it with a warning.",
        };
        error(problem.to_string(), "while reading for this", self.head, next_step)
    }
}

/// The span in a result of Nushell's `metadata`.
fn span_in(metadata: &Value) -> Option<Span> {
    let span = metadata.get_data_by_key("span")?;
    let bound = |key| usize::try_from(span.get_data_by_key(key)?.as_int().ok()?).ok();
    let (start, end) = (bound("start")?, bound("end")?);
    (start <= end).then(|| Span::new(start, end))
}

fn is_set(value: &Value) -> bool {
    !value.is_nothing() && !value.as_str().is_ok_and(str::is_empty)
}
