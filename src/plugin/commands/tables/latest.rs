use nu_protocol::{PipelineData, Signature, Type};

use crate::app::{Result, tables};
use crate::plugin::command::Command;
use crate::plugin::display;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;

pub struct Latest;

impl Command for Latest {
    fn name(&self) -> &'static str {
        "agent latest"
    }

    fn description(&self) -> &'static str {
        "Show a session's last answer, as Markdown."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg().session_flag().shelf_flags().input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Read the last answer again", "agent latest coder"),
            ("Save it", "agent latest coder | save --force answer.md"),
        ]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(display::markdown(shell, tables::latest(shell, &session_request(&shell.args, input)?)?))
    }
}
