use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use crate::app::failure::state::chosen_failure;
use crate::app::{Caller, Result, error};
use crate::plugin::command::Command;
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::terminal::typed_ahead::place_unseen;
use crate::text::one_line;

pub struct Fix;

impl Command for Fix {
    fn name(&self) -> &'static str {
        "agent fix"
    }

    fn description(&self) -> &'static str {
        "Put the fix for a failed command on the command line. It is never run for you."
    }

    fn extra_description(&self) -> &'static str {
        "The fix comes from local rules, or from `agent analyze`. With no terminal, it is returned as a string."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.optional("id", SyntaxShape::Int, "A row of `agent failures`. Default: the last failure.")
            .input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Take the fix for the last failure", "agent fix"),
            ("Take an earlier one", "agent fix (agent failures | where fix != null | first).id"),
        ]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let failure = chosen_failure(shell, shell.args.given("id")?.as_ref())?;
        let Some(fix) = failure.fix else {
            let next_step = match failure.analysis {
                Some(_) => "Its analysis proposed no command that is safe to offer and parses as Nushell.",
                None => "`agent analyze` asks an agent for one.",
            };
            let what = format!("There is no fix for `{}`", one_line(&failure.command, 60));
            return Err(error(what, "nothing to offer", shell.args.span_of("id"), next_step));
        };
        if !shell.has_terminal() {
            return Ok(PipelineData::value(values::text(Some(fix), shell.head), None));
        }
        place_unseen(shell, &crate::text::scrub(fix)).map(|()| PipelineData::empty())
    }
}
