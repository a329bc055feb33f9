use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::app::{Caller, Result};
use crate::line::problems;
use crate::plugin::command::Command;
use crate::plugin::language::LiveLanguage;
use crate::plugin::shell::Shell;

pub struct CheckLines;

impl Command for CheckLines {
    fn name(&self) -> &'static str {
        "agent-internal check"
    }

    fn description(&self) -> &'static str {
        "Give what `agent ask` would find wrong with each line. The check is measured through this."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::list(Type::String), Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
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
