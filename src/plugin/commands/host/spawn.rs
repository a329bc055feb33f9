use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};
use serde_json::json;

use super::{Link, check_interrupt, select_local_root, send_env};
use crate::abi::extension::{Batch, Control, MAX_JOBS, MAX_TASK_BYTES, Task};
use crate::abi::{MAX_REQUEST_BYTES, Shelf};
use crate::app::{Result, error};
use crate::host::fresh_child_name;
use crate::plugin::command::Command;
use crate::plugin::commands::socket::typed;
use crate::plugin::commands::tables::children::columns;
use crate::plugin::commands::turn::Approvals;
use crate::plugin::commands::turn::piped_text;
use crate::plugin::commands::turn::to_nuon;
use crate::plugin::commands::turn::working_directory;
use crate::plugin::rows;
use crate::plugin::shell::Shell;

const DEFAULT_JOBS: usize = 4;
const DEFAULT_MAX_ROWS: usize = 10_000;

pub struct Spawn;

impl Command for Spawn {
    fn name(&self) -> &'static str {
        "agent spawn"
    }

    fn description(&self) -> &'static str {
        "Start a child task for each input row, and give the children's rows at once."
    }

    fn extra_description(&self) -> &'static str {
        "Each child gets the prompt and its row, in a session of its own. They run in the local host, and go on after
the shell closes. They have no terminal, so an approval that was not given ahead is denied."
    }

    fn signature(&self, base: Signature) -> Signature {
        let base = (base.required("agent", SyntaxShape::String, "The agent that does the work."))
            .optional("prompt", SyntaxShape::String, "What to do with each row. Default: the row is the prompt.")
            .named("jobs", SyntaxShape::Int, "How many run at a time. Default: 4.", Some('j'))
            .named(
                "parent",
                SyntaxShape::String,
                "The agent whose session lists the children. Default: the same.",
                None,
            )
            .named(
                "session",
                SyntaxShape::String,
                "That session. Default: CORTEX_SESSION, or the current one.",
                Some('s'),
            )
            .named("cwd", SyntaxShape::String, "Where the children work. Default: here.", None)
            .named("max-rows", SyntaxShape::Int, "Refuse more rows than this. Default: 10000.", None);
        Approvals::flags(typed::flag(base)).input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Leave a task running", r#"agent spawn helper "draft the release notes""#),
            (
                "Review files, and keep those that did not pass",
                r#"ls | select name | agent spawn helper "Review this file" --as 'record<ok: bool, why: string>' | agent wait | where result.ok? != true"#,
            ),
        ]
    }

    fn essentials(&self) -> &'static [&'static str] {
        &["name", "status", "task"]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let (shape, tree) = (typed::shape(shell)?, shell.tree()?);
        let agent = shell.agent(&tree)?;
        let parent = match shell.name_arg("parent", "agent")? {
            Some(name) => shell.existing_agent(&tree, name, shell.args.span_of("parent"))?,
            None => agent.clone(),
        };
        if !(agent.is_hosted() && parent.is_hosted()) {
            let what = "CortexFS's v1 ABI has no request that creates a child";
            return Err(error(what, "needs the local host", shell.args.span_of("agent"), select_local_root(shell)?));
        }
        let jobs = shell.args.count("jobs")?.unwrap_or(DEFAULT_JOBS);
        if !(1..=MAX_JOBS).contains(&jobs) {
            return Err(error(
                "--jobs is out of range",
                "here",
                shell.args.span_of("jobs"),
                format!("Give 1 to {MAX_JOBS}."),
            ));
        }
        let (session, approvals) = (shell.session(&tree, &Shelf::Own, &parent.name)?, Approvals::from_flags(shell)?);
        let (env, cwd, rows) = (send_env(shell, &agent)?, working_directory(shell, &agent)?, rows(shell, input)?);
        let batch = Batch {
            id: fresh_child_name(),
            count: rows.len(),
            agent: agent.name,
            parent_agent: parent.name,
            parent_session: session.name.clone(),
            cwd,
            jobs,
            shape: shape.map(|shape| shape.to_string()),
            approve: approvals.tools,
            approve_all: approvals.all,
        };
        let names: Vec<_> = batch.children().collect();
        let tasks = rows.into_iter().map(|row| task_line(shell, row)).collect::<Result<String>>()?;
        if !names.is_empty() {
            let link = Link::new(shell)?;
            link.wake(|_| false)?;
            link.ask(&Control::Spawn { batch: Box::new(batch), env }, tasks.as_bytes())?;
        }
        let span = shell.head;
        let children = session.children(&names).into_iter();
        Ok(rows::stream(
            shell,
            children.map(move |child| Ok(Value::record(columns(&child, &session, true, span), span))),
        ))
    }
}

/// One value for each child. With no input, that is one null.
fn rows(shell: &Shell, input: PipelineData) -> Result<Vec<Value>> {
    let rows = match input {
        PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. } | Value::Range { .. }, _) => {
            input.into_iter()
        }
        PipelineData::Value(row, _) => return Ok(vec![row.unwrap_error()?]),
        _ => {
            let text = piped_text(shell, input)?;
            return Ok(vec![text.map_or(Value::nothing(shell.head), |text| Value::string(text, shell.head))]);
        }
    };
    let limit = shell.args.count("max-rows")?.unwrap_or(DEFAULT_MAX_ROWS);
    let rows = rows.take(limit.saturating_add(1)).map(|row| Ok(row.unwrap_error()?)).collect::<Result<Vec<_>>>()?;
    if rows.len() > limit {
        let next_step = "Each row is a run of the agent. If you mean that many, raise the limit with --max-rows.";
        return Err(error(format!("There are more than {limit} rows"), "nothing was started", shell.head, next_step));
    }
    Ok(rows)
}

fn task_line(shell: &Shell, row: Value) -> Result<String> {
    check_interrupt(shell)?;
    let span = row.span();
    let input = (!row.is_nothing()).then(|| to_nuon(shell, row.clone())).transpose()?;
    let text = match row {
        Value::String { .. } | Value::Binary { .. } => piped_text(shell, PipelineData::value(row, None))?,
        _ => input.clone(),
    };
    let parts = [shell.arg::<String>("prompt")?.map(|prompt| prompt.item), text];
    let prompt = parts.into_iter().flatten().filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
    let refuse = |what, next_step| Err(error(what, "nothing was started", span, next_step));
    if prompt.is_empty() {
        return refuse(
            "A child would have no prompt",
            "Give one after the agent's name, or pipe in rows that are not empty.",
        );
    }
    let (prompt_bytes, line) = (prompt.len(), format!("{}\n", json!(Task { prompt, input })));
    if prompt_bytes > MAX_REQUEST_BYTES || line.len() > MAX_TASK_BYTES {
        return refuse("A child's prompt is over the limit of 1 MiB", "Select fewer columns, or pass a file's name.");
    }
    Ok(line)
}
