use nu_plugin::EvaluatedCall;
use nu_protocol::{PipelineData, Record, Signature, Span, Type, Value, record};

use crate::abi::{Name, file};
use crate::app::tables::{ChildrenRequest, FoundChild};
use crate::app::{Result, tables};
use crate::history::{Child, Descendant, files};
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::terminal;
use crate::text::one_line;

pub struct Children;

impl Command for Children {
    const NAME: &str = "agent children";
    const DESCRIPTION: &str = "List the child tasks of a session, or of the sessions piped in.";
    const DETAILS: &str = "`agent` and `session` name the child's own session. The local host adds `started`, `duration`, `tokens`, `input` and `cwd`.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("List what has not succeeded", "agent children coder | where status != done"),
        ("Show the whole family", "agent children coder --recursive | select depth name status"),
        ("Watch until one has failed", "agent children coder --follow | where status == error | first"),
    ];
    const WRAPPER: Option<Wrapper> = Some(Wrapper::Packed);

    fn signature(base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .all_flag()
            .switch("long", "Add `handoff`, `refs` and `artifacts`.", Some('l'))
            .switch("recursive", "Add the children's own children, and `depth`.", Some('r'))
            .switch("follow", "Keep giving a row at each change of status, until Ctrl-C.", Some('f'))
            .area_flags()
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(
            View::table(
                &["status", "input", "result"],
                &[
                    "task",
                    "name",
                    "depth",
                    "duration",
                    "tokens",
                    "agent",
                    "parent_session",
                    "session",
                    "parent_agent",
                    "started",
                    "cwd",
                ],
            )
            .followed_as(&["depth", "name", "status", "task", "result"]),
        )
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let request = ChildrenRequest {
            sessions: session_request(&shell.args, input)?,
            is_long: shell.args.switch("long"),
            is_recursive: shell.args.switch("recursive"),
            follows: shell.args.switch("follow"),
        };
        table(shell, request)
    }
}

pub fn table(shell: &Shell, request: ChildrenRequest) -> Result<PipelineData> {
    let ChildrenRequest { is_long, is_recursive, follows, .. } = request;
    let (table, span) = (tables::children(shell, request)?, shell.head);
    let is_hosted = table.is_hosted;
    // Inputs are parsed by the shell, so several go at a time, unless rows are waited for.
    let (mut found, caller) = (table.rows, shell.clone());
    let batches = std::iter::from_fn(move || {
        Some(Vec::from_iter(found.by_ref().take(if follows { 1 } else { 256 }))).filter(|batch| !batch.is_empty())
    });
    let with_inputs = batches.flat_map(move |batch| {
        let children: Vec<_> = batch.iter().filter(|_| is_hosted).map(|found| &found.descendant.child).collect();
        let mut inputs = inputs(&caller, &children).into_iter();
        batch.into_iter().map(move |found| (found, inputs.next()))
    });
    let rows = with_inputs.map(move |(found, input)| {
        let Descendant { child, parent, depth } = &found.descendant;
        let mut columns = columns(child, (&parent.agent, &parent.name), input, span);
        let depth = is_recursive.then(|| ("depth".to_owned(), Value::int(*depth as i64, span)));
        if is_long {
            columns.extend(long_columns(found, span));
        }
        columns.extend(depth);
        Ok(Value::record(columns, span))
    });
    Ok(rows::packed(shell, !(is_long || follows || is_hosted), rows))
}

fn long_columns(FoundChild { descendant, refs, artifacts }: FoundChild, span: Span) -> Record {
    let refs = refs.into_iter().map(|line| values::safe_json(line, span)).collect();
    record! {
        "handoff" => values::text(Some(descendant.child.handoff), span),
        "refs" => Value::list(refs, span),
        "artifacts" => Value::list(artifacts.iter().map(|path| values::path(path, span)).collect(), span),
    }
}

/// `input` is given for a child of the local host, which records more than CortexFS does.
pub fn columns(child: &Child, (agent, session): (&Name, &Name), input: Option<Value>, span: Span) -> Record {
    let task = child.handoff.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let mut columns = record! {
        "name" => Value::string(child.name.as_str(), span),
        "status" => values::text(child.status.as_deref(), span),
        "agent" => values::text(child.agent.as_deref(), span),
        "session" => values::text(child.session.as_deref(), span),
        "task" => Value::string(one_line(task, 200), span),
        "result" => values::text(Some(&child.result).filter(|result| !result.is_empty()), span),
        "parent_agent" => Value::string(agent.as_str(), span),
        "parent_session" => Value::string(session.as_str(), span),
    };
    if let Some(input) = input {
        let effort = child.effort();
        columns.push("started", values::time(effort.started, span));
        columns.push("duration", values::elapsed(effort.started, effort.finished, span));
        columns.push("tokens", values::int(effort.tokens, span));
        let denied = child.control(file::DENIED).and_then(|count| count.parse().ok());
        columns.push("denied", Value::int(denied.unwrap_or(0), span));
        columns.push("input", input);
        columns.push("cwd", values::text(child.control(file::CWD), span));
    }
    columns
}

/// Each child's input row. They are read in one call, unless one of them is damaged.
pub fn inputs(shell: &Shell, children: &[&Child]) -> Vec<Value> {
    let stored = |child: &Child| files::text(&child.folder.join(file::INPUT)).ok().flatten();
    let texts: Vec<String> = children.iter().map(|child| stored(child).unwrap_or_else(|| "null".into())).collect();
    if texts.iter().all(|text| text == "null") {
        return vec![Value::nothing(shell.head); texts.len()];
    }
    let parse = |nuon: &str| {
        let nuon = PipelineData::value(Value::string(nuon, shell.head), None);
        shell.call("from nuon", EvaluatedCall::new(shell.head), nuon).ok()?.into_value(shell.head).ok()
    };
    let parse_one = |(text, child): (&String, &&Child)| {
        parse(text).unwrap_or_else(|| {
            terminal::warn(&format!("warning: {} is damaged.", child.folder.join(file::INPUT).display()));
            Value::nothing(shell.head)
        })
    };
    let all = parse(&format!("[{}]", texts.join(","))).and_then(|list| Some(list.as_list().ok()?.to_vec()));
    all.filter(|all| all.len() == texts.len()).unwrap_or_else(|| texts.iter().zip(children).map(parse_one).collect())
}
