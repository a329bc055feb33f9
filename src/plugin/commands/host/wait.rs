use nu_protocol::{PipelineData, Record, Signature, Span, SyntaxShape, Type, Value};

use super::spawn::addresses;
use crate::app::runtime::Runtime;
use crate::app::select::{NameKind, RunAddress, SessionRequest, parse_name};
use crate::app::tasks::{Awaited, ChildOutcome, EndedRun, Family, WaitRequest};
use crate::app::{Given, Result, error, select, tasks};
use crate::cost::Prices;
use crate::history::Child;
use crate::plugin::command::Command;
use crate::plugin::commands::tables::children::{columns, inputs};
use crate::plugin::commands::tables::runs::run_columns;
use crate::plugin::commands::turn::flags;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, run_address};
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows, values};

pub struct Wait;

impl Command for Wait {
    const NAME: &str = "agent wait";
    const DESCRIPTION: &str =
        "Wait for the children or runs piped in, or for a session's unfinished children, and give their results.";
    const DETAILS: &str =
        "Rows come in input order, with `input`, `result` and `error`. A child that failed is a row, not an error.
Their requests are asked on the terminal, or denied if there is none. With --timeout, or in a job, they stay in the inbox.
Ctrl-C and --timeout stop the waiting, and the children go on.";
    const EXAMPLES: &[(&str, &str)] = &[
        (
            "Ask about each item",
            r#"[tar rsync] | agent spawn helper "Explain in one line" | agent wait | select input result"#,
        ),
        ("Wait a while for what is unfinished", "agent wait helper --timeout 2sec"),
    ];

    fn signature(base: Signature) -> Signature {
        flags::until_flags(base, "Run this check in each child's directory, send a failure back, and add `passed`.")
            .agent_arg()
            .optional("run", SyntaxShape::String, "A run to wait for. Its id may also stand alone.")
            .session_flag()
            .named("timeout", SyntaxShape::Duration, "Give the rows as they are after this long.", Some('t'))
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(
            &["status", "passed", "input", "result", "error"],
            &[
                "prompt",
                "agent",
                "run",
                "denied",
                "tool_calls",
                "input_tokens",
                "output_tokens",
                "cached_tokens",
                "model",
                "cost",
                "name",
                "duration",
                "tokens",
                "task",
                "session",
                "parent_agent",
                "parent_session",
                "started",
                "cwd",
            ],
        ))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let request = WaitRequest {
            limit: shell.args.duration("timeout")?,
            approvals: flags::approvals(shell)?,
            until: flags::check(shell, "until")?,
            narrates: false,
        };
        waited(shell, input, &request)
    }
}

/// For another command that ends as a wait does.
pub fn wait_rows(shell: &Shell, input: PipelineData, request: &WaitRequest) -> Result<PipelineData> {
    let rows = waited(shell, input, request)?;
    Ok(Wait::view().into_iter().fold(rows, |rows, view| display::tagged(shell, &view, rows)))
}

fn waited(shell: &Shell, input: PipelineData, request: &WaitRequest) -> Result<PipelineData> {
    let shell = &shell.minding_job();
    let input = match input {
        PipelineData::Empty => input,
        rows => PipelineData::value(rows.into_value(shell.head)?, None),
    };
    if let Some(runs) = named_runs(shell, &input)? {
        if let Some(until) = &request.until {
            return Err(error(
                "--until checks children, and these are runs",
                "here",
                until.place,
                "Use `agent send --until` for one run.",
            ));
        }
        let prices = crate::app::usage::prices(shell)?;
        let (ended, span) = (tasks::wait_for_runs(shell, &runs, request)?, shell.head);
        return Ok(rows::stream(shell, ended.into_iter().map(move |run| Ok(run_row(run, &prices, span)))));
    }
    let awaited = match input {
        // Inside `each`, the current item is piped in unasked.
        PipelineData::Empty | PipelineData::Value(Value::Nothing { .. } | Value::String { .. }, _) => {
            let (agent, session) = (shell.args.agent()?, shell.args.session()?);
            Awaited::UnfinishedOf(SessionRequest { agent, session, ..SessionRequest::default() })
        }
        rows => Awaited::Children(addresses(rows)?),
    };
    let (Family { runtime, children }, passed) = tasks::wait(shell, awaited, request)?;
    let is_checked = request.until.is_some();
    let (inputs, span) = (inputs(shell, &Vec::from_iter(children.iter().map(|(_, child)| child))), shell.head);
    let rows = children.into_iter().zip(inputs).zip(passed).map(move |(((parent, child), input), passed)| {
        let columns =
            columns(&child, (&parent.agent, &parent.name), (runtime == Runtime::Local).then(|| input.clone()), span);
        let mut row = with_outcome(columns, &child, input, span);
        row.extend(
            is_checked.then(|| {
                ("passed".to_owned(), passed.map_or(Value::nothing(span), |passed| Value::bool(passed, span)))
            }),
        );
        Ok(Value::record(row, span))
    });
    Ok(rows::stream(shell, rows))
}

