//! The commands that give a session as text.

use nu_protocol::{ByteStreamType, PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::app::tables::transcript::{Transcript, TranscriptRequest};
use crate::app::{Caller, Result, tables};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::Command;
use crate::plugin::compat::wire;
use crate::plugin::selection::{SelectionFlags, address_in, is_rows, run_address, session_request};
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows, values};

pub struct Latest;

impl Command for Latest {
    const NAME: &str = "agent latest";
    const DESCRIPTION: &str = "Show a session's last answer, as Markdown.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Read the last answer again", "agent latest coder"),
        ("Save it", "agent latest coder | save --force answer.md"),
    ];

    fn signature(base: Signature) -> Signature {
        base.agent_arg().session_flag().area_flags().input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(display::markdown(shell, tables::latest(shell, &session_request(&shell.args, input)?)?))
    }
}

pub struct Pack;

impl Command for Pack {
    const NAME: &str = "agent pack";
    const DESCRIPTION: &str = "Show a session's context pack, as Markdown.";
    const DETAILS: &str = "It is the first of pack.md, pack.json and summary.md that is not empty.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Read the pack", "agent pack coder"),
        ("See what takes the room", "agent pack coder --items | sort-by --reverse tokens"),
    ];

    fn signature(base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .switch("items", "List the pack's items instead.", Some('i'))
            .area_flags()
            .input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let request = session_request(&shell.args, input)?;
        if !shell.args.switch("items") {
            return Ok(display::markdown(shell, tables::pack(shell, &request)?));
        }
        let (items, span) = (tables::pack_items(shell, &request)?, shell.head);
        let row = move |item: serde_json::Value| {
            let columns = record! {
                "kind" => values::text(item["kind"].as_str(), span),
                "source" => values::text(item["source"].as_str(), span),
                "tokens" => values::int(item["tokens"].as_i64(), span),
            };
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, items.into_iter().map(row)))
    }
}

pub struct Show;

impl Command for Show {
    const NAME: &str = "agent show";
    const DESCRIPTION: &str = "Show a conversation as it looked live: the current one, or that of a row piped in.";
    const DETAILS: &str = "It takes the row of a session, a message or a child. The row of a run shows that run. Piped or saved, it is Markdown.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Read the last two turns again", "agent show coder --last 2"),
        ("Find a conversation, and read it", "agent messages --all --grep '(?i)hello' | last | agent show"),
        ("Save one", "agent show coder --long | save --force conversation.md"),
    ];

    fn signature(base: Signature) -> Signature {
        base.agent_arg()
            .session_flag()
            .named("last", SyntaxShape::Int, "Only the last N turns.", Some('n'))
            .switch("long", "Add reasoning, and what tools gave.", Some('l'))
            .area_flags()
            .input_output_type(Type::Any, Type::Any)
    }

    fn shows_itself(_: &Arguments) -> bool {
        true
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let transcript = Transcript::select(shell, request(&shell.args, input)?)?;
        if shell.is_displayed() {
            return crate::terminal::transcript::show(&transcript, shell).map(|()| PipelineData::empty());
        }
        let (mut turns, caller) = (transcript.markdown(), shell.clone());
        let text = wire::byte_stream(shell.head, ByteStreamType::String, move |chunk| {
            Ok(turns.next().filter(|_| caller.stop().is_none()).map(|turn| chunk.extend(turn.bytes())).is_some())
        });
        Ok(PipelineData::byte_stream(text, None))
    }
}

fn request(args: &Arguments, input: PipelineData) -> Result<TranscriptRequest> {
    let sessions = session_request(args, PipelineData::empty())?;
    let mut request = TranscriptRequest {
        sessions,
        last: args.count("last")?,
        is_long: args.switch("long"),
        ..TranscriptRequest::default()
    };
    let has_rows = is_rows(&input) || matches!(&input, PipelineData::Value(Value::Record { .. }, _));
    if !has_rows || request.sessions.session.is_some() {
        return Ok(request);
    }
    let mut piped = Vec::new();
    for row in input {
        let row = row.unwrap_error()?;
        let has = |column| row.get_data_by_key(column).is_some_and(|cell| !cell.is_nothing());
        if has("run") && row.get_data_by_key("prompt").is_some() {
            request.runs.extend(row.get_data_by_key("run").and_then(|run| run.into_string().ok()));
        }
        match (has("session"), has("run"), has("seq")) {
            // The rows of one session do not name it.
            (false, true, _) => request.strays.push(run_address(&row)?),
            (false, false, true) => return Ok(request),
            _ => piped.push(address_in(row)?),
        }
    }
    request.sessions.piped = Some(piped);
    Ok(request)
}
