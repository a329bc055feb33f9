use nu_protocol::{PipelineData, Signature, Type};

use super::child_rows::{addresses, family_rows};
use super::spawn::Spawn;
use crate::app::{Result, error, tasks};
use crate::plugin::command::Command;
use crate::plugin::commands::turn::flags;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;

pub struct Retry;

impl Command for Retry {
    fn name(&self) -> &'static str {
        "agent retry"
    }

    fn description(&self) -> &'static str {
        "Run the failed or cancelled children piped in again, and give their rows at once."
    }

    fn extra_description(&self) -> &'static str {
        "Other rows are left out, so finished work is never repeated. Each child keeps its name, its checkout and its approvals."
    }

    fn signature(&self, base: Signature) -> Signature {
        flags::trust_flag(flags::approval_flags(base)).input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Try again what did not succeed", "agent children helper | agent retry | agent wait")]
    }

    fn view(&self) -> Option<View> {
        Spawn.view()
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        if input.is_nothing() {
            return Err(error(
                "There are no children to retry",
                "needs rows",
                shell.head,
                "Pipe them in: `agent children | agent retry`.",
            ));
        }
        Ok(family_rows(shell, tasks::retry(shell, addresses(input)?, &flags::approvals(shell)?)?))
    }
}
