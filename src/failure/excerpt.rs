//! The part of a long output that explains a failure.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::classify::wording;
use super::pattern::Haystack;

/// Under 8 KB whichever way a kilobyte is counted.
pub const MAX_BYTES: usize = 8000;
/// A line of an output that has to be cut is shortened to this.
const MAX_LINE_BYTES: usize = 700;
/// Room for one `[... N lines cut ...]`.
const CUT_MARK_BYTES: usize = 32;

/// The lines with repeats folded, cut to [`MAX_BYTES`] around `cause`, the index of the line that must stay.
pub fn excerpt(lines: &[&str], cause: Option<usize>) -> String {
    let (folded, cause) = fold_repeats(lines, cause);
    if folded.iter().map(|line| line.len() + 1).sum::<usize>() <= MAX_BYTES {
        return folded.join("\n");
    }
    let lines: Vec<Cow<str>> = folded.iter().map(|line| shorten_line(line)).collect();
    let errors = one_of_each_shape(error_lines(&lines), &lines);
    let all = || 0..lines.len();
    let around = |line: usize, before: usize, after: usize| {
        (line..=line + after).chain((line.saturating_sub(before)..line).rev())
    };

    // Each step has a share of the room, so that no kind of evidence crowds out the others.
    let mut selection = KeptLines { lines: &lines, kept: vec![false; lines.len()], bytes: CUT_MARK_BYTES };
    selection.keep(cause.into_iter().flat_map(|line| around(line, 3, 8)), 1800);
    selection.keep(all().rev(), 1400);
    selection.keep(all(), 500);
    selection.keep(errors.iter().copied(), 1800);
    selection.keep(cause.into_iter().flat_map(|line| around(line, 20, 20)), 700);
    selection.keep(one_of_each_shape(unusual_lines(&lines), &lines), 1200);
    selection.keep(errors.iter().flat_map(|&line| around(line, 2, 5)), 2000);
    selection.keep(all().rev(), 2000);
    selection.render()
}

/// The text with its middle cut out, if it is longer than `max_bytes`.
pub fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    const MARK: &str = " [...] ";
    if text.len() <= max_bytes {
        return text.into();
    }
    let room = max_bytes.saturating_sub(MARK.len());
    let head = &text[..text.floor_char_boundary(room - room / 3)];
    let tail = &text[text.ceil_char_boundary(text.len() - room / 3)..];
    format!("{head}{MARK}{tail}").into()
}

/// Keeps both ends, and the first mention of an error between them: a whole JSON reply may be one line.
fn shorten_line(line: &str) -> Cow<'_, str> {
    if line.len() <= MAX_LINE_BYTES {
        return line.into();
    }
    let (lowercase, kept) = (line.to_ascii_lowercase(), line.floor_char_boundary(MAX_LINE_BYTES / 3));
    match ["error", "fatal", "exception", "fail", "denied"].iter().find_map(|word| lowercase[kept..].find(word)) {
        Some(offset) => {
            let (start, rest) = line.split_at(line.floor_char_boundary(kept + offset - 60));
            format!("{}{}", shorten(start, MAX_LINE_BYTES / 2), shorten(rest, MAX_LINE_BYTES / 2)).into()
        }
        None => shorten(line, MAX_LINE_BYTES),
    }
}

/// Folds a line, or a block of a few lines, that repeats. Also gives the new index of `cause`.
fn fold_repeats<'a>(lines: &[&'a str], cause: Option<usize>) -> (Vec<Cow<'a, str>>, Option<usize>) {
    let (mut folded, mut new_cause, mut at) = (Vec::new(), None, 0);
    while at < lines.len() {
        let copies =
            |size: usize| lines[at..].chunks(size).take_while(|&block| Some(block) == lines.get(at..at + size)).count();
        let (size, copies) =
            (1..=4).map(|size| (size, copies(size))).find(|&(_, copies)| copies >= 3).unwrap_or((1, 1));
        let covered: Range<usize> = at..at + size * copies;
        if let Some(cause) = cause.filter(|cause| covered.contains(cause)) {
            new_cause = Some(folded.len() + (cause - at) % size);
        }
        folded.extend(lines[at..at + size].iter().map(|&line| Cow::from(line)));
        match (size, copies - 1) {
            (_, 0) => {}
            (1, _) if lines[at].is_empty() => {}
            (1, more) => folded.push(format!("[... repeated {more} more times ...]").into()),
            (_, more) => folded.push(format!("[... last {size} lines repeated {more} more times ...]").into()),
        }
        at = covered.end;
    }
    (folded, new_cause)
}

