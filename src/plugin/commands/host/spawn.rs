//! The commands that start children.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use crate::abi::Name;
use crate::app::runtime::Runtime;
use crate::app::select::{NameKind, parse_name};
use crate::app::tasks::{ChildAddress, Family, SpawnRequest, Spawning, TaskLines};
use crate::app::turn::lending::lend_table;
use crate::app::{Caller, Given, Place, Result, error, tasks};
use crate::history::Session;
use crate::plugin::command::Command;
use crate::plugin::commands::tables::children::{columns, inputs};
use crate::plugin::commands::turn::input::{bounded_rows, piped_text, to_nuon};
use crate::plugin::commands::turn::{flags, lending};
use crate::plugin::display::View;
use crate::plugin::rows;
use crate::plugin::selection::name_in;
use crate::plugin::shell::Shell;

pub struct Spawn;

impl Command for Spawn {
    const NAME: &str = "agent spawn";
    const DESCRIPTION: &str = "Start a child task for each input row, and give the children's rows at once.";
    const DETAILS: &str =
        "Each child gets the prompt and its row, in a session of its own. They run in the local host, and go on after
the shell closes. A request that was not approved ahead waits for `agent wait` or `agent inbox`.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Leave a task running", r#"agent spawn helper "draft the release notes""#),
        (
            "Review files, and keep those that did not pass",
            r#"ls | select name | agent spawn helper "Review this file" --as 'record<ok: bool, why: string>' | agent wait | where result.ok? != true"#,
        ),
    ];

    fn signature(base: Signature) -> Signature {
        let agents = SyntaxShape::OneOf(vec![SyntaxShape::List(Box::new(SyntaxShape::String)), SyntaxShape::String]);
        let base = (base.required("agent", agents, "The agent that does the work, or a list of them that each do it."))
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
        let base = (base.named(
            "setup",
            SyntaxShape::Closure(None),
            "Run this in each checkout before its child starts.",
            None,
        ))
        .switch("fork", "Start each child from a copy of the agent's session.", None);
        let base = base.named("max-time", SyntaxShape::Duration, "End each child after this long.", None);
        flags::trust_flag(flags::approval_flags(flags::type_flag(flags::choice_flags(lending::tables_flag(base)))))
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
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

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let request = SpawnRequest {
            shape: flags::shape(shell)?.map(|shape| shape.item),
            agent: None,
            forks: args.switch("fork"),
            parent: args.name("parent", NameKind::Agent)?,
            session: args.session()?,
            cwd: args.given("cwd")?,
            jobs: args.count("jobs")?.map(|item| Given { item, place: args.span_of("jobs").into() }),
            approvals: flags::approvals(shell)?,
            choice: flags::choices(shell)?,
            max_time: flags::max_time(shell)?,
            in_checkouts: args.switch("worktree"),
        };
        let setup = flags::check(shell, "setup")?;
        if let Some(setup) = setup.as_ref().filter(|_| !request.in_checkouts) {
            return Err(error("--setup prepares a checkout", "there is none", setup.place, "Add --worktree."));
        }
        let spawning = |agent| Spawning::new(shell, SpawnRequest { agent, ..request.clone() });
        let spawns = agents(shell)?.into_iter().map(spawning).collect::<Result<Vec<_>>>()?;
        let (prompt, mut tasks) = (args.get::<String>("prompt")?, TaskLines::default());
        let mut tables = Vec::new();
        for spawn in &spawns {
            tables = lending::named_tables(shell, |name, rows| lend_table(shell, &spawn.tables(), name, rows))?;
        }
        tasks.has_tables = !tables.is_empty();
        let tables = tables.join("\n\n");
        for row in rows(shell, input)? {
            shell.check_interrupt()?;
            let place = row.span().into();
            let input = (!row.is_nothing()).then(|| to_nuon(shell, row.clone())).transpose()?;
            let text = match row {
                Value::String { .. } | Value::Binary { .. } => piped_text(shell, PipelineData::value(row, None))?,
                _ => input.clone(),
            };
            tasks.push([prompt.as_deref(), Some(&tables), text.as_deref()], input, place)?;
        }
        Ok(family_rows(shell, Spawning::start(shell, spawns, &tasks, setup.as_ref())?))
    }
}

