//! Tables that go straight to the terminal. Piped or assigned, a table is never changed.

use std::io::Write;

use nu_protocol::{Config, PipelineData, Record, Value};

use super::rows;
use super::shell::Shell;
use crate::app::{Caller, Result};
use crate::text::{one_line, scrub};
use crate::ui::{self, Live, Style};

/// From this width on, a table keeps all its columns.
const WIDE: usize = 120;
/// Texts that are cut short on a narrow terminal, to leave room for the result beside them.
const GLIMPSED: [&str; 4] = ["task", "input", "arguments", "error"];
const GLIMPSE_WIDTH: usize = 16;

/// Shows what matters most. `essentials` are in the order of display, and a row need not have them all.
pub fn present(shell: &Shell, essentials: &'static [&'static str], table: PipelineData) -> Result<PipelineData> {
    if shell.args.switch("follow") {
        return print_lines(shell, essentials, table).map(|()| PipelineData::empty());
    }
    if ui::columns() >= WIDE || shell.args.switch("long") {
        return Ok(table);
    }
    // Nushell drops columns from the right, and squeezes the last that it keeps into a tall sliver.
    let narrow = |row: Value| {
        let span = row.span();
        let all = row.unwrap_error()?.into_record()?;
        let mut kept = pick(&all, essentials);
        for (column, cell) in kept.iter_mut() {
            if matches!(cell, Value::Record { .. } | Value::List { .. }) {
                *cell = Value::string(scrub(cell.to_expanded_string(", ", &Config::default())), span);
            }
            if let Value::String { val, .. } = cell
                && GLIMPSED.contains(&column.as_str())
            {
                *val = one_line(val, GLIMPSE_WIDTH);
            }
        }
        if kept.len() < all.len() {
            kept.push("...", Value::string("...", span));
        }
        Ok(Value::record(kept, span))
    };
    Ok(rows::stream(shell, table.into_iter().map(narrow)))
}

fn pick(row: &Record, columns: &[&str]) -> Record {
    columns.iter().filter_map(|column| Some(((*column).to_owned(), row.get(column)?.clone()))).collect()
}

/// Nushell's `table` holds a row back until another comes, so followed rows are printed as they arrive.
fn print_lines(shell: &Shell, essentials: &[&str], table: PipelineData) -> Result<()> {
    let (colour, config) = (shell.colour(), Config::default());
    for row in table {
        let cells = pick(row.unwrap_error()?.as_record()?, essentials);
        let mut cells: Vec<String> = cells.values().map(|cell| cell.to_abbreviated_string(&config)).collect();
        let text = scrub(cells.pop().unwrap_or_default()).trim_end().replace('\n', "\n  ");
        let label = Style::DIM.paint(&one_line(&cells.join(" "), usize::MAX), colour);
        if writeln!(std::io::stdout(), "{label} {text}").is_err() {
            break;
        }
    }
    Ok(())
}

/// Puts long texts on one line. Nushell draws a row as tall as its tallest cell, even one that it has no room to show.
pub fn abridge(row: &mut Record, columns: &[&str]) {
    for column in columns {
        if let Some(Value::String { val, .. }) = row.get_mut(column) {
            *val = one_line(val, 120);
        }
    }
}

/// Markdown: rendered if it is displayed, and otherwise the exact string.
pub fn markdown(shell: &Shell, text: String) -> PipelineData {
    if shell.is_displayed() {
        Live::new(shell.colour()).text(&text);
        return PipelineData::empty();
    }
    PipelineData::value(Value::string(text, shell.head), None)
}
