use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use crate::app::Result;
use crate::app::select::NameKind;
use crate::app::turn::{SessionChoice, Turn, TurnRequest};
use crate::plugin::command::Command;
use crate::plugin::commands::turn::flags::timeout_flag;
use crate::plugin::commands::turn::output;
use crate::plugin::selection::SelectionFlags;
use crate::plugin::shell::Shell;

pub struct Resume;

impl Command for Resume {
    fn name(&self) -> &'static str {
        "agent resume"
    }

    fn description(&self) -> &'static str {
        "Replay a session's events from the agent's socket."
    }

    fn extra_description(&self) -> &'static str {
        "The local host then follows a run that is still going. Ctrl-C stops the following, not the run."
    }

    fn signature(&self, base: Signature) -> Signature {
        timeout_flag(base.agent_arg().session_flag())
            .named("after", SyntaxShape::String, "Begin after the start of this run.", None)
            .switch("raw", "Give the JSON lines as they come.", Some('r'))
            .input_output_type(Type::Any, Type::Any)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Replay the current session", "agent resume coder"),
            ("Replay only the last run", "agent resume coder --after (agent runs coder | last).run"),
        ]
    }

    fn run(&self, shell: &Shell, _: PipelineData) -> Result<PipelineData> {
        let args = &shell.args;
        let session = args.session()?.map_or(SessionChoice::Current, |name| SessionChoice::Named(name.item));
        let request = TurnRequest { session, timeout: args.duration("timeout")?, ..TurnRequest::default() };
        let after = args.name("after", NameKind::Run)?.map(|run| run.item);
        let reply = Turn::with_agent(shell, args.agent()?.as_ref(), request)?.resume(shell, after)?;
        Ok(if args.switch("raw") { output::lines(shell, reply) } else { output::event_rows(shell, reply) })
    }
}
