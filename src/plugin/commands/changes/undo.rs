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
        "Take back what the last run changed, or the changes, runs or children piped in."
    }

    fn extra_description(&self) -> &'static str {
        "Edits made since are kept. A file that conflicts is left alone, with the status `conflict`.
To take back an undo, run it again, or pipe its rows in."
    }

    fn signature(&self, base: Signature) -> Signature {
        selection_flags(base).input_output_type(Type::Any, Type::table())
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
        // `first` gives null where a filter has left no row, and that must not undo the whole run.
        if matches!(&input, PipelineData::Value(value, _) if value.is_nothing())
            && !shell.args.is_given("run")
            && !shell.args.is_given("agent")
        {
            return Ok(rewritten_rows(shell, Vec::new(), "restored"));
        }
        Ok(rewritten_rows(shell, changes::undo(shell, &request(&shell.args, input)?)?, "restored"))
    }
}
