use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::app::{Result, select, tables};
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

pub struct Complete;

impl Command for Complete {
    fn name(&self) -> &'static str {
        "agent-internal complete"
    }

    fn description(&self) -> &'static str {
        "What the module's completers call: the sessions for a line, or with no line the agents."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.optional("line", SyntaxShape::String, "The line up to the cursor.")
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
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
