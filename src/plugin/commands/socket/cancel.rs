use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::app::Result;
use crate::app::select::{NameKind, RunAddress};
use crate::app::turn::{self, CancelRequest};
use crate::plugin::command::Command;
use crate::plugin::commands::host;
use crate::plugin::selection::{SelectionFlags, is_child_row, run_address};
use crate::plugin::shell::Shell;
use crate::plugin::values;

pub struct Cancel;

impl Command for Cancel {
    fn name(&self) -> &'static str {
        "agent cancel"
    }

    fn description(&self) -> &'static str {
        "Cancel a run, or the runs or child tasks piped in."
    }

    fn extra_description(&self) -> &'static str {
        "With nothing running it sends nothing, and `status` is not_running. CortexFS can cancel only in its current session."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .optional("run", SyntaxShape::String, "The run. Default: the one that is going in the session.")
            .session_flag()
            .input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[("Cancel what an agent is doing", "agent cancel coder")]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        shell.args.refuse_null("run")?;
        let is_many = matches!(input, PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _));
        let items: Vec<Value> = input.into_iter().filter(|item| !item.is_nothing()).collect();
        if items.iter().any(is_child_row) {
            return host::cancel_children(shell, PipelineData::value(Value::list(items, shell.head), None));
        }
        let args = &shell.args;
        let request =
            CancelRequest { agent: args.agent()?, session: args.session()?, run: args.name("run", NameKind::Run)? };
        // Inside `each`, the current item is piped in unasked, and may be what the arguments were made from.
        let is_unasked = |item: &Value| match item.as_str() {
            Ok(text) => request.agent.as_ref().is_some_and(|agent| agent.item.as_str() == text),
            Err(_) => item.get_data_by_key("run").is_none(),
        };
        let is_named = request.run.is_some() || request.session.is_some();
        if !is_many && (is_named || items.first().is_none_or(is_unasked)) {
            return Ok(PipelineData::value(cancel(shell, &request)?, None));
        }
        let cancel_piped = |item| cancel(shell, &piped_request(shell, item)?);
        let mut rows = items.into_iter().map(cancel_piped).collect::<Result<Vec<_>>>()?;
        Ok(PipelineData::value(if is_many { Value::list(rows, shell.head) } else { rows.remove(0) }, None))
    }
}

/// A run's id, or a row with a `run`.
fn piped_request(shell: &Shell, item: Value) -> Result<CancelRequest> {
    let RunAddress { agent, run } = run_address(&item.unwrap_error()?)?;
    Ok(CancelRequest { agent: agent.or(shell.args.agent()?), session: None, run: Some(run) })
}

fn cancel(shell: &Shell, request: &CancelRequest) -> Result<Value> {
    let (run, status) = match turn::cancel(shell, request)? {
        Some(cancelled) => (Some(cancelled.run), cancelled.status),
        None => (request.run.clone().map(|run| run.item), "not_running".to_owned()),
    };
    let span = shell.head;
    let columns = record! { "run" => values::text(run.as_deref(), span), "status" => Value::string(status, span) };
    Ok(Value::record(columns, span))
}
