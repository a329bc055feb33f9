use nu_protocol::{PipelineData, Record, Signature, Span, Type, Value, record};

use crate::abi::{Name, file};
use crate::app::Result;
use crate::app::tables::{self, ChildrenRequest, FoundChild};
use crate::history::{Child, Descendant, Session};
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::text::one_line;

pub struct Children;

impl Command for Children {
    fn name(&self) -> &'static str {
        "agent children"
    }

    fn description(&self) -> &'static str {
        "List the child tasks of a session, or of the sessions piped in."
    }

    fn extra_description(&self) -> &'static str {
        "`agent` and `session` name the child's own session. The local host adds `started`, `duration` and `tokens`."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .all_flag()
            .switch("long", "Add `handoff`, `refs` and `artifacts`.", Some('l'))
            .switch("recursive", "Add the children's own children, and `depth`.", Some('r'))
            .switch("follow", "Keep giving a row at each change of status, until Ctrl-C.", Some('f'))
            .shelf_flags()
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List what has not succeeded", "agent children coder | where status != done"),
            ("Show the whole family", "agent children coder --recursive | select depth name status"),
            ("Watch until one has failed", "agent children coder --follow | where status == error | first"),
        ]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Packed)
    }

    fn view(&self) -> Option<View> {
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

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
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
    let rows = table.rows.map(move |found| {
        let Descendant { child, parent, depth } = &found.descendant;
        let mut columns = columns_under(child, &parent.agent, &parent.name, is_hosted, span);
        let depth = is_recursive.then(|| ("depth".to_owned(), Value::int(*depth as i64, span)));
        if is_long {
            columns.extend(long_columns(found, span));
        }
        columns.extend(depth);
        Ok(Value::record(columns, span))
    });
    Ok(rows::packed(shell, !(is_long || follows || is_hosted), rows))
}

/// A child row.
pub fn columns(child: &Child, parent: &Session, is_hosted: bool, span: Span) -> Record {
    columns_under(child, &parent.agent, &parent.name, is_hosted, span)
}

fn columns_under(child: &Child, agent: &Name, session: &Name, is_hosted: bool, span: Span) -> Record {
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
    if is_hosted {
        let started = child.time(file::STARTED_AT);
        columns.push("started", values::time(started, span));
        columns.push("duration", values::elapsed(started, child.time(file::FINISHED_AT), span));
        columns.push("tokens", values::int(child.control(file::TOKENS).and_then(|count| count.parse().ok()), span));
    }
    columns
}

fn long_columns(FoundChild { descendant, refs, artifacts }: FoundChild, span: Span) -> Record {
    let refs = refs.into_iter().map(|line| values::safe_json(line, span)).collect();
    record! {
        "handoff" => values::text(Some(descendant.child.handoff), span),
        "refs" => Value::list(refs, span),
        "artifacts" => Value::list(artifacts.iter().map(|path| values::path(path, span)).collect(), span),
    }
}
