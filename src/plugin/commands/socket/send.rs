use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use super::typed;
use crate::abi::{Event, Scope};
use crate::app::{Caller, Result, error};
use crate::client::ClientError;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::commands::turn::Turn;
use crate::plugin::commands::turn::explain;
use crate::plugin::commands::turn::prompt_with_input;
use crate::plugin::shell::Shell;
use crate::plugin::values;

pub struct Send;

impl Command for Send {
    fn name(&self) -> &'static str {
        "agent send"
    }

    fn description(&self) -> &'static str {
        "Send a prompt to an agent, and stream its reply."
    }

    fn extra_description(&self) -> &'static str {
        "On a terminal the reply is rendered as it arrives. Piped or assigned, it is the exact answer text.
Piped text is added to the prompt, and other values go as NUON. Ctrl-C ends the run."
    }

    fn signature(&self, base: Signature) -> Signature {
        let base = base.required("agent", SyntaxShape::String, "The agent.").optional(
            "prompt",
            SyntaxShape::String,
            "What to ask. Default: what is piped in.",
        );
        typed::flag(Turn::flags(base))
            .switch("events", "Give a row for each event.", Some('e'))
            .switch("raw", "Give the JSON lines as they come. CORTEX_RAW_EVENTS=1 does so too.", Some('r'))
            .switch("detach", "Give the run's id at once, and leave it running in the local host.", Some('d'))
            .input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Ask an agent", r#"agent send coder "fix tests""#),
            ("Add piped text to the prompt", r#"git diff | agent send coder "review this""#),
            ("Ask about a table, and store nothing", r#"ls | agent send coder "what is this project?" --scope temp"#),
            (
                "Get the answer as data",
                r#"git log -20 --oneline | agent send coder "group by theme" --as 'table<theme: string, commits: int>' | sort-by commits"#,
            ),
            ("See which tools it calls", r#"agent send coder "fix tests" --events | where type == tool_call"#),
        ]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Display)
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        shell.args.at_most_one(&["as", "events", "raw", "detach"])?;
        let shape = typed::shape(shell)?;
        let tree = shell.tree()?;
        let agent = shell.agent(&tree)?;
        let turn = Turn::from_flags(shell, tree, agent)?;
        let prompt = prompt_with_input(shell, input)?;
        if let Some(shape) = shape {
            return Ok(PipelineData::value(typed::ask(shell, turn, &shape, &prompt)?, None));
        }
        if shell.args.switch("detach") {
            return Ok(PipelineData::value(detach(shell, turn, &prompt)?, None));
        }
        let is_raw = shell.args.switch("raw")
            || shell.env_string("CORTEX_RAW_EVENTS")?.is_some_and(|value| value == "1" || value == "true");
        let mut reply = turn.send(shell, &prompt)?;
        if shell.args.switch("events") {
            Ok(reply.into_events())
        } else if is_raw {
            Ok(reply.into_lines())
        } else if shell.is_displayed() {
            reply.show(None).map(|()| PipelineData::empty())
        } else {
            Ok(reply.into_text())
        }
    }
}

fn detach(shell: &Shell, mut turn: Turn, prompt: &str) -> Result<Value> {
    let span = shell.args.span_of("detach");
    if !turn.agent.is_hosted() {
        let next_step = "Use `job spawn { agent send ... }`, which keeps the connection open.";
        return Err(error("CortexFS ends a run when its client disconnects", "needs the local host", span, next_step));
    }
    if turn.scope == Scope::Temp {
        return Err(error(
            "A detached temp run would keep its answer nowhere",
            "here",
            span,
            "Leave out --scope temp.",
        ));
    }
    turn.options.detach = true;
    let mut reply = turn.send(shell, prompt)?;
    while let Some(frame) = reply.next_frame()? {
        if let Event::Start { run } = frame.event {
            reply.leave_running();
            return Ok(values::text(run, shell.head));
        }
    }
    Err(explain(ClientError::Unfinished, &turn.agent, turn.span))
}
