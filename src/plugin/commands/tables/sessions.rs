use nu_protocol::{PipelineData, Signature, Span, Type, Value, record};

use crate::abi::{Name, SessionArea};
use crate::app::select::AreaRequest;
use crate::app::tables::{self, SessionListing};
use crate::app::{Given, Result};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, area_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Sessions;

impl Command for Sessions {
    const NAME: &str = "agent sessions";
    const DESCRIPTION: &str = "List sessions, newest first.";
    const DETAILS: &str =
        "`size` is that of the messages, and `native_id` is the id by which a coding agent's own program resumes it.
Pipe the rows into `agent messages`, `events`, `children`, `runs` or `calls`.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("List one agent's sessions", "agent sessions coder"),
        (
            "Show the last day's tool results",
            "agent sessions | where updated > (date now) - 1day | agent messages | where role == tool",
        ),
    ];

    fn signature(base: Signature) -> Signature {
        base.optional("agent", nu_protocol::SyntaxShape::String, "The agent. Default: all agents.")
            .area_flags()
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(
            &["agent", "session", "title", "updated"],
            &[
                "size",
                "current",
                "state",
                "cwd",
                "branch",
                "model",
                "source",
                "parent",
                "scope",
                "created",
                "native_id",
                "shared",
                "archived",
            ],
        ))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        table(shell, shell.args.agent()?, area_request(&shell.args)?)
    }
}

pub fn table(shell: &Shell, agent: Option<Given<Name>>, area: AreaRequest) -> Result<PipelineData> {
    let span = shell.head;
    Ok(rows::stream(shell, tables::sessions(shell, agent, area)?.map(move |listing| Ok(row(listing, span)))))
}

fn row(SessionListing { session, summary, is_current }: SessionListing, span: Span) -> Value {
    let title = summary.title();
    let mut columns = record! {
        "agent" => Value::string(session.agent.as_str(), span),
        "session" => Value::string(session.name.as_str(), span),
        "current" => Value::bool(is_current, span),
        "state" => values::text(summary.state, span),
        "scope" => values::text(summary.scope, span),
        "model" => values::text(summary.model, span),
        "cwd" => values::text(summary.cwd, span),
        "size" => Value::filesize(summary.size as i64, span),
        "created" => values::time(summary.created, span),
        "updated" => values::time(summary.updated, span),
        "title" => values::text(title, span),
        "parent" => values::text(summary.parent.as_deref(), span),
        "source" => Value::string(summary.source, span),
        "branch" => values::text(summary.branch, span),
        "native_id" => values::text(summary.native_id.as_deref(), span),
    };
    // These let the next command in a pipeline find the session again.
    match &session.area {
        SessionArea::Own => {}
        SessionArea::Shared(space) => columns.push("shared", Value::string(space.as_str(), span)),
        SessionArea::Archived => columns.push("archived", Value::bool(true, span)),
    }
    Value::record(columns, span)
}
