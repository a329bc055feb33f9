use nu_protocol::{PipelineData, Signature, Type};

use super::rows::{addresses, rewritten_rows, rewritten_view};
use crate::app::{Result, changes, error};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;

pub struct Apply;

impl Command for Apply {
    fn name(&self) -> &'static str {
        "agent apply"
    }

    fn description(&self) -> &'static str {
        "Merge the work of the children piped in, which were spawned with --worktree, into your checkout."
    }

    fn extra_description(&self) -> &'static str {
        "A file that conflicts is left alone, with the status `conflict`. A checkout goes once all of it is applied.
`agent undo` takes an apply back."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[(
            "Try two ways at once, and take the first that ends well",
            r#"[minimal thorough] | agent spawn helper "Fix the parser. Style:" --worktree | agent wait | where status == done | first | agent apply"#,
        )]
    }

    fn view(&self) -> Option<View> {
        Some(rewritten_view())
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        if input.is_nothing() {
            let next_step = "Pipe in the row of a child, from `agent wait` or `agent children`.";
            return Err(error("There is no child to apply", "needs a row", shell.head, next_step));
        }
        Ok(rewritten_rows(shell, changes::apply(shell, addresses(input)?)?, "applied"))
    }
}
