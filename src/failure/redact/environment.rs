//! Secrets in environment variables.

use std::ops::Range;

use super::names::{Strength, strength};
use super::scan::{lines, occurrences};
use super::values::is_placeholder;

pub fn is_secret_variable(name: &str, value: &str) -> bool {
    match strength(name) {
        Some(Strength::Strong) => !is_path(value) && !is_placeholder(value),
        Some(Strength::Weak) => !value.starts_with(['/', '~']) && !is_placeholder(value),
        None => false,
    }
}

/// Such a variable may name the file that holds the secret. But Base64 can start with a slash too.
fn is_path(value: &str) -> bool {
    let is_plain = |name: &str| name.len() >= 3 && name.bytes().all(|b| b.is_ascii_lowercase() || b"-_.".contains(&b));
    match value.strip_prefix('/').map(|rest| rest.split_once('/')) {
        Some(Some((top, _))) => is_plain(top) || matches!(top, "Users" | "Volumes" | "Library"),
        Some(None) => value.contains('.') && is_plain(&value[1..]),
        None => value.starts_with("~/") || value.starts_with("./"),
    }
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
