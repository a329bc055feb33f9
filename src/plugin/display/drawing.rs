use std::time::Instant;

use nu_plugin::EvaluatedCall;
use nu_protocol::{ByteStreamType, Config, IntoSpanned, PipelineData, Record, TableIndexMode, Value};

use super::total::Total;
use super::view::{Table, View, digest};
use super::{cells, layout};
use crate::app::{Caller, Result};
use crate::plugin::compat::wire;
use crate::plugin::shell::Shell;
use crate::terminal::{self, Live, Style, Tty};
use crate::text::{one_line, scrub};

/// What to print for a tagged result. `Err` gives back one that later commands have made into something else.
pub fn draw(shell: &Shell, mut data: PipelineData) -> std::result::Result<PipelineData, Box<PipelineData>> {
    let Some(view) = View::take_from(&mut data) else { return Err(data.into()) };
    match (view, data) {
        (View::Table(table), rows) if is_list(&rows) => Ok(pages(shell, table, rows)),
        (View::Lines(columns), rows) if is_list(&rows) => Ok(lines(shell, columns, rows)),
        (View::FilledFields, PipelineData::Value(Value::Record { val, .. }, _)) => {
            let filled = val.into_owned().into_iter().filter(|(_, field)| !field.is_empty()).collect();
            Err(PipelineData::value(Value::record(filled, shell.head), None).into())
        }
        (View::Markdown { digest: tagged }, PipelineData::Value(Value::String { val, .. }, _))
            if digest(val.as_bytes()) == tagged =>
        {
            Live::new(shell.colour()).text(&val);
            Ok(PipelineData::empty())
        }
        (View::Diff { digest: tagged }, PipelineData::Value(patch, _))
            if patch.coerce_binary().is_ok_and(|bytes| digest(bytes) == tagged) =>
        {
            terminal::emit(&terminal::coloured_diff(
                &String::from_utf8_lossy(patch.coerce_binary().unwrap_or_default()),
                shell.colour(),
            ));
            Ok(PipelineData::empty())
        }
        (View::Shown { digest: tagged }, PipelineData::Value(Value::String { val, .. }, _))
            if digest(val.as_bytes()) == tagged =>
        {
            Ok(PipelineData::empty())
        }
        (_, other) => Err(other.into()),
    }
}

/// Displays a tagged result now, for a command that has more to do.
pub fn print(shell: &Shell, data: PipelineData) -> Result<()> {
    let drawn = match draw(shell, data) {
        Ok(drawn) => drawn,
        Err(other) => shell.call("table", table_call(shell), *other)?,
    };
    if let Value::String { val, .. } = drawn.into_value(shell.head)? {
        terminal::emit(&format!("{}\n", val.trim_end()));
    }
    Ok(())
}

fn table_call(shell: &Shell) -> EvaluatedCall {
    let span = shell.head;
    EvaluatedCall::new(span).with_named("width".into_spanned(span), Value::int(terminal::columns() as i64, span))
}

fn is_list(data: &PipelineData) -> bool {
    matches!(data, PipelineData::ListStream(..) | PipelineData::Value(Value::List { .. }, _))
}

/// Work is done as the result is read, as Nushell sets no exit code for an error in a hook that is a string.
fn printed(shell: &Shell, fill: impl FnMut(&mut Vec<u8>) -> Result<bool> + Send + 'static) -> PipelineData {
    PipelineData::byte_stream(wire::byte_stream(shell.head, ByteStreamType::String, fill), None)
}

/// Tables of as many rows as Nushell's own `table` would gather.
fn pages(shell: &Shell, table: Table, mut rows: PipelineData) -> PipelineData {
    let mut total = Total::of(&table.total, &mut rows);
    let (drawer, mut rows, mut drawn) = (shell.clone(), rows.into_iter(), 0);

    printed(shell, move |chunk| {
        let (config, start) = (drawer.engine.get_config()?, Instant::now());
        let (mut page, mut end) = (Vec::new(), Ok(true));
        while page.len() < config.table.stream_page_size.get().into() {
            match rows.next().map(Value::unwrap_error) {
                Some(Ok(row)) => page.push(row),
                Some(Err(problem)) => end = Err(problem.into()),
                None => end = Ok(false),
            }
            if !matches!(end, Ok(true)) || start.elapsed() >= config.table.batch_duration {
                break;
            }
        }
        if !page.is_empty() || (drawn == 0 && end.is_ok() && drawer.stop().is_none()) {
            page.iter().for_each(|row| total.add(row));
            let count = page.len();
            chunk.extend(page_text(&drawer, &table, page, drawn, &config)?.bytes());
            drawn += count;
        }
        if let Some(line) = total.line().filter(|_| matches!(end, Ok(false))) {
            chunk.extend(format!("{}\n", Style::BOLD.paint(&line, drawer.colour())).bytes());
        }
        end
    })
}

fn page_text(shell: &Shell, table: &Table, mut rows: Vec<Value>, first: usize, config: &Config) -> Result<String> {
    let (span, columns) = (shell.head, terminal::columns());
    let is_indexed = config.table.index_mode == TableIndexMode::Always;
    let mut footer = String::new();
    if rows.iter().all(|row| row.as_record().is_ok()) {
        let border = config.table.padding.left + config.table.padding.right + 1;
        let index = if is_indexed { (first + rows.len()).to_string().len() + border } else { 0 };
        let records: Vec<Record> = rows.into_iter().filter_map(|row| row.into_record().ok()).collect();
        let fitted = layout::fit(&records, table, columns.saturating_sub(index + 1), border, config, span);
        if !fitted.left_out.is_empty() {
            let also = one_line(&format!("... also {}", fitted.left_out.join(", ")), columns);
            footer = Style::DIM.paint(&also, shell.colour()) + "\n";
        }
        for (index, text) in fitted.cut {
            footer += &format!("{} {text}\n", Style::DIM.paint(&format!("{}:", first + index), shell.colour()));
        }
        rows = fitted.rows;
    }
    let mut call = table_call(shell);
    if is_indexed && first > 0 {
        call.add_named("index".into_spanned(span), Value::int(first as i64, span));
    }
    let drawn = shell.call("table", call, PipelineData::value(Value::list(rows, span), None))?;
    let drawn = drawn.into_value(span)?.coerce_into_string()?;
    Ok(drawn.lines().map(|line| format!("{line}\n")).collect::<String>() + &footer)
}

fn lines(shell: &Shell, columns: Vec<String>, rows: PipelineData) -> PipelineData {
    let (colour, config, mut rows) = (shell.colour(), Config::default(), rows.into_iter());
    printed(shell, move |chunk| {
        let Some(row) = rows.next() else { return Ok(false) };
        let mut cells = match row.unwrap_error()? {
            Value::Record { val, .. } if columns.iter().all(|column| !val.contains(column)) => {
                val.values().cloned().collect()
            }
            Value::Record { val, .. } => columns.iter().filter_map(|column| val.get(column).cloned()).collect(),
            other => vec![other],
        };
        let text = cells.pop().map(|text| text.to_expanded_string(", ", &config)).unwrap_or_default();
        let labels = cells.iter().map(|cell| cells::text("", cell, &config)).filter(|label| !label.is_empty());
        let label = Style::DIM.paint(&labels.map(|label| label + " ").collect::<String>(), colour);
        chunk.extend(format!("{label}{}\n", scrub(text).trim_end().replace('\n', "\n  ")).bytes());
        Ok(true)
    })
}
