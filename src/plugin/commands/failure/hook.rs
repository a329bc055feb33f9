use nu_protocol::{FromValue, PipelineData, Signature, Type, Value};

use crate::app::Result;
use crate::app::failure::after_command::FinishedLine;
use crate::app::turn::report_detached;
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;
use crate::terminal::failure::report;

pub struct Hook;

impl Command for Hook {
    fn name(&self) -> &'static str {
        "agent hook"
    }

    fn description(&self) -> &'static str {
        "Internal: what the module's hook calls after a command has failed."
    }

    fn extra_description(&self) -> &'static str {
        "It fetches the output, logs the failure, and shows what the mode asks for. Its input may change between versions."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.switch("detached", "Say which of the runs that this shell detached have ended.", None)
            .input_output_type(Type::Any, Type::Nothing)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Report a failure as the hook does", "{command: 'gti status', exit_code: 1, not_found: gti} | agent hook")]
    }

    fn is_internal(&self) -> bool {
        true
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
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
