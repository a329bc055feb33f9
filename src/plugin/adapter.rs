//! Serves the commands through `nu-plugin`.

use std::process::ExitCode;

use nu_plugin::{DynamicCompletionCall, EngineInterface, EvaluatedCall, Plugin, PluginCommand};
use nu_protocol::ast::Call;
use nu_protocol::engine::ArgType;
use nu_protocol::{Category, DynamicSuggestion, Example, LabeledError, PipelineData, Signature, SyntaxShape, Type};

use super::arguments::Arguments;
use super::command::ListedCommand;
use super::compat::module_facts::{FROM_MODULE, HIDDEN, twin_name};
use super::compat::{printed, wire};
use super::display::View;
use super::errors::labeled;
use super::shell::Shell;
use super::{commands, display};
use crate::abi::Name;
use crate::app::{Caller, Result, select, tables};

struct AgentPlugin;

impl Plugin for AgentPlugin {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        let all = commands::all();
        let public = all.iter().map(|&command| Adapter { command, twin_name: None });
        let wrapped = all.iter().copied().filter(|command| command.wrapper.is_some());
        let twins = wrapped.map(|command| Adapter { twin_name: Some(twin_name(command.name)), command });
        public.chain(twins).map(|adapter| Box::new(adapter) as _).collect()
    }
}

pub fn serve() -> ExitCode {
    nu_plugin::serve_plugin(&AgentPlugin, wire::Wire);
    ExitCode::SUCCESS
}

struct Adapter {
    command: ListedCommand,
    /// Set for the hidden copy of a command that its wrapper calls.
    twin_name: Option<String>,
}

impl Adapter {
    fn run_in(&self, engine: &EngineInterface, args: Arguments, input: PipelineData) -> Result<PipelineData> {
        let (mut shell, command) = (Shell::for_call(engine, args)?, self.command);
        if (command.shows_itself)(&shell.args) && shell.writes_to_terminal() && !shell.is_displayed() {
            shell.is_printed = printed::is_printed(&shell, self.twin_name.is_some()) && shell.has_terminal();
        }
        let output = (command.run)(&shell, input)?;
        Ok(match (command.view)() {
            Some(View::Table(table)) if shell.args.is_declared("follow") && shell.args.switch("follow") => {
                display::tagged(&shell, &View::Lines(table.line), output)
            }
            Some(view) => display::tagged(&shell, &view, output),
            None => output,
        })
    }
}

impl PluginCommand for Adapter {
    type Plugin = AgentPlugin;

    fn name(&self) -> &str {
        self.twin_name.as_deref().unwrap_or(self.command.name)
    }

    fn description(&self) -> &str {
        if self.twin_name.is_some() { "What the module's wrapper calls." } else { self.command.description }
    }

    fn extra_description(&self) -> &str {
        if self.twin_name.is_some() { "" } else { self.command.details }
    }

    fn signature(&self) -> Signature {
        let is_hidden = self.twin_name.is_some() || self.command.is_internal;
        let category = if is_hidden { HIDDEN } else { Category::Custom("agent".into()) };
        let mut signature = (self.command.signature)(Signature::build(self.name()).category(category));
        if self.twin_name.is_none() {
            return signature;
        }
        signature.input_output_types = vec![(Type::Any, Type::Any)];
        signature.named(FROM_MODULE, SyntaxShape::Any, "What only a `def` can know.", None)
    }

    fn examples(&self) -> Vec<Example<'_>> {
        let example = |&(description, example)| Example { example, description, result: None };
        self.command.examples.iter().filter(|_| self.twin_name.is_none()).map(example).collect()
    }

    fn run(
        &self,
        _: &AgentPlugin,
        engine: &EngineInterface,
        call: &EvaluatedCall,
        input: PipelineData,
    ) -> std::result::Result<PipelineData, LabeledError> {
        let args = Arguments::of(call, &self.signature());
        let head = args.head;
        self.run_in(engine, args, input).map_err(|error| labeled(error, head))
    }

    #[expect(deprecated, reason = "Nushell marks plugin completions as experimental")]
    fn get_dynamic_completion(
        &self,
        _: &AgentPlugin,
        engine: &EngineInterface,
        call: DynamicCompletionCall,
        arg_type: ArgType,
        _: nu_protocol::engine::ExperimentalMarker,
    ) -> Option<Vec<DynamicSuggestion>> {
        let argument = match arg_type {
            ArgType::Flag(name) => name.into_owned(),
            ArgType::Positional(index) => self.signature().get_positional(index)?.name.clone(),
        };
        suggest(engine, &argument, &call.call)
    }
}

/// The names that an argument can take. `None` leaves it to Nushell.
pub fn suggest(engine: &EngineInterface, argument: &str, call: &Call) -> Option<Vec<DynamicSuggestion>> {
    let suggestion =
        |name: &Name, description| DynamicSuggestion { value: name.to_string(), description, ..Default::default() };
    let shell = Shell::new(engine, Arguments::none(call.head));
    match argument {
        "agent" | "parent" => {
            let agents = select::tree(&shell).ok()?.agents().ok()?;
            Some(agents.iter().map(|agent| suggestion(&agent.name, None)).collect())
        }
        "session" => {
            let agent = call.positional_iter().next().and_then(|argument| argument.as_string());
            let flag = call.named_iter().find(|(name, ..)| name.item == "session");
            let typed = flag.and_then(|(.., value)| value.as_ref()?.as_string()).unwrap_or_default();
            // Nushell has added a character at the cursor, to have something to parse.
            let typed = typed.strip_suffix('a').unwrap_or(&typed);
            let sessions = tables::session_completions(&shell, agent.as_deref().as_slice(), typed).ok()?;
            Some(sessions.into_iter().map(|(name, title)| suggestion(&name, Some(title))).collect())
        }
        _ => None,
    }
}
