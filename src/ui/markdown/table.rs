//! Pipe tables. One too wide for the terminal is shown as a `heading: value` line for each cell.

use super::inline::Inline;
use super::wrap::WordWrapper;
use crate::text::width;
use crate::ui::style::Style;

type TableCell = Vec<(String, Style)>;

const DIVIDER: &str = " │ ";

pub fn render(lines: &[String], out: &mut WordWrapper) {
    if !lines.get(1).is_some_and(|line| line.contains('-') && line.chars().all(|c| "|-: ".contains(c))) {
        return lines.iter().for_each(|line| out.whole_line(line, Style::PLAIN));
    }
    let heading = cells(&lines[0], Style::BOLD);
    let body: Vec<Vec<TableCell>> = lines[2..].iter().map(|line| cells(line, Style::PLAIN)).collect();
    let rows = || std::iter::once(&heading).chain(&body);
    let widths: Vec<usize> = (0..rows().map(Vec::len).max().unwrap_or(0))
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

fn cells(line: &str, style: Style) -> Vec<TableCell> {
    // NUL can't be in scrubbed text, so it can stand for an escaped bar.
    let line = line.trim().replace("\\|", "\0");
    let line = line.strip_prefix('|').unwrap_or(&line);
    let cell = |text: &str| {
        let mut cell = TableCell::new();
        Inline::render(&text.trim().replace('\0', "|"), style, &mut |text, style| cell.push((text.to_owned(), style)));
        cell
    };
    line.strip_suffix('|').unwrap_or(line).split('|').map(cell).collect()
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
