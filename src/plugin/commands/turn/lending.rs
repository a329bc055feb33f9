//! The flags that lend tables and commands, and Nushell's values as a table's cells.

use std::sync::Arc;

use nu_protocol::{PipelineData, Record, Signature, SyntaxShape, Value};
use rusqlite::types::Value as Sql;

use super::input::to_nuon;
use crate::app::turn::lending::TableRows;
use crate::app::turn::{Draft, Turn};
use crate::app::{Caller, Given, Result, error};
use crate::failure::Redactor;
use crate::lend::tables::Cell;
use crate::plugin::compat::lent_commands::{self, LiveShell};
use crate::plugin::shell::Shell;
use crate::plugin::values;

/// The name of a piped table.
const INPUT: &str = "input";

pub fn tables_flag(signature: Signature) -> Signature {
    signature.named(
        "tables",
        SyntaxShape::Record(Default::default()),
        "Tables for the agent to query with SQL, each under its name.",
        None,
    )
}

pub fn lending_flags(signature: Signature) -> Signature {
    let names = SyntaxShape::List(Box::new(SyntaxShape::String));
    tables_flag(signature).named(
        "lend",
        names,
        "Commands for the agent to call in this shell. Each call is an approval.",
        None,
    )
}

/// Lends what the flags name, and tells of the tables in the draft.
pub fn lend(shell: &Shell, turn: &mut Turn, draft: &mut Draft) -> Result<()> {
    if let Some(names) = shell.args.given::<Vec<String>>("lend")?.filter(|names| !names.item.is_empty()) {
        turn.runtime.require_extension("a lent command", names.place)?;
        turn.lend_commands(lent_commands::describe(shell, &names)?, Arc::new(LiveShell(shell.clone())))?;
    }
    for table in named_tables(shell, |name, rows| turn.lend_table(shell, name, rows))? {
        draft.add_text(table);
        draft.has_tables = true;
    }
    Ok(())
}

/// Has `lend` take each table of `--tables`, and gives what it said of them.
pub fn named_tables(
    shell: &Shell,
    mut lend: impl FnMut(&Given<String>, TableRows) -> Result<String>,
) -> Result<Vec<String>> {
    let Some(Given { item: tables, place }) = shell.args.given::<Record>("tables")? else { return Ok(Vec::new()) };
    if let Some((name, other)) =
        tables.iter().find(|(_, table)| !matches!(table, Value::List { .. } | Value::Record { .. }))
    {
        return Err(error(
            format!("`{name}` is a {}, and no table", other.get_type()),
            "nothing was sent",
            place,
            "Give tables: --tables {sales: $sales}.",
        ));
    }
    let lend_one = |(item, table): (String, Value)| {
        with_cells(shell, PipelineData::value(table, None).into_iter(), |rows| lend(&Given { item, place }, rows))
    };
    tables.into_iter().map(lend_one).collect()
}

/// Lends a piped table that is too large to paste. Anything else is given back.
pub fn lend_if_large(shell: &Shell, turn: &mut Turn, input: PipelineData) -> Result<(PipelineData, Option<String>)> {
    let is_list = matches!(input, PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _));
    let Some(most) = is_list.then(|| turn.most_pasted_bytes()).flatten() else { return Ok((input, None)) };
    let (mut rows, mut first, mut size) = (input.into_iter(), Vec::new(), 0);
    while size <= most
        && let Some(row) = rows.next()
    {
        size += least_bytes(&row);
        first.push(row);
    }
    let is_table = first.first().is_some_and(|row| row.as_record().is_ok_and(|row| !row.is_empty()));
    if !is_table || size <= most && to_nuon(shell, Value::list(first.clone(), shell.head))?.len() <= most {
        let rest =
            nu_protocol::ListStream::new(first.into_iter().chain(rows), shell.head, nu_protocol::Signals::empty());
        return Ok((PipelineData::list_stream(rest, None), None));
    }
    if shell
        .args
        .get::<Record>("tables")?
        .is_some_and(|tables| tables.columns().any(|name| name.eq_ignore_ascii_case(INPUT)))
    {
        return Err(error(
            "The piped table is lent as `input`",
            "that name is taken",
            shell.args.span_of("tables"),
            "Give this one another name.",
        ));
    }
    let table = with_cells(shell, first.into_iter().chain(rows), |rows| {
        turn.lend_table(shell, &Given::unplaced(INPUT.to_owned()), rows)
    })?;
    Ok((PipelineData::empty(), Some(table)))
}

/// No text of a value is shorter.
fn least_bytes(value: &Value) -> usize {
    match value {
        Value::String { val, .. } => val.len() + 1,
        Value::Binary { val, .. } => val.len(),
        Value::Record { val, .. } => val.values().map(least_bytes).sum::<usize>() + 1,
        Value::List { vals, .. } => vals.iter().map(least_bytes).sum::<usize>() + 1,
        _ => 2,
    }
}

fn with_cells(
    shell: &Shell,
    rows: impl Iterator<Item = Value>,
    lend: impl FnOnce(TableRows) -> Result<String>,
) -> Result<String> {
    let redacts = shell.args.is_declared("redact") && shell.args.switch("redact");
    let environment = redacts.then(|| shell.exported_env().map(Vec::from_iter)).transpose()?;
    let redactor = environment.as_ref().map(|environment| Redactor::new("", environment));
    lend(Box::new(rows.map(|row| cells(redactor.iter().fold(row, |row, redactor| values::redacted(row, redactor))))))
}

pub fn cells(row: Value) -> Result<Vec<Cell>> {
    let cell = |(name, value): (String, Value)| {
        let (kind, value) = match value {
            Value::Nothing { .. } => ("null", Sql::Null),
            Value::Bool { val, .. } => ("bool", val.into()),
            Value::Int { val, .. } => ("int", val.into()),
            Value::Float { val, .. } => ("float", val.into()),
            Value::String { val, .. } => ("string", val.into()),
            Value::Date { val, .. } => ("datetime", val.to_rfc3339().into()),
            Value::Duration { val, .. } => ("duration in ns", val.into()),
            Value::Filesize { val, .. } => ("filesize in bytes", val.get().into()),
            Value::Binary { val, .. } => ("binary", val.to_vec().into()),
            Value::List { .. } => ("list", values::in_base_units(&value)?.to_string().into()),
            Value::Record { .. } => ("record", values::in_base_units(&value)?.to_string().into()),
            other => ("string", crate::abi::extension::spelled(&values::readable(&other)?).into()),
        };
        Ok((name, kind, value))
    };
    match row {
        Value::Record { val, .. } => val.into_owned().into_iter().map(cell).collect(),
        item => Ok(vec![cell(("item".to_owned(), item))?]),
    }
}
