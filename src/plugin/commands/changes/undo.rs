//! The commands that rewrite the project's files.

use nu_protocol::{PipelineData, Signature, Type};

use super::rows::{addresses, request, rewritten_rows, rewritten_view, selection_flags};
use crate::app::{Result, changes, error};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;

pub struct Undo;

impl Command for Undo {
    const NAME: &str = "agent undo";
    const DESCRIPTION: &str =
        "Take back the newest work in this project, or the changes, paths, runs or children piped in.";
    const DETAILS: &str = "Your own edits are kept. A change that may not be the agent's is `held`, and one that can't be merged is a `conflict`.
Run it again to go further back. `agent redo` goes forward.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Undo what the last run did to the tests", "agent changes | where path =~ test | agent undo"),
        ("Undo all of it", "agent changes | agent undo"),
    ];

    fn signature(base: Signature) -> Signature {
        selection_flags(base)
            .switch("force", "Take the held changes too. Right after an undo, take only those.", Some('f'))
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(rewritten_view())
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let files = changes::undo(shell, &request(&shell.args, input)?, shell.args.switch("force"))?;
        Ok(rewritten_rows(shell, files, "restored"))
    }
}

pub struct Redo;

impl Command for Redo {
    const NAME: &str = "agent redo";
    const DESCRIPTION: &str = "Take back the last undo in this project, or bring back the changes piped in.";
    const EXAMPLES: &[(&str, &str)] = &[(
        "Bring back the tests that were undone",
        "agent changes --all | where undone and path =~ test | agent redo",
    )];

    fn signature(base: Signature) -> Signature {
        selection_flags(base).input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(rewritten_view())
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(rewritten_rows(shell, changes::redo(shell, &request(&shell.args, input)?)?, "restored"))
    }
}

pub struct Apply;

impl Command for Apply {
    const NAME: &str = "agent apply";
    const DESCRIPTION: &str =
        "Merge the work of the children piped in, which were spawned with --worktree, into your checkout.";
    const DETAILS: &str =
        "A file that conflicts is left alone, with the status `conflict`. A checkout goes once all of it is applied.
`agent undo` takes an apply back.";
    const EXAMPLES: &[(&str, &str)] = &[(
        "Try two ways at once, and take the first that ends well",
        r#"[minimal thorough] | agent spawn helper "Fix the parser. Style:" --worktree | agent wait | where status == done | first | agent apply"#,
    )];

    fn signature(base: Signature) -> Signature {
        base.input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(rewritten_view())
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        if input.is_nothing() {
            let next_step = "Pipe in the row of a child, from `agent wait` or `agent children`.";
            return Err(error("There is no child to apply", "needs a row", shell.head, next_step));
        }
        Ok(rewritten_rows(shell, changes::apply(shell, addresses(input)?)?, "applied"))
    }
}
