use nu_plugin::{DynamicCompletionCall, EngineInterface, EvaluatedCall, PluginCommand};
use nu_protocol::engine::ArgType;
use nu_protocol::{Category, DynamicSuggestion, Example, PipelineData, Signature, SyntaxShape, Type};

use super::{AgentPlugin, Result, Shell, completion, display};

/// The flag through which a wrapper says what only a `def` can know.
pub const FROM_MODULE: &str = "from-module";

/// A command. Arguments named `agent`, `parent` or `session` get tab completion.
pub trait Command: Sync {
    fn name(&self) -> &'static str;

    fn description(&self) -> &'static str;

    fn extra_description(&self) -> &'static str {
        ""
    }

    /// Adds the arguments and types to `base`.
    fn signature(&self, base: Signature) -> Signature;

    /// Pairs of a description and code. The tests run each one.
    fn examples(&self) -> &'static [(&'static str, &'static str)];

    /// The wrapper that `nu/agent/wrappers.nu` has for this command. That file is generated.
    fn wrapper(&self) -> Option<Wrapper> {
        (!self.essentials().is_empty()).then_some(Wrapper::Display)
    }

    /// The columns to display on a narrow terminal, or while following, with any long text last.
    fn essentials(&self) -> &'static [&'static str] {
        &[]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData>;
}

#[derive(Clone, Copy)]
pub enum Wrapper {
    /// Tells the command whether its result is displayed. See [`Shell::is_displayed`].
    Display,
    /// Also unpacks the rows that the command gives through [`Shell::packed_rows`].
    Packed,
}

pub struct Adapter(pub Box<dyn Command>);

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
    ) -> Result<PipelineData> {
        let shell = Shell::for_call(engine, &self.signature(), call)?;
        let output = self.0.run(&shell, input)?;
        match self.0.essentials() {
            essentials @ [_, ..] if shell.is_displayed() => display::present(&shell, essentials, output),
            _ => Ok(output),
        }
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
