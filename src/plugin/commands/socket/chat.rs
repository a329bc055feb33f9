use std::io::{BufRead, BufReader, Cursor, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use nu_protocol::{PipelineData, Signature, Span, Type, Value, record};

use crate::abi::Name;
use crate::app::select::NameKind;
use crate::app::turn::{Draft, SessionChoice, Turn};
use crate::app::{Given, Result, error};
use crate::plugin::command::Command;
use crate::plugin::commands::turn::flags;
use crate::plugin::commands::turn::input::{attach, attachment_flags, piped_text};
use crate::plugin::commands::{changes, tables};
use crate::plugin::display;
use crate::plugin::errors::{labeled, read_error};
use crate::plugin::selection::{SelectionFlags, name_in};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};
use crate::terminal::Tty;
use crate::terminal::chat::{self, ChatStart};

pub struct ChatCommand;

impl Command for ChatCommand {
    const NAME: &str = "agent chat";
    const DESCRIPTION: &str = "Hold a conversation with an agent.";
    const DETAILS: &str =
        "What you type during a turn goes into it, and Esc ends it. Ctrl-D leaves, and /help lists the slash commands.
A session's row can be piped in, to go on with that session.
Piped lines are sent one by one, and give rows of `prompt` and `reply`.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Talk in the current session", "agent chat coder"),
        ("Ask a series of questions in a fresh one", r#"["what failed?" "why?"] | agent chat coder --new"#),
    ];

    fn signature(base: Signature) -> Signature {
        attachment_flags(flags::choice_flags(flags::turn_flags(base.agent_arg())))
            .input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let (mut agent, mut request) = (shell.args.agent()?, flags::turn_request(shell)?);
        let is_talk = input.is_nothing();
        let mut prompts = prompts(input, shell).peekable();
        let row = prompts
            .next_if(|first| !is_talk && first.get_data_by_key("session").is_some() && !shell.args.is_given("session"));
        if let Some(row) = &row {
            if prompts.next().is_some() {
                return Err(error(
                    "Several sessions were piped in",
                    "goes on with one",
                    shell.head,
                    "Pick it with `first`, or with `input list`.",
                ));
            }
            agent = name_in(row, "agent", NameKind::Agent)?.map(Given::unplaced).or(agent);
            request.session = name_in(row, "session", NameKind::Session)?.map_or(request.session, SessionChoice::Named);
        }
        let mut turn = flags::forked(shell, Turn::with_agent(shell, agent.as_ref(), request)?)?
            .choosing(flags::choices(shell)?)?;
        turn.settle_trust(shell)?;
        let mut attached = attach(shell, &mut turn, Draft::default())?;
        if is_talk || row.is_some() {
            let Some(keyboard) = shell.writes_to_terminal().then(|| shell.keyboard()).flatten() else {
                let next_step = "Pipe the prompts in, a line each, or use `agent send`.";
                return Err(error("A chat needs a terminal", "there is none", shell.head, next_step));
            };
            let print_table =
                |name: &str, agent: &Name, session: &Name, last| print_table(shell, name, agent, session, last);
            return chat::hold(shell, ChatStart { turn, attached, keyboard, print_table: &print_table })
                .map(|()| PipelineData::empty());
        }
        let (caller, span) = (shell.clone(), shell.head);
        let rows = prompts.filter_map(move |prompt| {
            let prompt = piped_text(&caller, PipelineData::value(prompt, None)).transpose()?;
            let ask = |prompt: String| {
                let (turn, whole) = turn.clone().with_draft(&caller, attached.clone().lead_with(&prompt))?;
                attached = attached.emptied();
                let reply = values::text(Some(turn.send(&caller, &whole)?.collect()?), span);
                Ok(Value::record(record! { "prompt" => Value::string(prompt, span), "reply" => reply }, span))
            };
            (!prompt.as_ref().is_ok_and(|prompt| prompt.trim().is_empty())).then(|| prompt.and_then(ask))
        });
        Ok(rows::stream(shell, rows))
    }
}

fn print_table(shell: &Shell, name: &str, agent: &Name, session: &Name, last: usize) -> Result<()> {
    let Some(kind) = tables::TableKind::parse(name) else {
        return changes::print_for_chat(shell, name, agent, session);
    };
    display::print(shell, kind.read(shell, agent, session, last)?)
}

/// The lines of text, or the items of a list.
fn prompts(input: PipelineData, shell: &Shell) -> Box<dyn Iterator<Item = Value> + Send> {
    let span = shell.head;
    match input {
        PipelineData::Value(Value::String { val, .. }, _) => {
            Box::new(val.lines().map(|line| Value::string(line, span)).collect::<Vec<_>>().into_iter())
        }
        PipelineData::ByteStream(stream, _) => {
            Box::new(stream.reader().into_iter().flat_map(move |bytes| lines(bytes, span)))
        }
        PipelineData::Value(Value::Binary { val, .. }, _) => Box::new(lines(Cursor::new(val), span)),
        other => Box::new(other.into_iter()),
    }
}

fn lines(bytes: impl Read + Send, span: Span) -> impl Iterator<Item = Value> + Send {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    BufReader::new(text).split(b'\n').map(move |line| match line {
        Ok(line) => Value::binary(line.strip_suffix(b"\r").unwrap_or(&line), span),
        Err(problem) => Value::error(labeled(read_error(problem), span).into(), span),
    })
}
