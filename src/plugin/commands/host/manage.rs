//! The commands that remove, stop and look into an agent.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::abi::Name;
use crate::abi::extension::AgentOption;
use crate::app::manage::Removal;
use crate::app::select::SessionAddress;
use crate::app::turn::working_directory;
use crate::app::{Place, Result, error, manage, select};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, address_in, is_rows};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Rm;

impl Command for Rm {
    const NAME: &str = "agent rm";
    const DESCRIPTION: &str =
        "Remove an agent of the local host and keep its history, or delete sessions: one, or those piped in.";
    const DETAILS: &str = "What is running there is cancelled first.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Delete one conversation", "agent rm helper --session default"),
        ("Delete the old ones", "agent sessions helper | where updated < (date now) - 30day | agent rm"),
        ("Remove an agent and everything it stored", "agent rm helper --purge"),
    ];

    fn signature(base: Signature) -> Signature {
        // Nushell 0.116 drops a null flag unless its type allows null, and then the whole agent would be removed.
        let session = SyntaxShape::OneOf(vec![SyntaxShape::String, SyntaxShape::Nothing]);
        base.optional("agent", SyntaxShape::String, "The agent.")
            .switch("purge", "Delete its history, its usage and its cached answers too.", None)
            .named("session", session, "Delete just this session, and keep the agent.", Some('s'))
            .input_output_type(Type::Any, Type::Nothing)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        shell.args.at_most_one(&["purge", "session"])?;
        shell.args.refuse_null("session")?;
        shell.args.refuse_null("agent")?;
        if shell.args.agent()?.is_none() {
            if !is_rows(&input) || shell.args.is_given("session") || shell.args.switch("purge") {
                let next_step = "Name an agent, or pipe in rows of `agent sessions` with no flag.";
                return Err(error("There is nothing to remove", "no agent is named", shell.head, next_step));
            }
            let sessions = input.into_iter().map(session_of).collect::<Result<Vec<_>>>()?;
            return manage::remove_sessions(shell, &sessions).map(|()| PipelineData::empty());
        }
        let removal = match shell.args.session()? {
            Some(session) => Removal::Session(session),
            None if is_rows(&input) => {
                let next_step = "To delete the sessions of the rows, leave out the agent.";
                return Err(error(
                    "`agent rm` was given both an agent and rows",
                    "nothing was removed",
                    shell.head,
                    next_step,
                ));
            }
            None if shell.args.switch("purge") => Removal::AgentAndHistory,
            None => Removal::Agent,
        };
        manage::remove(shell, shell.args.agent()?, removal)?;
        Ok(PipelineData::empty())
    }
}

/// A row of a run, a message or a change names its session too, and is far less than all of it.
fn session_of(row: Value) -> Result<(Name, Name)> {
    let is_part = ["run", "seq", "path"].iter().any(|column| row.get_data_by_key(column).is_some());
    match address_in(row)? {
        SessionAddress { agent: Some(agent), area: None, session } if !is_part => Ok((agent, session)),
        _ => {
            let next_step = "Pipe in rows of `agent sessions` or `agent children`, with their `agent` and `session`.";
            Err(error(
                "A row that was piped in is no session of the local host",
                "nothing was removed",
                Place::Command,
                next_step,
            ))
        }
    }
}

pub struct StopAgents;

impl Command for StopAgents {
    const NAME: &str = "agent stop";
    const DESCRIPTION: &str = "Stop the local host, or one agent's runs and processes.";
    const DETAILS: &str =
        "Unfinished runs and children are cancelled, and `cancelled` counts them. The next send starts what it needs.";
    const EXAMPLES: &[(&str, &str)] =
        &[("Stop one agent", "agent stop helper"), ("Leave nothing running", "agent stop")];

    fn signature(base: Signature) -> Signature {
        base.optional("agent", SyntaxShape::String, "The agent. Default: all of them, and the host itself.")
            .input_output_type(Type::Any, Type::record())
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        shell.args.refuse_null("agent")?;
        let agent = shell.args.agent()?;
        if agent.is_none() && !input.is_nothing() {
            let next_step = "To stop some agents: `| each {|row| agent stop $row.name }`.";
            return Err(error("`agent stop` does not read its input", "nothing was stopped", shell.head, next_step));
        }
        let columns = record! { "cancelled" => Value::int(manage::stop(shell, agent)? as i64, shell.head) };
        Ok(PipelineData::value(Value::record(columns, shell.head), None))
    }
}

pub struct Options;

impl Command for Options {
    const NAME: &str = "agent options";
    const DESCRIPTION: &str = "List what --model and --options can choose for an agent.";
    const DETAILS: &str = "It starts a coding agent, or asks a server for its models. No prompt is sent.";
    const EXAMPLES: &[(&str, &str)] =
        &[("List an agent's models", "agent options helper | where option == model | get choices | flatten")];

    fn signature(base: Signature) -> Signature {
        base.agent_arg().input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&["option", "value", "choices"], &[]).keeping_whole("choices"))
    }

    fn run(shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let agent = select::agent(shell, &select::tree(shell)?, shell.args.agent()?.as_ref())?;
        let (offer, span) = (manage::offer(shell, &agent, &working_directory(shell, &agent, None)?)?, shell.head);
        let row = move |AgentOption { option, value, choices }| {
            let columns = record! {
                "option" => values::text(Some::<String>(option), span),
                "value" => values::safe_json(value, span),
                "choices" => values::safe_json(serde_json::Value::Array(choices), span),
            };
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, offer.options.into_iter().map(row)))
    }
}
