use nu_protocol::{Completion, Flag, PipelineData, Signature, SyntaxShape, Value, record};

use super::entries;
use super::entries::session_rows;
use crate::app::tables::EntriesRequest;
use crate::app::{Result, tables};
use crate::history::Log;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::display::View;
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Messages;

impl Command for Messages {
    const NAME: &str = "agent messages";
    const DESCRIPTION: &str = "Show the messages of a session, or of the sessions piped in.";
    const DETAILS: &str =
        "`text` is never null and holds no control sequences. `--long` adds `content`, exactly as it was stored.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Show the end of the current session", "agent messages coder --last 5"),
        ("Filter the answers", "agent messages coder | where role == assistant and text =~ 'panic' | last 3"),
        ("Search every session of every agent", "agent messages --all --grep '(?i)hello'"),
        ("Show what the child tasks said", "agent children coder | agent messages"),
    ];
    const WRAPPER: Option<Wrapper> = Some(Wrapper::Packed);

    fn signature(base: Signature) -> Signature {
        let role = Flag::new("role").short('r').arg(SyntaxShape::String).desc("Only messages with this role.");
        entries::signature(base)
            .param(role.completion(Completion::new_list(&["user", "assistant", "tool", "system"])))
            .switch("long", "Add the `content` column.", Some('l'))
    }

    fn view() -> Option<View> {
        Some(
            View::table(&["role", "tool", "text"], &["agent", "session", "time", "seq", "run"])
                .followed_as(&["agent", "session", "seq", "role", "text"]),
        )
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        table(shell, entries::request(&shell.args, input, Log::Messages, shell.args.switch("long"))?)
    }
}

pub fn table(shell: &Shell, request: EntriesRequest) -> Result<PipelineData> {
    let (is_long, follows) = (request.query.form == crate::history::Form::Data, request.follows);
    let rows = session_rows(tables::entries(shell, request)?, shell.head, move |mut entry, span| {
        let mut columns = record! {
            "seq" => Value::int(entry.seq as i64, span),
            "role" => values::text(entry.kind, span),
            "text" => Value::string(entry.text, span),
            "tool" => values::text(entry.tool, span),
            "run" => values::text(entry.run, span),
            "time" => values::time(entry.time, span),
        };
        if is_long {
            let content = entry.data.get_mut("content").map(serde_json::Value::take);
            columns.push("content", values::json(content.unwrap_or_default(), span));
        }
        columns
    });
    Ok(rows::packed(shell, !is_long && !follows, rows))
}

pub struct History;

impl Command for History {
    const NAME: &str = "agent history";
    const DESCRIPTION: &str = "Show the messages of a session: the same as `agent messages`.";
    const EXAMPLES: &[(&str, &str)] = &[("Show what you asked", "agent history coder --role user")];
    const WRAPPER: Option<Wrapper> = Messages::WRAPPER;

    fn signature(base: Signature) -> Signature {
        Messages::signature(base)
    }

    fn view() -> Option<View> {
        Messages::view()
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Messages::run(shell, input)
    }
}
