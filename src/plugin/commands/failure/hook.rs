//! The commands behind the hook.

use nu_protocol::{Completion, FromValue, PipelineData, PositionalArg, Signature, SyntaxShape, Type, Value};

use crate::app::failure::after_command::FinishedLine;
use crate::app::failure::state;
use crate::app::turn::report_detached;
use crate::app::{Result, error};
use crate::failure::Mode;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;
use crate::terminal::failure::report;

pub struct Hook;

impl Command for Hook {
    const NAME: &str = "agent hook";
    const DESCRIPTION: &str = "Internal: what the module's hook calls after a command has failed.";
    const DETAILS: &str = "It fetches the output, logs the failure, and shows what the mode asks for. Its input may change between versions.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Report a failure as the hook does", "{command: 'gti status', exit_code: 1, not_found: gti} | agent hook")];
    const IS_INTERNAL: bool = true;

    fn signature(base: Signature) -> Signature {
        base.switch("detached", "Say which of the runs that this shell detached have ended.", None)
            .input_output_type(Type::Any, Type::Nothing)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        if shell.args.switch("detached") {
            report_detached(shell);
            return Ok(PipelineData::empty());
        }
        let input = input.into_value(shell.head)?;
        let line = FinishedLine {
            command: field(&input, "command")?,
            exit_code: field(&input, "exit_code")?,
            duration: field(&input, "duration")?,
            not_found: field(&input, "not_found")?,
        };
        report(shell, &line);
        Ok(PipelineData::empty())
    }
}

fn field<T: FromValue>(record: &Value, name: &str) -> Result<T> {
    Ok(T::from_value(record.get_data_by_key(name).unwrap_or(Value::nothing(record.span())))?)
}

pub struct SetMode;

impl Command for SetMode {
    const NAME: &str = "agent mode";
    const DESCRIPTION: &str = "Show or set what this shell does when a command fails.";
    const DETAILS: &str = "smart shows a card for a clear failure and a hint for the rest. auto asks an agent at once.
manual shows a card for more failures. off shows and logs nothing.
New shells start from $env.config.plugins.agent.analysis_mode.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Show the mode", "agent mode"), ("Analyze failures without being asked", "agent mode auto")];

    fn signature(mut base: Signature) -> Signature {
        let mode = PositionalArg::new("mode", SyntaxShape::String).desc("smart, auto, manual or off.");
        base.optional_positional.push(mode.completion(Completion::new_list(&["smart", "auto", "manual", "off"])));
        base.input_output_type(Type::Nothing, Type::Any)
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let Some(name) = shell.args.given::<String>("mode")? else {
            return Ok(PipelineData::value(Value::string(state::mode(shell)?.as_str(), shell.head), None));
        };
        let mode: Mode = name.item.parse().map_err(|_| {
            error(format!("Unknown mode `{}`", name.item), "not a mode", name.place, "Use smart, auto, manual or off.")
        })?;
        state::set_mode(shell, mode).map(|()| PipelineData::empty())
    }
}
