//! A value as the text of a table's cell.

use nu_protocol::{Config, Record, Value};

use crate::abi::ToolCall;
use crate::cost::Dollars;
use crate::text::{cells, one_line, path_end, width};

pub const MOST_LINES: usize = 3;
/// More than any cell can show. Cutting here first keeps a result of many megabytes cheap.
const MOST_BYTES: usize = 4096;

/// A value on one line, safe to show.
pub fn text(column: &str, value: &Value, config: &Config) -> String {
    let text = match value {
        Value::Record { val, .. } if column == "arguments" => call_text(val, config),
        Value::List { vals, .. } if column == "arguments" => join(vals.iter().map(|word| inline(word, config)), " "),
        Value::List { vals, .. } if column == "paths" => {
            join(vals.iter().map(|path| path_end(&inline(path, config), 2)), ", ")
        }
        Value::Float { val, .. } if column == "cost" => Dollars(*val).to_string(),
        Value::Date { val, .. } if column == "day" => val.format("%F").to_string(),
        Value::Date { val, .. } if column == "month" => val.format("%Y-%m").to_string(),
        Value::String { val, .. } if column == "project" => path_end(val, 2),
        other => inline(other, config),
    };
    one_line(&text[..text.floor_char_boundary(MOST_BYTES)], usize::MAX)
}

fn inline(value: &Value, config: &Config) -> String {
    match value {
        Value::Nothing { .. } => String::new(),
        Value::String { val, .. } => val[..val.floor_char_boundary(MOST_BYTES)].to_owned(),
        Value::Duration { val, .. } => Value::duration(rounded(*val), value.span()).to_abbreviated_string(config),
        Value::List { vals, .. } => join(vals.iter().map(|item| inline(item, config)), ", "),
        Value::Record { val, .. } => {
            join(val.iter().map(|(name, field)| format!("{name}: {}", inline(field, config))), ", ")
        }
        other => other.to_abbreviated_string(config),
    }
}

/// A call's command or path if it has one, and otherwise all its arguments.
fn call_text(arguments: &Record, config: &Config) -> String {
    let words = |value: &Value| match value.as_list() {
        Ok(words) => join(words.iter().map(|word| inline(word, config)), " "),
        Err(_) => inline(value, config),
    };
    let subject =
        ToolCall::SUBJECTS.iter().filter_map(|name| arguments.get(name)).map(words).find(|text| !text.is_empty());
    match (arguments.get("pattern"), subject) {
        (Some(pattern), Some(subject)) => format!("{} in {subject}", words(pattern)),
        (None, Some(subject)) => subject,
        (_, None) => join(arguments.values().map(words), " "),
    }
}

fn join(parts: impl Iterator<Item = String>, separator: &str) -> String {
    let mut joined = String::new();
    for part in parts.filter(|part| !part.is_empty()) {
        if joined.len() > MOST_BYTES {
            break;
        }
        if !joined.is_empty() {
            joined += separator;
        }
        joined += &part;
    }
    joined
}

/// Nanoseconds, without the units that are too small to matter.
fn rounded(nanoseconds: i64) -> i64 {
    const MILLISECOND: i64 = 1_000_000;
    let unit = match nanoseconds.abs() / MILLISECOND {
        0 => 1000,
        1..10_000 => MILLISECOND,
        _ => 1000 * MILLISECOND,
    };
    nanoseconds - nanoseconds % unit
}

/// Breaks a line between words, into at most [`MOST_LINES`] of `columns` cells. An ellipsis marks each cut.
pub fn wrap(text: &str, columns: usize) -> String {
    let mut lines = Vec::new();
    let mut rest = text;
    while width(rest) > columns && lines.len() < MOST_LINES - 1 {
        let Some((line, after)) = split_between_words(rest, columns) else { break };
        lines.push(one_line(line, columns));
        rest = after;
    }
    lines.push(last_line(rest, columns));
    lines.join("\n")
}

/// Scripts with wide characters put no spaces between their words.
pub fn may_break_before(c: char) -> bool {
    c == ' ' || cells(c) == 2
}

/// Splits at the last break that fits, or else after a first word that is too long.
fn split_between_words(text: &str, columns: usize) -> Option<(&str, &str)> {
    let mut breaks = text.char_indices().skip(1).filter(|(_, c)| may_break_before(*c)).map(|(at, _)| at);
    let first = breaks.next()?;
    let at = breaks.take_while(|at| width(&text[..*at]) <= columns).last().unwrap_or(first);
    Some((&text[..at], text[at..].trim_start()))
}

fn last_line(text: &str, columns: usize) -> String {
    match split_between_words(text, columns.saturating_sub(1)) {
        Some((words, _)) if width(text) > columns && width(words) < columns => format!("{words}…"),
        _ => one_line(text, columns),
    }
}

#[cfg(test)]
mod tests {
    use nu_protocol::record;

    use super::*;

    #[test]
    fn words_stay_whole_and_cuts_are_marked() {
        assert_eq!(wrap("cargo test --workspace", 12), "cargo test\n--workspace");
        assert_eq!(wrap("one two three four five six 1234567", 10), "one two\nthree four\nfive six…");
        assert_eq!(wrap("see /a/very/long/path now", 8), "see\n/a/very…\nnow");
        assert_eq!(wrap("你好世界你好", 8), "你好世界\n你好");
    }

    #[test]
    fn a_call_shows_its_command_and_not_its_payload() {
        let show = |record| text("arguments", &Value::test_record(record), &Config::default());
        let (payload, path) = (Value::test_string("fn main() {}"), Value::test_string("src/a.rs"));
        assert_eq!(show(record! { "content" => payload.clone(), "file_path" => path }), "src/a.rs");
        assert_eq!(show(record! { "code" => payload }), "fn main() {}");
    }
}
