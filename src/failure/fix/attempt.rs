//! The line that needs a fix, as every rule gets it.

use std::ops::Range;

use super::facts::Facts;
use crate::failure::command_line::{Invocation, unquote};

pub struct Attempt<'a> {
    /// As typed.
    pub command: &'a str,
    pub calls: Vec<Invocation<'a>>,
    pub exit_code: i64,
    pub output: &'a str,
    /// The command that Nushell did not find.
    pub missing: Option<&'a str>,
    pub facts: &'a dyn Facts,
}

pub fn typed_name<'a>(call: &Invocation<'a>) -> &'a str {
    unquote(call.head.text.trim_start_matches('^'))
}

/// A path as one Nushell argument.
pub fn quote(path: &str) -> Option<String> {
    let is_plain = path.chars().all(|c| c.is_alphanumeric() || "/._-+~".contains(c));
    match is_plain {
        _ if path.starts_with('-') => None,
        true => Some(path.to_owned()),
        false => (!path.contains('\'')).then(|| format!("'{path}'")),
    }
}

pub fn replace(command: &str, span: Range<usize>, with: &str) -> String {
    [&command[..span.start], with, &command[span.end..]].concat()
}
