use nu_protocol::{Completion, PipelineData, PositionalArg, Signature, SyntaxShape, Type, Value};

use crate::app::failure::state;
use crate::app::{Result, error};
use crate::failure::Mode;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;

pub struct SetMode;

impl Command for SetMode {
    fn name(&self) -> &'static str {
        "agent mode"
    }

    fn description(&self) -> &'static str {
        "Show or set what this shell does when a command fails."
    }

    fn extra_description(&self) -> &'static str {
        "smart shows a card for a clear failure and a hint for the rest. auto asks an agent at once.
manual shows a card for more failures. off shows and logs nothing.
New shells start from $env.config.plugins.agent.analysis_mode."
    }

    fn signature(&self, mut base: Signature) -> Signature {
        let mode = PositionalArg::new("mode", SyntaxShape::String).desc("smart, auto, manual or off.");
        base.optional_positional.push(mode.completion(Completion::new_list(&["smart", "auto", "manual", "off"])));
        base.input_output_type(Type::Nothing, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Show the mode", "agent mode"), ("Analyze failures without being asked", "agent mode auto")]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let Some(name) = shell.args.given::<String>("mode")? else {
            return Ok(PipelineData::value(Value::string(state::mode(shell)?.as_str(), shell.head), None));
        };
        let mode: Mode = name.item.parse().map_err(|_| {
            error(format!("Unknown mode `{}`", name.item), "not a mode", name.place, "Use smart, auto, manual or off.")
        })?;
        state::set_mode(shell, mode).map(|()| PipelineData::empty())
    }
}
