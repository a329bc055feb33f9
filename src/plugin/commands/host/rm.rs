use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use crate::app::manage::{self, Removal};
use crate::app::{Result, error};
use crate::plugin::command::Command;
use crate::plugin::selection::is_rows;
use crate::plugin::shell::Shell;

pub struct Rm;

impl Command for Rm {
    fn name(&self) -> &'static str {
        "agent rm"
    }

    fn description(&self) -> &'static str {
        "Remove an agent of the local host and keep its history, or delete one of its sessions."
    }

    fn extra_description(&self) -> &'static str {
        "What is running there is cancelled first."
    }

    fn signature(&self, base: Signature) -> Signature {
        // Nushell 0.116 drops a null flag unless its type allows null, and then the whole agent would be removed.
        let session = SyntaxShape::OneOf(vec![SyntaxShape::String, SyntaxShape::Nothing]);
        base.required("agent", SyntaxShape::String, "The agent.")
            .switch("purge", "Delete its history too.", None)
            .named("session", session, "Delete just this session, and keep the agent.", Some('s'))
            .input_output_type(Type::Any, Type::Nothing)
    }

    fn examples(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("Delete one conversation", "agent rm helper --session default"),
            ("Remove an agent and everything it stored", "agent rm helper --purge"),
        ]
    }

    fn run(&self, shell: &Shell, input: PipelineData) -> Result<PipelineData> {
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
