use nu_protocol::{PipelineData, Signature, Type, record};

use super::session_rows::session_rows;
use crate::abi::CallStatus;
use crate::app::select::SessionRequest;
use crate::app::{Result, tables};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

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

    fn view(&self) -> Option<View> {
        Some(View::table(&["arguments", "status", "tool", "result"], &["exit_code", "agent", "session", "run", "id"]))
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        table(shell, &session_request(&shell.args, input)?)
    }
}

pub fn table(shell: &Shell, request: &SessionRequest) -> Result<PipelineData> {
    let rows = session_rows(tables::calls(shell, request)?, shell.head, |call, span| {
        record! {
            "run" => values::text(call.run, span),
            "id" => values::text(call.id, span),
            "tool" => values::text(call.tool, span),
            "arguments" => values::safe_json(call.arguments, span),
            "status" => values::text(call.status.map(CallStatus::as_str), span),
            "result" => values::text(call.result, span),
            "exit_code" => values::int(call.exit_code, span),
        }
    });
    Ok(rows::stream(shell, rows))
}
