use nu_protocol::{PipelineData, Signature, Type, record};

use super::summarise;
use crate::abi::arguments_summary;
use crate::app::{Caller, Result};
use crate::history::Session;
use crate::plugin::command::Command;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::{display, values};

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

    fn essentials(&self) -> &'static [&'static str] {
        &["session", "tool", "status", "arguments", "result"]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let is_displayed = shell.is_displayed();
        summarise(shell, input, Session::calls, move |mut call, span| {
            if is_displayed {
                call.arguments = arguments_summary(&call.arguments).into();
            }
            let mut columns = record! {
                "run" => values::text(call.run, span),
                "id" => values::text(call.id, span),
                "tool" => values::text(call.tool, span),
                "arguments" => values::safe_json(call.arguments, span),
                "status" => values::text(call.status, span),
                "result" => values::text(call.result, span),
            };
            display::abridge(&mut columns, if is_displayed { &["arguments", "result"] } else { &[] });
            columns
        })
    }
}
