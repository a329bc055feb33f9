use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use super::failures::{described_command, refuse_text};
use crate::app::failure::advisor::AdviceRequest;
use crate::app::failure::state::chosen_failure;
use crate::app::{Result, error};
use crate::failure::{Record, prompt};
use crate::plugin::arguments::Arguments;
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::commands::turn::flags::timeout_flag;
use crate::plugin::shell::Shell;
use crate::terminal::analysis::analyze;

const MOST_COUNTED: usize = 100;

pub struct Analyze;

impl Command for Analyze {
    const NAME: &str = "agent analyze";
    const DESCRIPTION: &str =
        "Ask an agent why a command failed: the last one, one from the log, or a record piped in.";
    const DETAILS: &str =
        "It sends the command, its exit code, its directory and at most 8 KB of its output, with secrets hidden.
The agent's requests to use a tool are denied, and nothing is run again.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Explain the last failure", "agent analyze"),
        ("See what would be sent", "agent analyze --dry-run"),
        ("Keep it for follow-up questions", "agent analyze --agent coder --session debugging"),
        ("Explain a command that a script ran", "^ls /nowhere | complete | agent analyze --agent coder"),
    ];
    const WRAPPER: Option<Wrapper> = Some(Wrapper::Display);

    fn signature(base: Signature) -> Signature {
        let agent = "Who to ask. Default: the `analysis_agent` or `default_agent` setting, or the only one.";
        let base = (base.optional("id", SyntaxShape::Int, "A row of `agent failures`. Default: the last failure."))
            .named("agent", SyntaxShape::String, agent, Some('a'))
            .named("session", SyntaxShape::String, "Keep the analysis in this session, for follow-ups.", Some('s'))
            .switch("dry-run", "Give the exact prompt, and send nothing.", None);
        timeout_flag(base).input_output_type(Type::Any, Type::Any)
    }

    fn shows_itself(args: &Arguments) -> bool {
        !args.switch("dry-run")
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let failure = subject(shell, input)?;
        let text = if shell.args.switch("dry-run") {
            Some(prompt(&failure))
        } else {
            let request = AdviceRequest {
                agent: shell.args.agent()?,
                session: shell.args.session()?.map(|session| session.item),
                timeout: shell.args.duration("timeout")?,
            };
            analyze(shell, &request, failure)?
        };
        Ok(text.map_or(PipelineData::empty(), |text| PipelineData::value(Value::string(text, shell.head), None)))
    }
}

fn subject(shell: &Shell, input: PipelineData) -> Result<Record> {
    // Inside `each`, a command is given the current item unasked.
    if let Some(id) = shell.args.given("id")? {
        return chosen_failure(shell, Some(&id));
    }
    refuse_text(&input)?;
    let rows: Vec<Value> = match input {
        PipelineData::Empty | PipelineData::Value(Value::Nothing { .. }, _) => return chosen_failure(shell, None),
        // A stream may never end.
        rows => rows.into_iter().take(MOST_COUNTED + 1).collect(),
    };
    let count = match &rows[..] {
        [row] => return described_command(row)?.to_record(shell),
        _ if rows.len() > MOST_COUNTED => format!("Over {MOST_COUNTED}"),
        _ => rows.len().to_string(),
    };
    let next_step = "Pick one with `last`, or use `each { agent analyze }`.";
    Err(error(format!("{count} rows were piped in"), "takes one failure", shell.head, next_step))
}
