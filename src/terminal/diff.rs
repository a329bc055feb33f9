//! A unified diff on the terminal.

use super::style::Style;
use crate::text::reveal;

pub fn coloured_diff(patch: &str, colour: bool) -> String {
    let mut is_in_hunk = false;
    let paint = |line: &str| {
        is_in_hunk = line.starts_with("@@") || is_in_hunk && !line.starts_with("diff --git ") && !line.starts_with('#');
        let style = match line.chars().next() {
            _ if !is_in_hunk => Style::BOLD,
            Some('@') => Style::CYAN,
            Some('+') => Style::GREEN,
            Some('-') => Style::RED,
            _ => Style::PLAIN,
        };
        style.paint(&reveal(line), colour) + "\n"
    };
    patch.lines().map(paint).collect()
}
