//! The commands for a run that is already going.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::app::select::{NameKind, RunAddress};
use crate::app::tasks::WaitRequest;
use crate::app::turn::{CancelRequest, SessionChoice, Turn, TurnRequest, WatchRequest, watched_run};
use crate::app::{Caller, Given, Result, turn};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
use crate::plugin::commands::host;
use crate::plugin::commands::turn::flags::timeout_flag;
use crate::plugin::commands::turn::{flags, output};
use crate::plugin::selection::{SelectionFlags, is_child_row, name_in, run_address};
use crate::plugin::shell::Shell;
use crate::plugin::values;

pub struct WatchCommand;

impl Command for WatchCommand {
    const NAME: &str = "agent watch";
    const DESCRIPTION: &str = "Show detached runs or children from their start, and answer their requests.";
    const DETAILS: &str =
        "Tab opens a line to steer the run, Esc ends it, and Ctrl-C leaves it going. Piped or assigned, it is the answer text.
Ids or rows can be piped in. Of several it shows a line for each step, and then gives the rows of `agent wait`.";
    const EXAMPLES: &[(&str, &str)] = &[(
        "Start a run, and come back to it",
        r#"agent send helper "draft the release notes" --detach; agent watch helper"#,
    )];

    fn signature(base: Signature) -> Signature {
        let base = base.agent_arg().optional("run", SyntaxShape::String, "The run. Default: the session's latest.");
        flags::stream_flag(flags::approval_flags(flags::timeout_flag(base.session_flag())))
            .input_output_type(Type::Any, Type::Any)
    }

    fn shows_itself(_: &Arguments) -> bool {
        true
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let session = args.session()?.map_or(SessionChoice::Current, |name| SessionChoice::Named(name.item));
        let turn = TurnRequest {
            session,
            timeout: args.duration("timeout")?,
            approvals: flags::approvals(shell)?,
            ..TurnRequest::default()
        };
        let mut request = WatchRequest { agent: args.agent()?, run: args.name("run", NameKind::Run)?, turn };
        let is_piped = request.run.is_none() && !input.is_nothing();
        let items = input
            .into_iter()
            .take_while(|_| is_piped)
            .map(Value::unwrap_error)
            .collect::<std::result::Result<Vec<_>, _>>()?;
        if is_piped && items.len() != 1 {
            let narrates = shell.has_terminal() && shell.writes_to_terminal();
            let request = WaitRequest { approvals: request.turn.approvals, narrates, ..WaitRequest::default() };
            return host::wait_rows(shell, PipelineData::value(Value::list(items, shell.head), None), &request);
        }
        if let Some(piped) = items.into_iter().next() {
            request.agent = name_in(&piped, "agent", NameKind::Agent)?.map(Given::unplaced).or(request.agent);
            // A child's first run has its name.
            request.run = match is_child_row(&piped) {
                true => name_in(&piped, "name", NameKind::Run)?.map(Given::unplaced),
                false => Some(run_address(&piped)?.run),
            };
        }
        let shell = &if args.switch("stream") { shell.clone() } else { shell.minding_job() };
        let (turn, run) = watched_run(shell, request)?;
        output::shown_or_text(shell, turn.watch(shell, run)?)
    }
}

pub struct Resume;

impl Command for Resume {
    const NAME: &str = "agent resume";
    const DESCRIPTION: &str = "Replay a session's events from the agent's socket.";
    const DETAILS: &str =
        "The local host then follows a run that is still going. Ctrl-C stops the following, not the run.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Replay the current session", "agent resume coder"),
        ("Replay only the last run", "agent resume coder --after (agent runs coder | last).run"),
    ];

    fn signature(base: Signature) -> Signature {
        timeout_flag(base.agent_arg().session_flag())
            .named("after", SyntaxShape::String, "Begin after the start of this run.", None)
            .switch("raw", "Give the JSON lines as they come.", Some('r'))
            .input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let session = args.session()?.map_or(SessionChoice::Current, |name| SessionChoice::Named(name.item));
        let request = TurnRequest { session, timeout: args.duration("timeout")?, ..TurnRequest::default() };
        let after = args.name("after", NameKind::Run)?.map(|run| run.item);
        let reply = Turn::with_agent(shell, args.agent()?.as_ref(), request)?.resume(shell, after)?;
        Ok(if args.switch("raw") { output::lines(shell, reply) } else { output::event_rows(shell, reply) })
    }
}

pub struct Cancel;

impl Command for Cancel {
    const NAME: &str = "agent cancel";
    const DESCRIPTION: &str = "Cancel a run, or the runs or child tasks piped in.";
    const DETAILS: &str = "With nothing running it sends nothing, and `status` is not_running. CortexFS can cancel only in its current session.";
    const EXAMPLES: &[(&str, &str)] = &[("Cancel what an agent is doing", "agent cancel coder")];

    fn signature(base: Signature) -> Signature {
        base.agent_arg()
            .optional("run", SyntaxShape::String, "The run. Default: the one that is going in the session.")
            .session_flag()
            .input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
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
