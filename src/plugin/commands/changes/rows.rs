//! The arguments and rows that name changes, and the rows of an undo or an apply.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Value, record};

use crate::app::Result;
use crate::app::changes::{ChangeAddress, ChangesRequest, RewrittenFile};
use crate::app::select::{NameKind, RunAddress};
use crate::changes::FileResult;
use crate::plugin::arguments::Arguments;
use crate::plugin::commands::host::child_address;
use crate::plugin::display::View;
use crate::plugin::selection::{is_child_row, is_rows, run_address};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub fn selection_flags(base: Signature) -> Signature {
    // Nushell 0.116 drops a null flag unless its type allows null, and then the last run would be taken.
    let run = SyntaxShape::OneOf(vec![SyntaxShape::String, SyntaxShape::Nothing]);
    base.optional("agent", SyntaxShape::String, "The agent. Default: whichever changed something last.").named(
        "run",
        run,
        "The run. Default: the last one that changed something.",
        Some('r'),
    )
}

pub fn all_runs_flag(base: Signature) -> Signature {
    base.switch("all", "Take every run that is on record, oldest first.", Some('a'))
}

pub fn request(args: &Arguments, input: PipelineData) -> Result<ChangesRequest> {
    args.refuse_null("run")?;
    let (agent, all) = (args.agent()?, args.is_declared("all") && args.switch("all"));
    if all {
        args.at_most_one(&["all", "run"])?;
    }
    let names_a_run = |input: &PipelineData| match input {
        PipelineData::Value(Value::Record { val, .. }, _) => val.contains("run") || val.contains("path"),
        PipelineData::Value(Value::String { val, .. }, _) => val.starts_with("run-"),
        _ => false,
    };
    let named = match args.name("run", NameKind::Run)? {
        Some(run) => Some(vec![ChangeAddress::Run(RunAddress { agent: agent.clone(), run }, None)]),
        None if !all && (is_rows(&input) || names_a_run(&input)) => Some(addresses(input)?),
        None => None,
    };
    Ok(ChangesRequest { agent, all, named })
}

pub fn addresses(rows: PipelineData) -> Result<Vec<ChangeAddress>> {
    let address = |row: Value| {
        let row = row.unwrap_error()?;
        if is_child_row(&row) {
            return child_address(&row).map(ChangeAddress::Child);
        }
        Ok(ChangeAddress::Run(run_address(&row)?, row.get_data_by_key("path").map(Value::into_string).transpose()?))
    };
    rows.into_iter().map(address).collect()
}

pub fn rewritten_view() -> View {
    View::table(&["path", "status", "reason"], &["run", "agent", "session"])
}

/// `written` is the status of a file that now has the wanted bytes.
pub fn rewritten_rows(shell: &Shell, files: Vec<RewrittenFile>, written: &'static str) -> PipelineData {
    let span = shell.head;
    let row = move |file: RewrittenFile| {
        let (status, reason) = match file.outcome.result {
            FileResult::Written => (written, None),
            FileResult::Removed => ("removed", None),
            FileResult::Merged => ("merged", None),
            FileResult::Unchanged => ("unchanged", None),
            FileResult::Conflict(reason) => ("conflict", Some(reason)),
        };
        let columns = record! {
            "agent" => Value::string(file.agent.as_str(), span),
            "session" => Value::string(file.session.as_str(), span),
            "run" => Value::string(file.run.as_str(), span),
            "path" => values::text(Some(file.outcome.path.text()), span),
            "status" => Value::string(status, span),
            "reason" => values::text(reason, span),
        };
        Ok(Value::record(columns, span))
    };
    rows::stream(shell, files.into_iter().map(row))
}
