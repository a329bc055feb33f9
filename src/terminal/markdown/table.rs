//! Pipe tables. One too wide for the terminal is shown as a `heading: value` line for each cell.

use super::inline::{Inline, code_end};
use super::wrap::WordWrapper;
use crate::terminal::output::Style;
use crate::text::width;

type TableCell = Vec<(String, Style)>;

const DIVIDER: &str = " │ ";

pub fn render(lines: &[String], out: &mut WordWrapper) {
    let Some((heading, body)) = parse(lines) else {
        return lines.iter().for_each(|line| out.whole_line(line, Style::PLAIN));
    };
    let rows = || std::iter::once(&heading).chain(&body);
    let widths: Vec<usize> = (0..heading.len())
        .map(|column| rows().filter_map(|row| row.get(column)).map(cell_width).max().unwrap_or(0))
        .collect();
    if widths.iter().map(|cells| cells + width(DIVIDER)).sum::<usize>() > out.columns() + width(DIVIDER)
        && !body.is_empty()
    {
        return body.iter().for_each(|row| stacked(&heading, row, out));
    }
    aligned(&heading, &widths, out);
    out.whole_line(&widths.iter().map(|cells| "─".repeat(*cells)).collect::<Vec<_>>().join("─┼─"), Style::DIM);
    body.iter().for_each(|row| aligned(row, &widths, out));
}

/// None for lines that are no table, or have a bar that may be text, as in `a || b`.
fn parse(lines: &[String]) -> Option<(Vec<TableCell>, Vec<Vec<TableCell>>)> {
    let divider = lines.get(1).filter(|line| line.contains('-') && line.chars().all(|c| "|-: ".contains(c)))?;
    let columns = split(divider, false).len();
    let row = |line: &String, style| {
        // Backticks in two cells can look like one span with a bar in it.
        let texts = [true, false].map(|has_code| split(line, has_code));
        let texts = texts.iter().find(|texts| texts.len() == columns).unwrap_or(&texts[0]);
        (texts.len() <= columns).then(|| (0..columns).map(|index| cell(texts.get(index), style)).collect())
    };
    Some((row(&lines[0], Style::BOLD)?, lines[2..].iter().map(|line| row(line, Style::PLAIN)).collect::<Option<_>>()?))
}

/// The texts between a row's bars. With `has_code`, a bar in a code span is text.
fn split(line: &str, has_code: bool) -> Vec<String> {
    let mut rest = line.trim().strip_prefix('|').unwrap_or(line);
    let (mut texts, mut text) = (Vec::new(), String::new());
    while let Some(c) = rest.chars().next() {
        let length = match c {
            '`' if has_code => code_end(rest).unwrap_or(1),
            '\\' if rest.starts_with("\\|") => 2,
            _ => c.len_utf8(),
        };
        if c == '|' {
            texts.push(std::mem::take(&mut text))
        } else {
            text += &rest[..length].replace("\\|", "|")
        }
        rest = &rest[length..];
    }
    texts.extend((!text.is_empty()).then_some(text));
    texts
}

fn cell(text: Option<&String>, style: Style) -> TableCell {
    let mut cell = TableCell::new();
    Inline::render(text.map_or("", |text| text.trim()), style, &mut |text, style| cell.push((text.to_owned(), style)));
    cell
}

fn cell_width(cell: &TableCell) -> usize {
    cell.iter().map(|(text, _)| width(text)).sum()
}

fn aligned(row: &[TableCell], widths: &[usize], out: &mut WordWrapper) {
    for (index, (cell, cells)) in row.iter().zip(widths).enumerate() {
        cell.iter().for_each(|(text, style)| out.verbatim(text, *style));
        if index + 1 < row.len() {
            out.verbatim(&" ".repeat(cells - cell_width(cell)), Style::PLAIN);
            out.verbatim(DIVIDER, Style::DIM);
        }
    }
    out.end_line();
}

fn stacked(heading: &[TableCell], row: &[TableCell], out: &mut WordWrapper) {
    for (index, cell) in row.iter().enumerate() {
        out.begin_line("", "  ".to_owned());
        let label = heading.get(index).filter(|label| !label.is_empty());
        let colon = label.map(|_| (": ".to_owned(), Style::PLAIN));
        label.into_iter().flatten().chain(&colon).chain(cell).for_each(|(text, style)| out.prose(text, *style));
        out.end_line();
    }
    out.blank_line();
}
