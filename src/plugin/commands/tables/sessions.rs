use nu_protocol::{PipelineData, Signature, Span, Type, Value, record};

use crate::abi::{Name, Shelf};
use crate::app::select::ShelfRequest;
use crate::app::tables::{self, SessionListing};
use crate::app::{Given, Result};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, shelf_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Sessions;

impl Command for Sessions {
    fn name(&self) -> &'static str {
        "agent sessions"
    }

    fn description(&self) -> &'static str {
        "List sessions, newest first."
    }

    fn extra_description(&self) -> &'static str {
        "`size` is that of the messages. Pipe the rows into `agent messages`, `events`, `children`, `runs` or `calls`."
    }

    fn signature(&self, base: Signature) -> Signature {
        base.optional("agent", nu_protocol::SyntaxShape::String, "The agent. Default: all agents.")
            .shelf_flags()
            .input_output_type(Type::Any, Type::table())
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("List one agent's sessions", "agent sessions coder"),
            (
                "Show the last day's tool results",
                "agent sessions | where updated > (date now) - 1day | agent messages | where role == tool",
            ),
        ]
    }

    fn view(&self) -> Option<View> {
        Some(View::table(
            &["agent", "session", "title", "updated"],
            &[
                "size", "current", "state", "cwd", "branch", "model", "source", "parent", "scope", "created", "shared",
                "archived",
            ],
        ))
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        table(shell, shell.args.agent()?, shelf_request(&shell.args)?)
    }
}

pub fn table(shell: &Shell, agent: Option<Given<Name>>, shelf: ShelfRequest) -> Result<PipelineData> {
    let span = shell.head;
    Ok(rows::stream(shell, tables::sessions(shell, agent, shelf)?.map(move |listing| Ok(row(listing, span)))))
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
    };
    // These let the next command in a pipeline find the session again.
    match &session.shelf {
        Shelf::Own => {}
        Shelf::Shared(space) => columns.push("shared", Value::string(space.as_str(), span)),
        Shelf::Archived => columns.push("archived", Value::bool(true, span)),
    }
    Value::record(columns, span)
}
