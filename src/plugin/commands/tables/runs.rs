use nu_protocol::{PipelineData, Record, Signature, Span, Type, Value, record};

use super::session_rows::session_rows;
use crate::app::select::SessionRequest;
use crate::app::{Result, tables};
use crate::history::RunSummary;
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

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

    fn view(&self) -> Option<View> {
        Some(View::table(
            &["status", "prompt", "started"],
            &[
                "denied",
                "duration",
                "agent",
                "session",
                "tool_calls",
                "input_tokens",
                "output_tokens",
                "cost",
                "model",
                "cached_tokens",
                "run",
            ],
        ))
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        table(shell, &session_request(&shell.args, input)?)
    }
}

pub fn table(shell: &Shell, request: &SessionRequest) -> Result<PipelineData> {
    Ok(rows::stream(shell, session_rows(tables::runs(shell, request)?, shell.head, run_columns)))
}

pub fn run_columns(run: RunSummary, span: Span) -> Record {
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
        "cost" => run.spent.cost.map_or(Value::nothing(span), |cost| Value::float((cost * 1e9).round() / 1e9, span)),
        "denied" => values::int(run.denied, span),
    }
}
