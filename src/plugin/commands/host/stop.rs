use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::app::{Result, error, manage};
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

pub struct StopAgents;

impl Command for StopAgents {
    fn name(&self) -> &'static str {
        "agent stop"
    }

    fn description(&self) -> &'static str {
        "Stop the local host, or one agent's runs and processes."
    }

    fn extra_description(&self) -> &'static str {
        "Unfinished runs and children are cancelled, and `cancelled` counts them. The next send starts what it needs."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.optional("agent", SyntaxShape::String, "The agent. Default: all of them, and the host itself.")
            .input_output_type(Type::Any, Type::record())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Stop one agent", "agent stop helper"), ("Leave nothing running", "agent stop")]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        shell.args.refuse_null("agent")?;
        let agent = shell.args.agent()?;
        if agent.is_none() && !input.is_nothing() {
            let next_step = "To stop some agents: `| each {|row| agent stop $row.name }`.";
            return Err(error("`agent stop` does not read its input", "nothing was stopped", shell.head, next_step));
        }
        let columns = record! { "cancelled" => Value::int(manage::stop(shell, agent)? as i64, shell.head) };
        Ok(PipelineData::value(Value::record(columns, shell.head), None))
    }
}
