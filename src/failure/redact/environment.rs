//! Secrets in environment variables.

use std::ops::Range;

use super::names::strength;
use super::scan::{lines, occurrences};
use super::values::is_not_a_value;

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    strength(name).is_some() && !value.starts_with(['/', '~']) && !is_not_a_value(value)
}

/// When `A=1 prog | cat` dies by a signal, Nushell's diagnostic quotes whichever variables come first.
pub fn find_in_a_dump(text: &str, ranges: &mut Vec<Range<usize>>) {
    let Some(header) = occurrences(text, "Host Environment Variables").next() else { return };
    for (start, line) in lines(text).filter(|&(start, _)| start > header) {
        if let Some(equals) = line.find("\"=\"") {
            ranges.push(start + equals + 3..start + line.strip_suffix('"').unwrap_or(line).len());
        }
    }
}
