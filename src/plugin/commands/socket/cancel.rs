use std::time::Duration;

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::abi::{Event, Name, Request, Shelf};
use crate::app::{Result, error};
use crate::client::{self, ClientError};
use crate::history::{Agent, Session, Tree};
use crate::plugin::command::Command;
use crate::plugin::commands::host;
use crate::plugin::commands::turn::CANCEL_WAIT;
use crate::plugin::commands::turn::cancel_blocker;
use crate::plugin::commands::turn::explain;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;
use crate::plugin::values;
use crate::ui;

/// The host answers once the run has stopped and is recorded.
const HOST_WAIT: Duration = Duration::from_secs(10);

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
        if items.iter().any(|row| row.get_data_by_key("parent_session").is_some()) {
            return host::cancel_children(shell, PipelineData::value(Value::list(items, shell.head), None));
        }
        // Inside `each`, the current item is piped in unasked, and may be what the arguments were made from.
        let agent = shell.arg::<String>("agent")?.map(|agent| agent.item);
        let is_unasked = |item: &Value| match item.as_str() {
            Ok(text) => Some(text) == agent.as_deref(),
            Err(_) => item.get_data_by_key("run").is_none(),
        };
        let is_named = shell.arg::<String>("run")?.is_some() || shell.arg::<String>("session")?.is_some();
        if !is_many && (is_named || items.first().is_none_or(is_unasked)) {
            return Ok(PipelineData::value(cancel(shell)?, None));
        }
        let mut rows = items.into_iter().map(|item| cancel_piped(shell, item)).collect::<Result<Vec<_>>>()?;
        Ok(PipelineData::value(if is_many { Value::list(rows, shell.head) } else { rows.remove(0) }, None))
    }
}

/// A run's id, or a row with a `run`.
fn cancel_piped(shell: &Shell, item: Value) -> Result<Value> {
    let item = item.unwrap_error()?;
    let named = shell.arg("agent")?.map(|agent| agent.item);
    let run = item.get_data_by_key("run").unwrap_or_else(|| item.clone());
    if run.as_str().is_err() {
        let next_step = "Pipe in run ids, rows of `agent runs`, or rows of `agent children`.";
        return Err(error("A row that was piped in is no run and no child", "not cancelled", shell.head, next_step));
    }
    let agent = item.get_data_by_key("agent").or(named).map(|agent| ("agent", agent));
    cancel(&shell.with_arguments(agent.into_iter().chain([("run", run)])))
}

fn cancel(shell: &Shell) -> Result<Value> {
    let tree = shell.tree()?;
    let (agent, asked) = (shell.agent(&tree)?, shell.name_arg("run", "run")?);
    let session = shell.session(&tree, &Shelf::Own, &agent.name)?;
    let cancelled = match agent.is_hosted() {
        true => on_host(shell, &agent, &session, asked.clone())?,
        false => on_cortexfs(shell, &tree, &agent, session.clone(), asked.as_ref())?,
    };
    let (run, status) = cancelled.unwrap_or_else(|| {
        let which = asked.as_ref().map_or(format!("in session `{}`", session.name), |run| format!("as `{run}`"));
        ui::warn(&format!("`{}` has nothing running {which}, so nothing was cancelled.", agent.name));
        (asked, "not_running".to_owned())
    });
    let span = shell.head;
    let columns = record! { "run" => values::text(run.as_deref(), span), "status" => values::text(Some(status), span) };
    Ok(Value::record(columns, span))
}

/// The run and its new status, if one was going.
type Cancelled = Option<(Option<Name>, String)>;

fn send(agent: &Agent, run: Name, wait: Duration) -> std::result::Result<Cancelled, ClientError> {
    match client::ask(&agent.socket, &Request::Cancel { id: run.clone() }, wait)?.event {
        Event::Done { status } => Ok(Some((Some(run), status))),
        _ => Err(ClientError::Unfinished),
    }
}

fn on_host(shell: &Shell, agent: &Agent, session: &Session, asked: Option<Name>) -> Result<Cancelled> {
    let Some(run) = asked.or_else(|| session.open_runs().into_iter().next()) else { return Ok(None) };
    match send(agent, run, HOST_WAIT) {
        // With no host, nothing runs.
        Err(ClientError::Missing | ClientError::Dead) => Ok(None),
        Err(ClientError::Refused { code, .. }) if code == "ENOENT" => Ok(None),
        sent => sent.map_err(|problem| explain(problem, agent, shell.args.span_of("agent"))),
    }
}

fn on_cortexfs(shell: &Shell, tree: &Tree, agent: &Agent, session: Session, asked: Option<&Name>) -> Result<Cancelled> {
    let running = |session: Session| {
        let is_active = matches!(session.control("state").as_deref(), Some("active" | "running"));
        let mut open = if is_active { session.open_runs() } else { Vec::new() };
        open.retain(|run| asked.is_none_or(|asked| asked == run));
        open.pop().map(|run| (session, run))
    };
    // A run that is named may be in any session.
    let others = if asked.is_some() {
        tree.sessions(&Shelf::Own, std::slice::from_ref(&agent.name)).unwrap_or_default()
    } else {
        Vec::new()
    };
    let Some((session, run)) = std::iter::once(session).chain(others).find_map(running) else { return Ok(None) };
    // A failed run leaves its session `active` for good. Newer runtimes record every ending.
    if session.control("current_run").is_none() && client::is_serving(&agent.socket) == Some(false) {
        return Ok(None);
    }
    let unreachable = |problem| explain(problem, agent, shell.args.span_of("agent"));
    if let Some(blocker) = cancel_blocker(tree, agent, &session.name).map_err(unreachable)? {
        let what = format!("Can't cancel `{run}`: {blocker}");
        let next_step = "Press Ctrl-C where the run was sent, which disconnects it, or wait for it to end.";
        return Err(error(what, "nothing was sent", shell.args.span_of("run"), next_step));
    }
    send(agent, run, CANCEL_WAIT * 5).map_err(unreachable)
}
