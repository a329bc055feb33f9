//! The commands that remove, stop and look into an agent.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value, record};

use crate::abi::extension::AgentOption;
use crate::app::manage::Removal;
use crate::app::turn::working_directory;
use crate::app::{Result, error, manage, select};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::selection::{SelectionFlags, is_rows};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub struct Rm;

impl Command for Rm {
    const NAME: &str = "agent rm";
    const DESCRIPTION: &str = "Remove an agent of the local host and keep its history, or delete one of its sessions.";
    const DETAILS: &str = "What is running there is cancelled first.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Delete one conversation", "agent rm helper --session default"),
        ("Remove an agent and everything it stored", "agent rm helper --purge"),
    ];

    fn signature(base: Signature) -> Signature {
        // Nushell 0.116 drops a null flag unless its type allows null, and then the whole agent would be removed.
        let session = SyntaxShape::OneOf(vec![SyntaxShape::String, SyntaxShape::Nothing]);
        base.required("agent", SyntaxShape::String, "The agent.")
            .switch("purge", "Delete its history too.", None)
            .named("session", session, "Delete just this session, and keep the agent.", Some('s'))
            .input_output_type(Type::Any, Type::Nothing)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        shell.args.at_most_one(&["purge", "session"])?;
        shell.args.refuse_null("session")?;
        let removal = match shell.args.session()? {
            Some(session) => Removal::Session(session),
            None if is_rows(&input) => {
                let next_step = "To delete sessions: `| each {|row| agent rm $row.agent --session $row.session }`.";
                return Err(error("`agent rm` does not read rows", "nothing was removed", shell.head, next_step));
            }
            None if shell.args.switch("purge") => Removal::AgentAndHistory,
            None => Removal::Agent,
        };
        manage::remove(shell, shell.args.agent()?, removal)?;
        Ok(PipelineData::empty())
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
