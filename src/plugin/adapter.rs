//! Serves the commands through `nu-plugin`.

use std::process::ExitCode;

use nu_plugin::{DynamicCompletionCall, EngineInterface, EvaluatedCall, Plugin, PluginCommand};
use nu_protocol::engine::ArgType;
use nu_protocol::{Category, DynamicSuggestion, Example, LabeledError, PipelineData, Signature, SyntaxShape, Type};

use super::arguments::Arguments;
use super::command::{Command, Wrapper};
use super::compat::module_facts::FROM_MODULE;
use super::compat::wire;
use super::errors::labeled;
use super::shell::Shell;
use super::{commands, completion, display};
use crate::app::{Caller, Result};

struct AgentPlugin;

impl Plugin for AgentPlugin {
    fn version(&self) -> String {
        env!("CARGO_PKG_VERSION").into()
    }

    fn commands(&self) -> Vec<Box<dyn PluginCommand<Plugin = Self>>> {
        commands::all().into_iter().map(|command| Box::new(Adapter(command)) as _).collect()
    }
}

pub fn serve() -> ExitCode {
    nu_plugin::serve_plugin(&AgentPlugin, wire::Wire);
    ExitCode::SUCCESS
}

struct Adapter(Box<dyn Command>);

impl Adapter {
    fn run_in(&self, engine: &EngineInterface, args: Arguments, input: PipelineData) -> Result<PipelineData> {
        let shell = Shell::for_call(engine, args)?;
        let output = self.0.run(&shell, input)?;
        match self.0.essentials() {
            essentials @ [_, ..] if shell.is_displayed() => display::present(&shell, essentials, output),
            _ => Ok(output),
        }
    }
}

impl PluginCommand for Adapter {
    type Plugin = AgentPlugin;

    fn name(&self) -> &str {
        self.0.name()
    }

    fn description(&self) -> &str {
        self.0.description()
    }

    fn extra_description(&self) -> &str {
        self.0.extra_description()
    }

    fn signature(&self) -> Signature {
        let mut signature = self.0.signature(Signature::build(self.name()).category(Category::Custom("agent".into())));
        if let Some(Wrapper::Packed) = self.0.wrapper() {
            signature.input_output_types = vec![(Type::Any, Type::Any)];
        }
        match self.0.wrapper() {
            Some(_) => signature.named(FROM_MODULE, SyntaxShape::Any, "Internal: set by the module's wrapper.", None),
            None => signature,
        }
    }

    fn examples(&self) -> Vec<Example<'_>> {
        let example = |&(description, example)| Example { example, description, result: None };
        self.0.examples().iter().map(example).collect()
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
        completion::suggest(engine, &argument, &call.call)
    }
}