/// The runs that the arguments or the input name, if they name any.
fn named_runs(shell: &Shell, input: &PipelineData) -> Result<Option<Vec<RunAddress>>> {
    let (agent, tree) = (shell.args.agent()?, select::tree(shell)?);
    let is_agent = |name: &Given<_>| tree.agent(Clone::clone(&name.item)).exists();
    let as_run = |run: Given<_>| {
        (!is_agent(&run) && select::run(shell, &tree, None, &run).is_ok())
            .then(|| vec![RunAddress { agent: None, run }])
    };
    if let Some(run) = shell.args.name("run", NameKind::Run)? {
        return Ok(Some(vec![RunAddress { agent, run }]));
    }
    let is_run = |item: &Value| item.as_str().is_ok() || item.get_data_by_key("run").is_some();
    match input {
        PipelineData::Value(Value::List { vals, .. }, _) if vals.first().is_some_and(is_run) => {
            vals.iter().map(run_address).collect::<Result<_>>().map(Some)
        }
        PipelineData::Value(row @ Value::Record { .. }, _) if is_run(row) => Ok(Some(vec![run_address(row)?])),
        // Inside `each`, the current item is piped in unasked, and may be any text.
        PipelineData::Value(Value::String { val, .. }, _) => {
            let piped = parse_name(NameKind::Run, &Given::unplaced(val.trim().to_owned())).ok();
            match piped.clone().and_then(as_run).or_else(|| agent.and_then(as_run)) {
                None if val.starts_with("run-") => Ok(piped.map(|run| vec![RunAddress { agent: None, run }])),
                runs => Ok(runs),
            }
        }
        _ => Ok(agent.and_then(as_run)),
    }
}

fn run_row(EndedRun { session, summary, result, error }: EndedRun, prices: &Prices, span: Span) -> Value {
    let mut row = Record::new();
    row.push("agent", Value::string(session.agent.as_str(), span));
    row.push("session", Value::string(session.name.as_str(), span));
    row.extend(run_columns(summary, prices, span));
    row.push("result", values::text(result, span));
    row.push("error", values::text(error, span));
    Value::record(row, span)
}

/// Leads a child row with what the waiting was for. A failed child's `result` is null, so that
/// `result.field?` works on every row.
fn with_outcome(mut rest: Record, child: &Child, input: Value, span: Span) -> Record {
    let (result, error) = match tasks::outcome(child) {
        ChildOutcome::Nothing => (Value::nothing(span), None),
        ChildOutcome::Text(text) => (values::text(Some(text), span), None),
        ChildOutcome::Typed(value) => (values::typed(value, span), None),
        ChildOutcome::Failed(reason) => (Value::nothing(span), Some(reason)),
    };
    let mut row = Record::new();
    row.extend(["name", "status"].into_iter().filter_map(|column| Some((column.to_owned(), rest.remove(column)?))));
    row.push("input", input);
    row.push("result", result);
    row.push("error", values::text(error, span));
    row.extend(rest.into_iter().filter(|(column, _)| column != "result" && column != "input"));
    row
}
