//! The tables of runs and of their calls.

use nu_protocol::{PipelineData, Record, Signature, Span, Type, record};

use super::entries::session_rows;
use crate::abi::CallStatus;
use crate::app::select::SessionRequest;
use crate::app::{Result, tables, usage};
use crate::cost::Prices;
use crate::history::RunSummary;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Runs;

impl Command for Runs {
    const NAME: &str = "agent runs";
    const DESCRIPTION: &str = "List the runs of a session: what was asked, how it ended and what it cost.";
    const DETAILS: &str = "A value is null where the runtime recorded nothing: CortexFS stores no times or tokens, and an unfinished run has no status.
`cost` is in US dollars, and `cost_source` says whether it was reported or is estimated from list prices.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("List the runs", "agent runs coder"),
        ("Find those that did not succeed", "agent runs --all | where status != ok"),
    ];
    const WRAPPER: Option<Wrapper> = Some(Wrapper::Packed);

    fn signature(base: Signature) -> Signature {
        base.agent_arg().session_flag().all_flag().area_flags().input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(
            &["status", "prompt", "started"],
            &[
                "cost",
                "denied",
                "duration",
                "agent",
                "session",
                "tool_calls",
                "input_tokens",
                "output_tokens",
                "model",
                "cached_tokens",
                "cost_source",
                "run",
            ],
        ))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        table(shell, &session_request(&shell.args, input)?)
    }
}

pub fn table(shell: &Shell, request: &SessionRequest) -> Result<PipelineData> {
    let prices = usage::prices(shell)?;
    let columns = move |run, span| run_columns(run, &prices, span);
    let rows = session_rows(tables::runs(shell, request)?, shell.head, columns);
    Ok(rows::packed(shell, true, rows))
}

pub fn run_columns(run: RunSummary, prices: &Prices, span: Span) -> Record {
    let cost = run.cost(prices);
    let source = cost.whole().map(|_| if cost.is_estimated { "estimated" } else { "reported" });
    record! {
        "run" => values::text(Some(run.id), span),
        "status" => values::text(run.status, span),
        "prompt" => values::text(run.prompt, span),
        "started" => values::time(run.started, span),
        "duration" => values::elapsed(run.started, run.ended, span),
        "input_tokens" => values::int(run.spent.input_tokens, span),
        "output_tokens" => values::int(run.spent.output_tokens, span),
        "tool_calls" => values::int(run.tool_calls, span),
        "cached_tokens" => values::int(run.spent.cached_tokens, span),
        "model" => values::text(run.spent.model, span),
        "cost" => values::dollars(cost.whole(), span),
        "denied" => values::int(run.denied, span),
        "cost_source" => values::text(source, span),
    }
}

pub struct Calls;

impl Command for Calls {
    const NAME: &str = "agent calls";
    const DESCRIPTION: &str = "List the tool calls of a session, each with its result.";
    const DETAILS: &str =
        "`status` is ok, error or denied, or null for a call with no result. CortexFS stores no arguments.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("List the calls", "agent calls coder"),
        ("Count them by tool", "agent calls --all | get tool | uniq --count"),
    ];

    fn signature(base: Signature) -> Signature {
        base.agent_arg().session_flag().all_flag().area_flags().input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&["arguments", "status", "tool", "result"], &["exit_code", "agent", "session", "run", "id"]))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        call_table(shell, &session_request(&shell.args, input)?)
    }
}

pub fn call_table(shell: &Shell, request: &SessionRequest) -> Result<PipelineData> {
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
