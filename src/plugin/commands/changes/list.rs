//! The commands that show what has changed.

use nu_protocol::{PipelineData, Signature, Type, Value, record};

use super::rows::{all_runs_flag, reading_request, selection_flags};
use crate::app::changes::ChangeRow;
use crate::app::{Result, changes};
use crate::plugin::command::Command;
use crate::plugin::display::View;
use crate::plugin::shell::Shell;
use crate::plugin::{display, rows, values};

pub struct Changes;

impl Command for Changes {
    const NAME: &str = "agent changes";
    const DESCRIPTION: &str = "List the files that the newest work changed, or that the runs or children piped in did.";
    const DETAILS: &str = "`status` is added, modified or deleted, and `by` is edit, command or unknown. `path` is from the project's root.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("See what the last run changed", "agent changes"),
        ("Find the files that change most", "agent changes --all | get path | uniq --count"),
    ];

    fn signature(base: Signature) -> Signature {
        all_runs_flag(selection_flags(base))
            .switch("long", "Add the `diff` column.", Some('l'))
            .input_output_type(Type::Any, Type::table())
    }

    fn view() -> Option<View> {
        Some(View::table(&["path", "status", "added", "removed", "by", "undone"], &["agent", "run", "session", "diff"]))
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        let (found, span) =
            (changes::rows(shell, &reading_request(&shell.args, input)?, shell.args.switch("long"))?, shell.head);
        let row = move |ChangeRow { agent, session, run, file, is_undone, diff }| {
            let count = |lines: Option<u64>| values::int(lines.map(u64::cast_signed), span);
            let mut columns = record! {
                "agent" => Value::string(agent.as_str(), span),
                "session" => Value::string(session.as_str(), span),
                "run" => Value::string(run.as_str(), span),
                "path" => values::text(Some(file.path), span),
                "status" => Value::string(file.status, span),
                "added" => count(file.added),
                "removed" => count(file.removed),
                "by" => values::text(file.by, span),
                "undone" => Value::bool(is_undone, span),
            };
            columns.extend(
                diff.map(|diff: Vec<u8>| ("diff".to_owned(), Value::string(String::from_utf8_lossy(&diff), span))),
            );
            Ok(Value::record(columns, span))
        };
        Ok(rows::stream(shell, found.into_iter().map(row)))
    }
}

pub struct Diff;

impl Command for Diff {
    const NAME: &str = "agent diff";
    const DESCRIPTION: &str =
        "Give the changes of the newest work that is not undone, or of the rows piped in, as a unified diff.";
    const DETAILS: &str =
        "It takes the rows of runs, children and changes. `git apply` accepts it in the project's root.";
    const EXAMPLES: &[(&str, &str)] = &[
        ("Review the last run", "agent diff"),
        ("Keep a part of it as a patch", "agent changes | where path =~ src | agent diff | save --force src.patch"),
    ];

    fn signature(base: Signature) -> Signature {
        all_runs_flag(selection_flags(base)).input_output_type(Type::Any, Type::Any)
    }

    fn run(shell: &Shell, input: PipelineData) -> Result<PipelineData> {
        Ok(display::diff(shell, changes::diff(shell, &reading_request(&shell.args, input)?)?))
    }
}
