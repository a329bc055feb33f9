//! Private key blocks, even when the capture kept only one end.

use std::ops::Range;

use super::scan::{lines, occurrences};

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    let mut open: Option<usize> = None;
    let mut done = 0;
    for at in occurrences(text, "PRIVATE KEY") {
        let before = &text[text.ceil_char_boundary(at.saturating_sub(32))..at];
        let after = text[at + "PRIVATE KEY".len()..].trim_start_matches(" BLOCK").trim_start_matches(['-', ' ']);
        let marker_end = text.len() - after.len();
        let Some(dashes) = before.rfind("----") else { continue };
        let label = before[dashes + 4..].trim_start();
        let marker_start = text[..at - before.len() + dashes].trim_end_matches('-').len();
        if label.starts_with("BEGIN") {
            ranges.extend(open.replace(marker_end).map(|start| body_after(text, start)));
        } else if label.starts_with("END") {
            let start = open.take().unwrap_or_else(|| body_start_before(&text[..marker_start], done));
            ranges.push(trimmed(text, start.min(marker_start)..marker_start));
        }
        done = marker_end;
    }
    ranges.extend(open.map(|start| body_after(text, start)));
}

/// Base64 or a PEM header, perhaps behind a log prefix or a diff's sign.
fn is_body(line: &str) -> bool {
    let last_word = line.split_whitespace().next_back().unwrap_or_default();
    let is_base64 = last_word.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/=-\\\"".contains(&b));
    let is_alone = line.trim().len() == last_word.len();
    (is_base64 && (is_alone || last_word.len() >= 40)) || line.contains("Proc-Type:") || line.contains("DEK-Info:")
}

fn body_after(text: &str, start: usize) -> Range<usize> {
    let body = lines(&text[start..]).take_while(|&(at, line)| at == 0 || is_body(line));
    trimmed(text, start..start + body.last().map_or(0, |(at, line)| at + line.len()))
}

fn body_start_before(text: &str, earliest: usize) -> usize {
    let lines = text.get(earliest..).unwrap_or_default().rsplit('\n').enumerate();
    let length: usize = lines.take_while(|&(n, line)| n == 0 || is_body(line)).map(|(_, line)| line.len() + 1).sum();
    text.len() + 1 - length
}

fn trimmed(text: &str, range: Range<usize>) -> Range<usize> {
    let body = &text[range.clone()];
    range.end - body.trim_start().len()..range.start + body.trim_end().len()
}
