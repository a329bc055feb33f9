use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use super::child_rows::family_rows;
use crate::app::select::NameKind;
use crate::app::tasks::{SpawnRequest, Spawning, TaskLines};
use crate::app::{Caller, Given, Result, error};
use crate::plugin::command::Command;
use crate::plugin::commands::turn::flags;
use crate::plugin::commands::turn::input::{piped_text, to_nuon};
use crate::plugin::display::View;
use crate::plugin::shell::Shell;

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
        let base =
            base.switch("worktree", "Give each child its own checkout of the project, for `agent apply`.", Some('w'));
        let base = base.named("max-time", SyntaxShape::Duration, "End each child after this long.", None);
        flags::trust_flag(flags::approval_flags(flags::type_flag(flags::choice_flags(base))))
            .input_output_type(Type::Any, Type::table())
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

    fn view(&self) -> Option<View> {
        Some(View::table(
            &["name", "status", "input", "task"],
            &[
                "agent",
                "session",
                "parent_agent",
                "parent_session",
                "result",
                "started",
                "duration",
                "tokens",
                "denied",
                "cwd",
            ],
        ))
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let request = SpawnRequest {
            shape: flags::shape(shell)?.map(|shape| shape.item),
            agent: args.agent()?,
            parent: args.name("parent", NameKind::Agent)?,
            session: args.session()?,
            cwd: args.given("cwd")?,
            jobs: args.count("jobs")?.map(|item| Given { item, place: args.span_of("jobs").into() }),
            approvals: flags::approvals(shell)?,
            choice: flags::choices(shell)?,
            max_time: flags::max_time(shell)?,
            in_checkouts: args.switch("worktree"),
        };
        let spawning = Spawning::new(shell, request)?;
        let (prompt, mut tasks) = (args.get::<String>("prompt")?, TaskLines::default());
        for row in rows(shell, input)? {
            shell.check_interrupt()?;
            let place = row.span().into();
            let input = (!row.is_nothing()).then(|| to_nuon(shell, row.clone())).transpose()?;
            let text = match row {
                Value::String { .. } | Value::Binary { .. } => piped_text(shell, PipelineData::value(row, None))?,
                _ => input.clone(),
            };
            tasks.push([prompt.as_deref(), text.as_deref()], input, place)?;
        }
        Ok(family_rows(shell, spawning.start(shell, &tasks)?))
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
