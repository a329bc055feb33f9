use nu_protocol::{PipelineData, Signature, SyntaxShape, Type, Value};

use super::analysis::{self, ADD_AN_AGENT, Choice};
use super::{present, state};
use crate::app::{Caller, Result, error};
use crate::failure::{Record, prompt};
use crate::plugin::command::{Command, Wrapper};
use crate::plugin::commands::failure;
use crate::plugin::commands::turn::timeout_flag;
use crate::plugin::shell::Shell;
use crate::ui::card;

pub struct Analyze;

impl Command for Analyze {
    fn name(&self) -> &'static str {
        "agent analyze"
    }

    fn description(&self) -> &'static str {
        "Ask an agent why a command failed: the last one, one from the log, or a record piped in."
    }

    fn extra_description(&self) -> &'static str {
        "It sends the command, its exit code, its directory and at most 8 KB of its output, with secrets hidden.
The agent's requests to use a tool are denied, and nothing is run again."
    }

    fn signature(&self, base: Signature) -> Signature {
        let agent = "Who to ask. Default: the `analysis_agent` or `default_agent` setting, or the only one.";
        let base = (base.optional("id", SyntaxShape::Int, "A row of `agent failures`. Default: the last failure."))
            .named("agent", SyntaxShape::String, agent, Some('a'))
            .named("session", SyntaxShape::String, "Keep the analysis in this session, for follow-ups.", Some('s'))
            .switch("dry-run", "Give the exact prompt, and send nothing.", None);
        timeout_flag(base).input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Explain the last failure", "agent analyze"),
            ("See what would be sent", "agent analyze --dry-run"),
            ("Keep it for follow-up questions", "agent analyze --agent coder --session debugging"),
            ("Explain a command that a script ran", "^ls /nowhere | complete | agent analyze --agent coder"),
        ]
    }

    fn wrapper(&self) -> Option<Wrapper> {
        Some(Wrapper::Display)
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let mut failure = subject(shell, input)?;
        let string = |text: String| Ok(PipelineData::value(Value::string(text, shell.head), None));
        if shell.args.switch("dry-run") {
            return string(prompt(&failure));
        }
        let choice = analysis::turn(shell, &failure, || shell.keyboard())?;
        match (choice, shell.is_displayed()) {
            (Choice::Turn(turn), true) => analysis::show(shell, &turn, &mut failure, None)?,
            (Choice::Turn(turn), false) => return string(analysis::collect(shell, &turn, &mut failure)?),
            (Choice::NoAgent, true) => {
                present::card_for(shell, &failure).show("");
                card::hint(ADD_AN_AGENT, shell.colour());
            }
            (Choice::NoAgent, false) => {
                let fix = failure.fix.map(|fix| format!("Fix: {fix}\n")).unwrap_or_default();
                let diagnosis = format!("{}: {}\n{fix}{ADD_AN_AGENT}", failure.class.as_str(), failure.reason);
                return string(crate::text::scrub(diagnosis).into_owned());
            }
            (Choice::Declined, _) => {}
        }
        Ok(PipelineData::empty())
    }
}

fn subject(shell: &Shell, input: PipelineData) -> Result<Record> {
    // Inside `each`, a command is given the current item unasked.
    if shell.arg::<i64>("id")?.is_some() {
        return state::chosen_failure(shell);
    }
    match input.into_value(shell.head)? {
        Value::Nothing { .. } => state::chosen_failure(shell),
        Value::List { vals, .. } => match &vals[..] {
            [row] => failure::record_from_value(shell, row),
            rows => {
                let what = format!("{} rows were piped in", rows.len());
                Err(error(
                    what,
                    "takes one failure",
                    shell.head,
                    "Pick one with `last`, or use `each { agent analyze }`.",
                ))
            }
        },
        row => failure::record_from_value(shell, &row),
    }
}
