use nu_protocol::{PipelineData, Signature, Type, record};

use super::summarise;
use crate::commands::select::Arguments;
use crate::commands::{Command, Result, Shell, Wrapper, values};
use crate::tree::Session;

pub struct Calls;

impl Command for Calls {
    fn name(&self) -> &'static str {
        "agent calls"
    }

    fn description(&self) -> &'static str {
        "List the tool calls of a session, each with its result."
    }

    fn extra_description(&self) -> &'static str {
        "`status` is ok, error or denied, or null for a call with no result. CortexFS stores no arguments."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg().session_flag().all_flag().shelf_flags().input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List the calls", "agent calls coder"),
            ("Count them by tool", "agent calls --all | get tool | uniq --count"),
        ]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Display)
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let abridged: &[&str] = if shell.is_displayed() { &["result"] } else { &[] };
        summarise(shell, input, Session::calls, |call, span| {
            let mut columns = record! {
                "run" => values::text(call.run, span),
                "id" => values::text(call.id, span),
                "tool" => values::text(call.tool, span),
                "arguments" => values::safe_json(call.arguments, span),
                "status" => values::text(call.status, span),
                "result" => values::text(call.result, span),
            };
            values::abridge(&mut columns, abridged);
            columns
        })
    }
}
