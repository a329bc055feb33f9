//! Child rows on their way into and out of a command.

use nu_protocol::{PipelineData, Value};

use crate::app::runtime::Runtime;
use crate::app::select::NameKind;
use crate::app::tasks::{self, ChildAddress, Family};
use crate::app::{Place, Result, error};
use crate::history::Session;
use crate::plugin::commands::tables::child_columns::{columns, inputs};
use crate::plugin::rows;
use crate::plugin::selection::name_in;
use crate::plugin::shell::Shell;

pub fn addresses(rows: PipelineData) -> Result<Vec<ChildAddress>> {
    rows.into_iter().map(|row| child_address(&row.unwrap_error()?)).collect()
}

pub fn child_address(row: &Value) -> Result<ChildAddress> {
    let name = |column: &str, kind: NameKind| {
        name_in(row, column, kind)?.ok_or_else(|| {
            let next_step = "Pipe in rows from `agent spawn` or `agent children`, with their `name`, \
                             `parent_agent` and `parent_session`.";
            error("A row that was piped in is no child", format!("no `{column}`"), Place::Command, next_step)
        })
    };
    Ok(ChildAddress {
        name: name("name", NameKind::Child)?,
        parent_agent: name("parent_agent", NameKind::Agent)?,
        parent_session: name("parent_session", NameKind::Session)?,
    })
}

pub fn family_rows(shell: &Shell, Family { runtime, children }: Family) -> PipelineData {
    let span = shell.head;
    let inputs = inputs(shell, &Vec::from_iter(children.iter().map(|(_, child)| child)));
    let row = move |((parent, child), input): ((Session, _), _)| {
        Ok(Value::record(
            columns(&child, (&parent.agent, &parent.name), (runtime == Runtime::Local).then_some(input), span),
            span,
        ))
    };
    rows::stream(shell, children.into_iter().zip(inputs).map(row))
}

/// `agent cancel` with child rows piped in. It gives the rows as they are afterwards.
pub fn cancel_children(shell: &Shell, rows: PipelineData) -> Result<PipelineData> {
    Ok(family_rows(shell, tasks::cancel(shell, addresses(rows)?)?))
}