fn agents(shell: &Shell) -> Result<Vec<Option<Given<Name>>>> {
    let Some(Value::List { vals, .. }) = shell.args.get("agent")? else { return Ok(vec![shell.args.agent()?]) };
    if vals.is_empty() {
        return Err(error("The list of agents is empty", "here", shell.args.span_of("agent"), "Name at least one."));
    }
    let name =
        |name: &Value| parse_name(NameKind::Agent, &Given { item: name.coerce_string()?, place: name.span().into() });
    vals.iter().map(|value| name(value).map(Some)).collect()
}

/// One value for each child. With no input, that is one null.
fn rows(shell: &Shell, input: PipelineData) -> Result<Vec<Value>> {
    match input {
        PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. } | Value::Range { .. }, _) => {
            bounded_rows(shell, input)
        }
        PipelineData::Value(row, _) => Ok(vec![row.unwrap_error()?]),
        _ => Ok(vec![
            piped_text(shell, input)?.map_or(Value::nothing(shell.head), |text| Value::string(text, shell.head)),
        ]),
    }
}

pub struct Retry;

impl Command for Retry {
    const NAME: &str = "agent retry";
    const DESCRIPTION: &str = "Run the failed or cancelled children piped in again, and give their rows at once.";
    const DETAILS: &str = "Other rows are left out, so finished work is never repeated. Each child keeps its name, its checkout and its approvals.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Try again what did not succeed", "agent children helper | agent retry | agent wait")];

    fn signature(base: Signature) -> Signature {
        flags::trust_flag(flags::approval_flags(base)).input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Spawn::view()
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        if input.is_nothing() {
            return Err(error(
                "There are no children to retry",
                "needs rows",
                shell.head,
                "Pipe them in: `agent children | agent retry`.",
            ));
        }
        Ok(family_rows(shell, tasks::retry(shell, addresses(input)?, &flags::approvals(shell)?)?))
    }
}

pub fn addresses(rows: PipelineData) -> Result<Vec<ChildAddress>> {
    rows.into_iter().map(|row| child_address(&row.unwrap_error()?)).collect()
}

pub fn child_address(row: &Value) -> Result<ChildAddress> {
    let name = |column: &str, kind: NameKind| {
        name_in(row, column, kind)?.ok_or_else(|| {
            let next_step = "Pipe in rows from `agent spawn` or `agent children`, with their `name`, \
                             `parent_agent` and `parent_session`.";
            error("A row that was piped in is no child", format!("no `{column}`"), Place::Command, next_step)
        })
    };
    Ok(ChildAddress {
        name: name("name", NameKind::Child)?,
        parent_agent: name("parent_agent", NameKind::Agent)?,
        parent_session: name("parent_session", NameKind::Session)?,
    })
}

pub fn family_rows(shell: &Shell, Family { runtime, children }: Family) -> PipelineData {
    let span = shell.head;
    let inputs = inputs(shell, &Vec::from_iter(children.iter().map(|(_, child)| child)));
    let row = move |((parent, child), input): ((Session, _), _)| {
        Ok(Value::record(
            columns(&child, (&parent.agent, &parent.name), (runtime == Runtime::Local).then_some(input), span),
            span,
        ))
    };
    rows::stream(shell, children.into_iter().zip(inputs).map(row))
}

/// `agent cancel` with child rows piped in. It gives the rows as they are afterwards.
pub fn cancel_children(shell: &Shell, rows: PipelineData) -> Result<PipelineData> {
    Ok(family_rows(shell, tasks::cancel(shell, addresses(rows)?)?))
}
