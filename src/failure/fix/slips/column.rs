//! A mistyped column, or name in `$env`.

use crate::failure::command_line::{Invocation, tokens};
use crate::failure::fix::attempt::{Attempt, places_of};
use crate::failure::fix::nearest::{mistyping, nearest, only};
use crate::failure::fix::{attempt, files};

pub fn mistyped(attempt: &Attempt) -> Option<String> {
    let (typed, meant) = match attempt.quoted("did you mean '", "'").filter(|_| attempt.says(&["name_not_found"])) {
        Some(meant) => {
            let close = names(attempt.line)
                .filter(|name| mistyping(name, meant).is_some() && uses(attempt, name).next().is_some());
            (only(close)?, meant.to_owned())
        }
        None => {
            let typed = attempt.quoted("Cannot find column '", "'")?;
            (typed, nearest(typed, known_columns(attempt, typed).iter().map(String::as_str))?.to_owned())
        }
    };
    let is_plain = meant.chars().all(is_in_name);
    attempt.replace_all(uses(attempt, typed).map(|span| (span, meant.clone()))).filter(|_| is_plain)
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_name(c)).filter(|name| !name.is_empty())
}

/// Where the line has this name as a column: not as a command, a file or a value that is compared with.
fn uses(attempt: &Attempt, name: &str) -> impl Iterator<Item = std::ops::Range<usize>> {
    let words = tokens(attempt.line);
    places_of(name, attempt.line).filter(move |span| {
        let Some(at) = words.iter().position(|word| word.span().contains(&span.start)) else { return false };
        let is_command = attempt.calls.iter().any(|call| call.head.span() == *span);
        let previous = words[..at].last().map_or("", |word| word.text);
        !is_command
            && !["open", "save", "ls", "==", "!=", "=~"].contains(&previous)
            && names(words[at].text).any(|whole| whole == name)
    })
}

/// Nushell does not suggest a column for a table, so these are the ones that its sources are known to have.
fn known_columns(attempt: &Attempt, typed: &str) -> Vec<String> {
    if attempt.line.contains(&format!("$env.{typed}")) {
        return attempt
            .facts
            .variables()
            .iter()
            .map(|(name, _)| name.clone())
            .chain(["PATH".into(), "config".into()])
            .collect();
    }
    let mut columns = Vec::new();
    for call in &attempt.calls {
        let source = call.head.text.split('.').next().unwrap_or_default();
        columns.extend(attempt::words(&format!("columns of {source}")).into_iter().map(str::to_owned));
        columns.extend(in_file(attempt, call).unwrap_or_default());
    }
    // A record, or the header of a table, on the line itself
    let header =
        attempt.line.split_once("[[").and_then(|(_, rest)| rest.split_once(']')).map_or("", |(header, _)| header);
    columns.extend(keys(attempt.line).chain(names(header)).map(str::to_owned));
    columns
}

fn in_file(attempt: &Attempt, call: &Invocation) -> Option<Vec<String>> {
    let path = call
        .arguments
        .iter()
        .find(|word| !word.text.starts_with('-'))
        .filter(|_| matches!(call.program(), "open" | "cat"))?
        .unquoted();
    let text = files::text_of(&attempt.locate(call, path)?);
    let columns: Vec<&str> = match path.rsplit_once('.')?.1 {
        "csv" | "tsv" => text.lines().next()?.split([',', '\t', ';']).map(|name| name.trim_matches('"')).collect(),
        "toml" => text.lines().flat_map(|line| names(line.split(['=', '#']).next().unwrap_or_default())).collect(),
        _ => keys(&text).collect(),
    };
    Some(columns.into_iter().map(str::to_owned).collect())
}

/// The names before a colon, as in JSON, YAML and Nushell's records.
fn keys(text: &str) -> impl Iterator<Item = &str> {
    let before_colons = text.split_inclusive(':').filter_map(|piece| piece.strip_suffix(':'));
    before_colons.filter_map(|piece| piece.trim_end_matches('"').rsplit(|c| !is_in_name(c)).next())
}