/// The indexes of the lines that seem to report an error.
fn error_lines(lines: &[impl AsRef<str>]) -> Vec<usize> {
    let haystack = Haystack::new(lines.iter().map(AsRef::as_ref));
    let mut found = [wording::ERROR, wording::ASSERTION, wording::COMPILER].map(|list| haystack.find(list)).concat();
    found.sort_unstable();
    found.dedup();
    found
}

/// A hash that is equal for lines that differ only in spacing and in words that hold a digit.
fn shape(line: &str) -> u64 {
    let words = line.as_bytes().split(|b| b.is_ascii() && !b.is_ascii_alphanumeric());
    let letters = words.filter(|word| !word.iter().any(u8::is_ascii_digit)).flatten();
    letters.fold(0, |hash: u64, &byte| hash.wrapping_mul(0x0100_0000_01b3) ^ u64::from(byte))
}

/// Without repeats, and taken from both ends in turn: the first error is often the cause, and so is the last.
fn one_of_each_shape(mut chosen: Vec<usize>, lines: &[Cow<str>]) -> Vec<usize> {
    let mut seen = HashSet::new();
    chosen.retain(|&line| seen.insert(shape(&lines[line])));
    chosen.iter().zip(chosen.iter().rev()).flat_map(|(&first, &last)| [first, last]).take(chosen.len()).collect()
}

/// Lines unlike the rest of a repetitive log. They catch a cause that uses no known word for an error.
pub fn unusual_lines(lines: &[impl AsRef<str>]) -> Vec<usize> {
    let shapes: Vec<u64> = lines.iter().map(|line| shape(line.as_ref())).collect();
    let mut counts: HashMap<u64, usize> = HashMap::new();
    for &shape in &shapes {
        *counts.entry(shape).or_default() += 1;
    }
    let unusual: Vec<usize> = (0..shapes.len()).filter(|&line| counts[&shapes[line]] <= 2).collect();
    if unusual.len() * 4 > shapes.len() { Vec::new() } else { unusual }
}

struct KeptLines<'a> {
    lines: &'a [Cow<'a, str>],
    kept: Vec<bool>,
    /// At least the length of what `render` gives.
    bytes: usize,
}

impl KeptLines<'_> {
    /// Keeps lines, in the order given, until one does not fit in `share` more bytes.
    fn keep(&mut self, wanted: impl IntoIterator<Item = usize>, share: usize) {
        let limit = (self.bytes + share).min(MAX_BYTES);
        for line in wanted {
            if self.kept.get(line) != Some(&false) {
                continue;
            }
            let is_cut = |neighbour: Option<usize>| neighbour.and_then(|at| self.kept.get(at)) == Some(&false);
            let cuts_beside = usize::from(is_cut(line.checked_sub(1))) + usize::from(is_cut(Some(line + 1)));
            // Keeping a line splits a cut in two, shortens one, or closes one.
            let bytes = self.bytes + self.lines[line].len() + 1 + cuts_beside * CUT_MARK_BYTES - CUT_MARK_BYTES;
            if bytes > limit {
                return;
            }
            self.kept[line] = true;
            self.bytes = bytes;
        }
    }

    fn render(&self) -> String {
        let (mut parts, mut at): (Vec<Cow<str>>, usize) = (Vec::new(), 0);
        for run in self.kept.chunk_by(|a, b| a == b) {
            match run {
                [true, ..] => parts.extend_from_slice(&self.lines[at..at + run.len()]),
                [_] => parts.push("[... 1 line cut ...]".into()),
                _ => parts.push(format!("[... {} lines cut ...]", run.len()).into()),
            }
            at += run.len();
        }
        parts.join("\n")
    }
}

#[cfg(test)]
mod tests {
    use super::excerpt;

    #[test]
    fn an_error_inside_a_huge_line_survives() {
        let line = format!("{0}\"error\":\"quota used up\",{0}", "\"id\":1,".repeat(3000));
        assert!(excerpt(&[&line], None).contains("quota used up"));
    }

    #[test]
    fn repeats_are_folded() {
        assert_eq!(excerpt(&["a", "a", "a", "a", "b", "b"], None), "a\n[... repeated 3 more times ...]\nb\nb");
        assert_eq!(
            excerpt(&["f", "g", "f", "g", "f", "g", "", "", "", "end"], None),
            "f\ng\n[... last 2 lines repeated 2 more times ...]\n\nend"
        );
    }

    #[test]
    fn a_line_unlike_the_others_survives_between_marked_cuts() {
        let mut lines: Vec<String> = (0..4000).map(|n| format!("copied file {n}")).collect();
        lines[1700] = "the tape ran out".into();
        let text = excerpt(&lines.iter().map(String::as_str).collect::<Vec<_>>(), None);
        assert!(text.starts_with("copied file 0\n") && text.ends_with("copied file 3999"));
        assert!(text.contains("lines cut ...]\nthe tape ran out\n[... "), "{text}");
    }
}
