//! The lines that show a tool call, and how it ended.

use super::output::columns;
use super::style::Style;
use crate::abi::{ChangedFile, ToolResult};
use crate::text::{one_line, scrub, width};

/// How much of a failed call's output is shown.
const LAST_LINES: usize = 5;

pub fn dim_line(text: &str, colour: bool) -> String {
    Style::DIM.paint(&one_line(text, columns().saturating_sub(1)), colour)
}

/// `lead` and the call, cut short so that the ending fits after it.
pub fn ended_line(lead: &str, call: &str, result: &ToolResult, colour: bool) -> String {
    let ending = result.ending();
    let style = if result.denied {
        Style::YELLOW
    } else if ending.starts_with('✗') {
        Style::RED
    } else {
        Style::GREEN
    };
    let call = one_line(call, columns().saturating_sub(width(lead) + width(&ending) + 2));
    format!("{} {}", Style::DIM.paint(&format!("{lead}{call}"), colour), style.paint(&ending, colour))
}

/// The end of what a failed call printed.
pub fn output_lines(result: &ToolResult, colour: bool) -> Vec<String> {
    if !result.failed || result.denied {
        return Vec::new();
    }
    let output = scrub(result.text.as_str());
    // Some agents put a command's output in a code fence.
    let telling = output.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("```"));
    let last: Vec<&str> = telling.rev().take(LAST_LINES).collect();
    let room = columns().saturating_sub(5);
    last.iter().rev().map(|line| Style::DIM.paint(&format!("  │ {}", one_line(line, room)), colour)).collect()
}

/// A line for each file, with its counts.
pub fn change_lines(files: &[&ChangedFile], colour: bool) -> Vec<String> {
    const MOST_FILES: usize = 40;
    let room = columns().saturating_sub(26);
    let paths: Vec<String> = files.iter().take(MOST_FILES).map(|file| one_line(&file.path, room)).collect();
    let widest = paths.iter().map(|path| width(path)).max().unwrap_or(0);
    let line = |(file, path): (&ChangedFile, &String)| {
        let counts = match file.added.zip(file.removed) {
            Some((added, removed)) => format!(
                "{} {}",
                Style::GREEN.paint(&format!("+{added}"), colour),
                Style::RED.paint(&format!("-{removed}"), colour)
            ),
            None => Style::DIM.paint("binary", colour),
        };
        format!(
            "{} {path}{} {counts}",
            Style::DIM.paint(&format!("{:<8}", one_line(&file.status, 8)), colour),
            " ".repeat(widest - width(path))
        )
    };
    let more = (files.len() > MOST_FILES).then(|| dim_line("and more: agent changes", colour));
    files.iter().copied().zip(&paths).map(line).chain(more).collect()
}
