//! The arguments and rows that name changes, and the rows of an undo or an apply.

use nu_protocol::{PipelineData, Signature, SyntaxShape, Value, record};

use crate::app::changes::{ChangeAddress, ChangesRequest, RewrittenFile};
use crate::app::select::NameKind;
use crate::app::{Place, Result, error};
use crate::changes::FileResult;
use crate::plugin::arguments::Arguments;
use crate::plugin::commands::host::child_address;
use crate::plugin::display::View;
use crate::plugin::selection::{is_child_row, run_address};
use crate::plugin::shell::Shell;
use crate::plugin::{rows, values};

pub fn selection_flags(base: Signature) -> Signature {
    // Nushell 0.116 drops a null flag unless its type allows null, and then the last run would be taken.
    let run = SyntaxShape::OneOf(vec![SyntaxShape::String, SyntaxShape::Nothing]);
    base.optional("agent", SyntaxShape::String, "The agent. Default: whichever changed something last.").named(
        "run",
        run,
        "The run. Default: this project's newest work, or for redo, what was last undone.",
        Some('r'),
    )
}

pub fn all_runs_flag(base: Signature) -> Signature {
    base.switch("all", "Take every run that is on record, oldest first.", Some('a'))
}

/// For a command that only reads. Inside `each`, it is given the current item unasked, and passes over one of another kind.
pub fn reading_request(args: &Arguments, input: PipelineData) -> Result<ChangesRequest> {
    let is_unasked = match &input {
        PipelineData::Value(Value::List { .. } | Value::String { .. } | Value::Nothing { .. }, _) => false,
        PipelineData::Value(value, _) => !value.is_error() && address(value.clone()).is_err(),
        _ => false,
    };
    request(args, if is_unasked { PipelineData::empty() } else { input })
}

pub fn request(args: &Arguments, input: PipelineData) -> Result<ChangesRequest> {
    args.refuse_null("run")?;
    let (agent, all) = (args.agent()?, args.is_declared("all") && args.switch("all"));
    if all {
        args.at_most_one(&["all", "run"])?;
    }
    let piped = match input {
        PipelineData::Empty => None,
        // As in `[coder] | each {|name| agent undo $name }`.
        PipelineData::Value(Value::String { val, .. }, _) if agent.as_ref().is_some_and(|agent| *agent.item == val) => {
            None
        }
        input => Some(addresses(input)?),
    };
    Ok(ChangesRequest { session: None, agent, all, run: args.name("run", NameKind::Run)?, piped })
}

/// Text has an item on each line. Null is what `first` gives where a filter has left no row.
pub fn addresses(input: PipelineData) -> Result<Vec<ChangeAddress>> {
    let lines = |text: &str| {
        text.lines().filter(|line| !line.trim().is_empty()).map(|line| ChangeAddress::Text(line.to_owned())).collect()
    };
    match input {
        PipelineData::ByteStream(text, _) => Ok(lines(&text.into_string()?)),
        PipelineData::Value(Value::String { val, .. }, _) => Ok(lines(&val)),
        items => items.into_iter().filter(|item| !item.is_nothing() && item.as_str() != Ok("")).map(address).collect(),
    }
}

fn address(item: Value) -> Result<ChangeAddress> {
    let item = item.unwrap_error()?;
    let text = |column| item.get_data_by_key(column).map(|cell| Result::Ok(cell.into_string()?)).transpose();
    match &item {
        Value::String { val, .. } => Ok(ChangeAddress::Text(val.clone())),
        Value::Record { .. } if is_child_row(&item) => child_address(&item).map(ChangeAddress::Child),
        Value::Record { val, .. } if val.contains("run") => {
            Ok(ChangeAddress::Run { run: run_address(&item)?, path: text("path")?, by: text("by")? })
        }
        Value::Record { val, .. } if val.contains("path") => Ok(ChangeAddress::Path(text("path")?.unwrap_or_default())),
        other => {
            let next_step = "Pipe in paths, run ids, or the rows of changes, runs or children.";
            Err(error(
                format!("A piped {} names no change", other.get_type()),
                "nothing was done",
                Place::Command,
                next_step,
            ))
        }
    }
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
            FileResult::SetAside(place) => {
                (written, Some(format!("what it replaced is too large to store, and is at {}", place.display())))
            }
            FileResult::Held(reason) => ("held", Some(reason.to_owned())),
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
