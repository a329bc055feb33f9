use nu_protocol::{Completion, Flag, PipelineData, Record, Signature, Span, SyntaxShape, Value, record};

use super::entries;
use super::session_rows::session_rows;
use crate::app::Result;
use crate::app::tables::{self, EntriesRequest};
use crate::history::{Entry, Log};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Events;

impl Command for Events {
    fn name(&self) -> &'static str {
        "agent events"
    }

    fn description(&self) -> &'static str {
        "Show the stored events of a session, or of the sessions piped in."
    }

    fn extra_description(&self) -> &'static str {
        "`data` is the whole frame, exactly as it was stored."
    }

    fn signature(&self, base: Signature) -> Signature {
        let kind = Flag::new("type").short('t').arg(SyntaxShape::String).desc("Only events of this type.");
        let types = &["start", "message", "tool_call", "usage", "error", "done"];
        entries::signature(base).param(kind.completion(Completion::new_list(types)))
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Show how each run ended", "agent events coder --type done | select run status"),
            ("Find the errors in every session", "agent events --all --type error"),
            ("Watch until a run has ended", "agent events coder --follow --type done | first"),
        ]
    }

    fn view(&self) -> Option<View> {
        Some(view())
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        table(shell, entries::request(&shell.args, input, Log::Events, true)?)
    }
}

pub fn table(shell: &Shell, request: EntriesRequest) -> Result<PipelineData> {
    Ok(rows::stream(shell, session_rows(tables::entries(shell, request)?, shell.head, columns)))
}

/// An event row, whether it comes from a file or from the socket.
pub fn columns(entry: Entry, span: Span) -> Record {
    record! {
        "seq" => Value::int(entry.seq as i64, span),
        "type" => values::text(entry.kind, span),
        "run" => values::text(entry.run, span),
        "status" => values::text(entry.status, span),
        "text" => Value::string(entry.text, span),
        "time" => values::time(entry.time, span),
        "data" => values::json(entry.data, span),
    }
}

pub fn view() -> View {
    View::table(&["type", "status", "text"], &["agent", "session", "seq", "time", "run", "data"])
        .followed_as(&["agent", "session", "seq", "type", "status", "text"])
}
