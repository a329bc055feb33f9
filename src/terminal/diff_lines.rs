//! A unified diff with a number on each line.

use super::output::Style;
use crate::text::reveal;

pub struct DiffLine {
    pub style: Style,
    pub text: String,
}

impl DiffLine {
    pub fn is_change(&self) -> bool {
        self.style == Style::GREEN || self.style == Style::RED
    }
}

/// Files are named, through `shorten`, only if there are several. A removed line has its old number.
pub fn numbered(diff: &str, shorten: impl Fn(&str) -> &str) -> Vec<DiffLine> {
    let diff = reveal(&diff.replace("\r\n", "\n"));
    let lines: Vec<&str> = diff.lines().collect();
    let file_at = |at: usize| match lines.get(at..at + 3)? {
        [old, new, hunk] if old.starts_with("--- ") && hunk.starts_with("@@") => new.strip_prefix("+++ "),
        _ => None,
    };
    let is_one_file = file_at(0).is_some() && (1..lines.len()).all(|at| file_at(at).is_none());
    let (mut shown, mut numbers, mut at) = (Vec::new(), [None::<usize>; 2], 0);
    while let Some(line) = lines.get(at) {
        let file = file_at(at);
        let hunk = if file.is_some() { lines[at + 2] } else { line };
        at += if file.is_some() { 3 } else { 1 };
        if hunk.starts_with("@@") {
            let start = |sign: char| {
                hunk.split(' ').find_map(|range| range.strip_prefix(sign)?.split(',').next()?.parse().ok())
            };
            numbers = [start('-'), start('+')];
            let text = file.map_or("     ⋮".to_owned(), |file| format!("  {}", shorten(file)));
            shown.extend((file.is_none() || !is_one_file).then_some(DiffLine { style: Style::DIM, text }));
            continue;
        }
        let (style, sides) = match line.chars().next() {
            Some('-') => (Style::RED, 0..1),
            Some('+') => (Style::GREEN, 1..2),
            Some('\\') => (Style::DIM, 0..0),
            _ => (Style::PLAIN, 0..2),
        };
        let number = numbers[sides.clone()].last().copied().flatten().map(|number| number.to_string());
        numbers[sides].iter_mut().flatten().for_each(|number| *number += 1);
        shown.push(DiffLine { style, text: format!("{:>6} {line}", number.unwrap_or_default()) });
    }
    shown
}

#[test]
fn each_line_has_its_number_and_none_is_taken_for_a_heading() {
    let lines = numbered("--- a\n+++ a\n@@ -9,3 +9,3 @@\n keep\n--- comment\n+new\n end\n@@\n+x\n", |path| path);
    let texts: Vec<&str> = lines.iter().map(|line| line.text.trim_start()).collect();
    assert_eq!(texts, ["9  keep", "10 --- comment", "10 +new", "11  end", "⋮", "+x"]);
}
