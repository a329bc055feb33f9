use nu_protocol::{PipelineData, Signature, Type};

use super::rows::{request, rewritten_rows, rewritten_view, selection_flags};
use crate::app::{Result, changes};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;

pub struct Undo;

impl Command for Undo {
    fn name(&self) -> &'static str {
        "agent undo"
    }

    fn description(&self) -> &'static str {
        "Take back the newest work in this project, or the changes, paths, runs or children piped in."
    }

    fn extra_description(&self) -> &'static str {
        "Your own edits are kept. A change that may not be the agent's is `held`, and one that can't be merged is a `conflict`.
Run it again to go further back. `agent redo` goes forward."
    }

    fn signature(&self, base: Signature) -> Signature {
        selection_flags(base)
            .switch("force", "Take the held changes too. Right after an undo, take only those.", Some('f'))
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Undo what the last run did to the tests", "agent changes | where path =~ test | agent undo"),
            ("Undo all of it", "agent changes | agent undo"),
        ]
    }

    fn view(&self) -> Option<View> {
        Some(rewritten_view())
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let files = changes::undo(shell, &request(&shell.args, input)?, shell.args.switch("force"))?;
        Ok(rewritten_rows(shell, files, "restored"))
    }
}

pub struct Redo;

impl Command for Redo {
    fn name(&self) -> &'static str {
        "agent redo"
    }

    fn description(&self) -> &'static str {
        "Take back the last undo in this project, or bring back the changes piped in."
    }

    fn signature(&self, base: Signature) -> Signature {
        selection_flags(base).input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Bring back the tests that were undone", "agent changes --all | where undone and path =~ test | agent redo")]
    }

    fn view(&self) -> Option<View> {
        Some(rewritten_view())
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(rewritten_rows(shell, changes::redo(shell, &request(&shell.args, input)?)?, "restored"))
    }
}
