//! The flags that `agent messages` and `agent events` share.

use nu_protocol::{Completion, Flag, PipelineData, Record, Signature, Span, SyntaxShape, Type, Value, record};

use crate::app::tables::{EntriesRequest, SessionTable};
use crate::app::{Result, tables};
use crate::history::{Entry, Form, Log, Query};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub fn signature(base: Signature) -> Signature {
    base.agent_arg()
        .session_flag()
        .all_flag()
        .named("last", SyntaxShape::Int, "Only the last N that match, from each session.", Some('n'))
        .named("grep", SyntaxShape::String, "Only those whose text matches this regex.", Some('g'))
        .switch("follow", "Keep giving rows as they are stored, until Ctrl-C.", Some('f'))
        .switch("strict", "Fail on a damaged line, instead of warning.", None)
        .area_flags()
        .input_output_type(Type::Any, Type::table())
}

pub fn request(args: &Arguments, input: PipelineData, log: Log, with_data: bool) -> Result<EntriesRequest> {
    let query = Query {
        log,
        kind: args
            .get::<String>(log.kind_field())?
            .map(|kind| if log == Log::Messages { kind.to_lowercase() } else { kind }),
        search: args.given("grep")?.map(tables::search).transpose()?,
        last: args.count("last")?,
        form: if with_data { Form::Data } else { Form::Text },
        thorough: args.switch("strict"),
    };
    Ok(EntriesRequest { query, follows: args.switch("follow"), sessions: session_request(args, input)? })
}

/// A table's rows, led by `agent` and `session` if they can come from several.
pub fn session_rows<T: 'static>(
    table: SessionTable<T>,
    span: Span,
    columns: impl Fn(T, Span) -> Record + Send + 'static,
) -> impl Iterator<Item = Result<Value>> + Send + 'static {
    table.rows.map(move |row| {
        let (session, item) = row?;
        if !table.is_many {
            return Ok(Value::record(columns(item, span), span));
        }
        let origin = [("agent", &session.agent), ("session", &session.name)];
        let origin = origin.map(|(column, name)| (column.to_owned(), Value::string(name.as_str(), span)));
        Ok(Value::record(origin.into_iter().chain(columns(item, span)).collect(), span))
    })
}

pub struct Events;

impl Command for Events {
    const NAME: &str = "agent events";
    const DESCRIPTION: &str = "Show the stored events of a session, or of the sessions piped in.";
    const DETAILS: &str = "`data` is the whole frame, exactly as it was stored.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Show how each run ended", "agent events coder --type done | select run status"),
        ("Find the errors in every session", "agent events --all --type error"),
        ("Watch until a run has ended", "agent events coder --follow --type done | first"),
    ];

    fn signature(base: Signature) -> Signature {
        let kind = Flag::new("type").short('t').arg(SyntaxShape::String).desc("Only events of this type.");
        let types = &["start", "message", "tool_call", "usage", "error", "done"];
        signature(base).param(kind.completion(Completion::new_list(types)))
    }

    fn view() -> Option<View> {
        Some(view())
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        table(shell, request(&shell.args, input, Log::Events, true)?)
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
