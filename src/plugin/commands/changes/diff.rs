use nu_protocol::{PipelineData, Signature, Type};

use super::rows::{all_runs_flag, reading_request, selection_flags};
use crate::app::{Result, changes};
use crate::plugin::command::Command;
use crate::plugin::display;
use crate::plugin::shell::Shell;

pub struct Diff;

impl Command for Diff {
    fn name(&self) -> &'static str {
        "agent diff"
    }

    fn description(&self) -> &'static str {
        "Give the changes of the newest work that is not undone, or of the rows piped in, as a unified diff."
    }

    fn extra_description(&self) -> &'static str {
        "It takes the rows of runs, children and changes. `git apply` accepts it in the project's root."
    }

    fn signature(&self, base: Signature) -> Signature {
        all_runs_flag(selection_flags(base)).input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Review the last run", "agent diff"),
            ("Keep a part of it as a patch", "agent changes | where path =~ src | agent diff | save --force src.patch"),
        ]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(display::diff(shell, changes::diff(shell, &reading_request(&shell.args, input)?)?))
    }
}
