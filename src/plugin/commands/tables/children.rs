use nu_protocol::{PipelineData, Record, Signature, Span, Type, Value, record};

use super::child_columns::{columns, inputs};
use crate::app::Result;
use crate::app::tables::{self, ChildrenRequest, FoundChild};
use crate::history::Descendant;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Children;

impl Command for Children {
    fn name(&self) -> &'static str {
        "agent children"
    }

    fn description(&self) -> &'static str {
        "List the child tasks of a session, or of the sessions piped in."
    }

    fn extra_description(&self) -> &'static str {
        "`agent` and `session` name the child's own session. The local host adds `started`, `duration`, `tokens`, `input` and `cwd`."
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
