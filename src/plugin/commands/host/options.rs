use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::abi::extension::AgentOption;
use crate::app::turn::working_directory;
use crate::app::{Result, manage, select};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Options;

impl Command for Options {
    fn name(&self) -> &'static str {
        "agent options"
    }

    fn description(&self) -> &'static str {
        "List what --model and --options can choose for an agent."
    }

    fn extra_description(&self) -> &'static str {
        "It starts a coding agent, or asks a server for its models. No prompt is sent."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg().input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("List an agent's models", "agent options helper | where option == model | get choices | flatten")]
    }

    fn view(&self) -> Option<View> {
        Some(View::table(&["option", "value", "choices"], &[]).keeping_whole("choices"))
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let agent = select::agent(shell, &select::tree(shell)?, shell.args.agent()?.as_ref())?;
        let (offer, span) = (manage::offer(shell, &agent, &working_directory(shell, &agent, None)?)?, shell.head);
        let row = move |AgentOption { option, value, choices }| {
            let columns = record! {
                "option" => values::text(Some::<String>(option), span),
                "value" => values::safe_json(value, span),
                "choices" => values::safe_json(serde_json::Value::Array(choices), span),
            };
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, offer.options.into_iter().map(row)))
    }
}
