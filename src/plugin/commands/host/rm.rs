use nu_protocol::{PipelineData, Signature, SyntaxShape, Type};

use super::{Link, host_error, local_root};
use crate::abi::Shelf;
use crate::app::{Result, error};
use crate::host::store::{Definition, files};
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
        if is_rows(&input) && shell.arg::<String>("session")?.is_none() {
            let next_step = "To delete sessions: `| each {|row| agent rm $row.agent --session $row.session }`.";
            return Err(error("`agent rm` does not read rows", "nothing was removed", shell.head, next_step));
        }
        let (root, tree, link) = (local_root(shell)?, shell.tree()?, Link::new(shell)?);
        let explain = |fault| host_error(fault, shell.head);
        if shell.name_arg("session", "session")?.is_some() {
            let session = shell.stored_session(&tree, &Shelf::Own)?;
            link.stop(Some(session.agent.clone()), Some(session.name.clone()))?;
            files::remove(&session.folder).map_err(explain)?;
            root.index(&session.agent).forget(&session.name).map_err(explain)?;
            return Ok(PipelineData::empty());
        }
        let purge = shell.args.switch("purge");
        let agent = if purge { shell.agent_with_history(&tree, &Shelf::Own)? } else { shell.agent(&tree)?.name };
        Definition::remove(&root, &agent).map_err(explain)?;
        link.stop(Some(agent.clone()), None)?;
        if purge {
            files::remove(&root.history(&agent)).map_err(explain)?;
        }
        Ok(PipelineData::empty())
    }
}
