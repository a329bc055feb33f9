use nu_protocol::{PipelineData, Signature, Type, Value};

use crate::app::Result;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

pub struct Help;

impl Command for Help {
    fn name(&self) -> &'static str {
        "agent"
    }

    fn description(&self) -> &'static str {
        "Work with AI agents: send prompts, query their sessions, and explain failed commands."
    }

    fn extra_description(&self) -> &'static str {
        "Start with `agent list`, or with `agent add` if you have no CortexFS. `agent doctor` checks the set-up."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::Nothing, Type::String)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("List the commands", "agent")]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        Ok(PipelineData::value(Value::string(shell.engine.get_help()?, shell.head), None))
    }
}
