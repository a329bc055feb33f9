//! The commands that only the module and the tests call.

use nu_protocol::{PipelineData, PipelineMetadata, Signature, SyntaxShape, Type, Value, record};

use crate::app::{Caller, Result, select, tables};
use crate::plugin::command::Command;
use crate::plugin::display;
use crate::plugin::language::LiveLanguage;
use crate::plugin::shell::Shell;
use crate::suggestion::problems;

pub struct CheckLines;

impl Command for CheckLines {
    const NAME: &str = "agent-internal check";
    const DESCRIPTION: &str =
        "Give what `agent ask` would find wrong with each line. The check is measured through this.";
    const EXAMPLES: &[(&str, &str)] = &[];
    const IS_INTERNAL: bool = true;

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::list(Type::String), Type::table())
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let (language, span) = (LiveLanguage::of(shell), shell.head);
        let row = |line: Value| {
            shell.check_interrupt()?;
            let found = problems(&language, line.as_str()?, None)
                .into_iter()
                .map(|problem| Value::string(problem, span))
                .collect();
            Ok(Value::record(record! {"line" => line, "problems" => Value::list(found, span)}, span))
        };
        Ok(PipelineData::value(Value::list(input.into_iter().map(row).collect::<Result<_>>()?, span), None))
    }
}

pub struct Complete;

impl Command for Complete {
    const NAME: &str = "agent-internal complete";
    const DESCRIPTION: &str = "What the module's completers call: the sessions for a line, or with no line the agents.";
    const EXAMPLES: &[(&str, &str)] = &[];
    const IS_INTERNAL: bool = true;

    fn signature(base: Signature) -> Signature {
        base.optional("line", SyntaxShape::String, "The line up to the cursor.")
            .input_output_type(Type::Any, Type::table())
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let names = match shell.args.get::<String>("line")? {
            Some(line) => {
                let words: Vec<&str> = line.split([' ', '=']).map(|word| word.trim_matches(['"', '\''])).collect();
                let (typed, before) = words.split_last().unwrap_or((&"", &[]));
                tables::session_completions(shell, before, typed)?
            }
            None => select::tree(shell)?.agents()?.into_iter().map(|agent| (agent.name, String::new())).collect(),
        };
        let span = shell.head;
        let row = |(name, description): (crate::abi::Name, String)| {
            Value::record(
                record! {"value" => Value::string(name.as_str(), span), "description" => Value::string(description, span)},
                span,
            )
        };
        Ok(PipelineData::value(Value::list(names.into_iter().map(row).collect(), span), None))
    }
}

/// Marks a result that the user's own hook should still get. `nu/agent/display.nu` looks for it.
const UNDRAWN: &str = "agent_undrawn";

pub struct Display;

impl Command for Display {
    const NAME: &str = "agent-internal display";
    const DESCRIPTION: &str = "What the module's display hook calls with a result of ours.";
    const EXAMPLES: &[(&str, &str)] = &[];
    const IS_INTERNAL: bool = true;

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(display::draw(shell, input).unwrap_or_else(|mut undrawn| {
            let mut metadata: PipelineMetadata = undrawn.take_metadata().unwrap_or_default();
            metadata.custom.insert(UNDRAWN, Value::bool(true, shell.head));
            undrawn.set_metadata(Some(metadata))
        }))
    }
}
