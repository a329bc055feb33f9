use nu_protocol::{PipelineData, Signature, Type, Value, record};

use super::summarise;
use crate::app::Result;
use crate::history::Session;
use crate::plugin::command::Command;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::values;

pub struct Runs;

impl Command for Runs {
    fn name(&self) -> &'static str {
        "agent runs"
    }

    fn description(&self) -> &'static str {
        "List the runs of a session: what was asked, how it ended and what it cost."
    }

    fn extra_description(&self) -> &'static str {
        "A value is null where the runtime recorded nothing: CortexFS stores no times or tokens, and an unfinished run has no status."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg().session_flag().all_flag().shelf_flags().input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List the runs", "agent runs coder"),
            ("Find those that did not succeed", "agent runs --all | where status != ok"),
        ]
    }

    fn essentials(&self) -> &'static [&'static str] {
        &["session", "run", "status", "duration", "prompt"]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        summarise(shell, input, Session::runs, |run, span| {
            record! {
                "run" => Value::string(run.id, span),
                "status" => values::text(run.status, span),
                "prompt" => values::text(run.prompt, span),
                "started" => values::time(run.started, span),
                "duration" => values::elapsed(run.started, run.ended, span),
                "input_tokens" => values::int(run.input_tokens, span),
                "output_tokens" => values::int(run.output_tokens, span),
                "tool_calls" => values::int(run.tool_calls, span),
            }
        })
    }
}
