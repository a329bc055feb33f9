use std::collections::HashMap;

use nu_protocol::{PipelineData, Signature, Type, Value, record};

use crate::abi::Shelf;
use crate::app::Result;
use crate::history::{Log, Session, files};
use crate::plugin::command::Command;
use crate::plugin::selection::SelectionFlags;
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

    fn essentials(&self) -> &'static [&'static str] {
        &["agent", "session", "current", "state", "size", "updated"]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let tree = shell.existing_tree()?;
        let (shelf, span) = (shell.shelf(&tree)?, shell.head);
        let sessions = shell.all_sessions(&tree, &shelf)?;
        let mut current = HashMap::new();
        let row = move |session: Session| {
            let current =
                current.entry(session.agent.clone()).or_insert_with_key(|agent| tree.current_session(&shelf, agent));
            let (meta, size) = (session.meta(), files::size(&session.log_path(Log::Messages)));
            let mut columns = record! {
                "agent" => Value::string(session.agent.as_str(), span),
                "session" => Value::string(session.name.as_str(), span),
                "current" => Value::bool(current.as_ref() == Some(&session.name), span),
                "state" => values::text(session.control("state"), span),
                "scope" => values::text(meta["scope"].as_str(), span),
                "model" => values::text(meta["model"].as_str(), span),
                "cwd" => values::text(session.control("cwd"), span),
                "size" => Value::filesize(size.unwrap_or(0) as i64, span),
                "created" => values::time(session.created(), span),
                "updated" => values::time(session.updated(), span),
            };
            // These let the next command in a pipeline find the session again.
            match &shelf {
                Shelf::Own => {}
                Shelf::Shared(space) => columns.push("shared", Value::string(space.as_str(), span)),
                Shelf::Archived => columns.push("archived", Value::bool(true, span)),
            }
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, sessions.into_iter().map(row)))
    }
}
