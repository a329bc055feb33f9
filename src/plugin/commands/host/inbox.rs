//! The commands for what waits for the user.

use nu_protocol::{PipelineData, Signature, Span, SyntaxShape, Type, Value, record};

use crate::abi::extension::WaitingRequest;
use crate::abi::{Asking, Name};
use crate::app::select::NameKind;
use crate::app::tasks::inbox;
use crate::app::{Given, Result, error};
use crate::jsonl::parse_time;
use crate::plugin::command::Command;
use crate::plugin::commands::turn::flags;
use crate::plugin::display::View;
use crate::plugin::selection::name_in;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::text::reveal;

pub struct Inbox;

impl Command for Inbox {
    const NAME: &str = "agent inbox";
    const DESCRIPTION: &str = "List the requests and questions of children and detached runs that wait for an answer.";
    const DETAILS: &str =
        "`kind` is approval or question. Each waits for up to a day. Pipe the rows into `agent answer`.";
    const EXAMPLES: &[(&str, &str)] =
        &[("See which commands wait", "agent inbox | where tool == execute | get command")];

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(
            &["agent", "tool", "command", "paths", "question", "choices", "since"],
            &["kind", "session", "run", "id"],
        ))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let span = shell.head;
        Ok(rows::stream(shell, inbox::waiting(shell)?.into_iter().map(move |request| Ok(row(request, span)))))
    }
}

fn row(WaitingRequest { id, agent, session, run, since, asking, .. }: WaitingRequest, span: Span) -> Value {
    // Nothing of what would run is left out, since a filter may allow it.
    let whole = |text: Option<String>| values::text(text.as_deref().map(reveal), span);
    let list = |items: Vec<String>| Value::list(items.into_iter().map(|item| whole(Some(item))).collect(), span);
    let (kind, tool, command, paths, question, choices) = match asking {
        Asking::Approval(approval) => {
            let arguments =
                (approval.command.is_none() && approval.args != approval.paths).then(|| approval.args.join(" "));
            ("approval", Some(approval.name), approval.command, approval.paths, approval.plan.or(arguments), Vec::new())
        }
        Asking::Call(call) => ("call", call.name, None, Vec::new(), None, Vec::new()),
        Asking::Question(question) => (
            "question",
            None,
            None,
            Vec::new(),
            Some(question.text),
            question.choices.into_iter().map(|choice| choice.label).collect(),
        ),
    };
    let name = |name: Name| Value::string(name.as_str(), span);
    let columns = record! {
        "id" => name(id),
        "agent" => name(agent),
        "session" => name(session),
        "run" => name(run),
        "kind" => Value::string(kind, span),
        "tool" => whole(tool),
        "command" => whole(command),
        "paths" => list(paths),
        "question" => whole(question),
        "choices" => list(choices),
        "since" => values::time(parse_time(&since), span),
    };
    Value::record(columns, span)
}

pub struct Answer;

impl Command for Answer {
    const NAME: &str = "agent answer";
    const DESCRIPTION: &str = "Answer the rows of `agent inbox` that are piped in, or go through them on the screen.";
    const DETAILS: &str = "Only `yes` allows a request. Other words deny it, and the agent is told them.
A question takes its choices or your own words, and `no` declines it.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Allow the edits that wait", "agent inbox | where tool == edit | agent answer yes"),
        ("Deny a command, and say why", r#"agent inbox | where tool == execute | agent answer "use pnpm""#),
    ];

    fn signature(base: Signature) -> Signature {
        base.rest(
            "answer",
            SyntaxShape::OneOf(vec![SyntaxShape::String, SyntaxShape::Any]),
            "yes, no, one or more choices, or your own words.",
        )
        .input_output_type(Type::Any, Type::Nothing)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let given = shell.args.get::<Vec<Value>>("answer")?.unwrap_or_default();
        let place = given.first().map_or(shell.head, Value::span).into();
        let item = given.into_iter().map(|word| Ok(word.coerce_into_string()?)).collect::<Result<Vec<_>>>()?;
        let id_of = |row: Value| {
            let no_id = || {
                error(
                    "A row that was piped in is no request",
                    "no `id`",
                    shell.head,
                    "Pipe in rows from `agent inbox`.",
                )
            };
            name_in(&row.unwrap_error()?, "id", NameKind::Run)?.ok_or_else(no_id)
        };
        let ids =
            (!input.is_nothing()).then(|| input.into_iter().map(id_of).collect::<Result<Vec<_>>>()).transpose()?;
        match ids {
            ids if item.is_empty() => inbox::walk(shell, flags::approvals(shell)?, ids.as_deref())?,
            Some(ids) => inbox::answer(shell, &ids, &Given { item, place })?,
            None => {
                let next_step =
                    "Pipe in the rows that it is for: `agent inbox | where tool == edit | agent answer yes`.";
                return Err(error("No request was piped in", "nothing was answered", place, next_step));
            }
        }
        Ok(PipelineData::empty())
    }
}
