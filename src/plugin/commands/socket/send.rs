use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use crate::app::turn::{Turn, ask_typed};
use crate::app::{Caller, Result};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::commands::turn::input::prompt_with_input;
use crate::plugin::commands::turn::{flags, output};
use crate::plugin::display;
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
        flags::type_flag(flags::turn_flags(base))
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

    fn streams_text(&self, args: &Arguments) -> bool {
        !(args.is_given("as") || args.is_given("events") || args.is_given("raw") || args.is_given("detach"))
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        args.at_most_one(&["as", "events", "raw", "detach"])?;
        let shape = flags::shape(shell)?;
        let turn = Turn::with_agent(shell, args.agent()?.as_ref(), flags::turn_request(shell)?)?;
        let prompt = prompt_with_input(shell, input)?;
        if let Some(shape) = shape {
            let value = ask_typed(shell, turn, &shape, &prompt)?;
            return Ok(PipelineData::value(values::typed(value, shell.head), None));
        }
        if args.switch("detach") {
            let run = turn.detach(shell, &prompt, args.span_of("detach").into())?;
            return Ok(PipelineData::value(values::text(run, shell.head), None));
        }
        let is_raw =
            args.switch("raw") || matches!(shell.env_string("CORTEX_RAW_EVENTS")?.as_deref(), Some("1" | "true"));
        let mut reply = turn.send(shell, &prompt)?;
        if args.switch("events") {
            Ok(output::event_rows(shell, reply))
        } else if is_raw {
            Ok(output::lines(shell, reply))
        } else if shell.is_displayed() {
            reply.show(None).map(|()| display::shown(shell, reply.text()))
        } else {
            Ok(output::text(shell, reply))
        }
    }
}
