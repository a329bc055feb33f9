//! Passwords inside addresses.

use std::ops::Range;

use super::names::strength;
use super::scan::{occurrences, run_length};
use super::values::{is_placeholder, starts_with_a_reference};

const LONGEST_URL: usize = 2000;

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for start in occurrences(text, "://").map(|at| at + 3) {
        let Some(user_info) = user_info(&text[start..text.floor_char_boundary(start + LONGEST_URL)]) else { continue };
        match user_info.split_once(':') {
            Some((user, password)) if !user.contains(['/', '[', '"', '\'']) => {
                // The web's addresses have paths with `@` in them, after a port.
                let could_have_a_path =
                    ["http", "https", "ws", "wss"].iter().any(|scheme| text[..start - 3].ends_with(scheme));
                let port =
                    password.split_once(['/', '?', '"', '\'', ',']).filter(|(port, _)| port.parse::<u16>().is_ok());
                let is_port = port.is_some() && (could_have_a_path || user.contains('.') || user == "localhost");
                if !is_port && !is_reference(password) {
                    ranges.push(start + user.len() + 1..start + user_info.len());
                }
            }
            None if (user_info.len() >= 20 || text[..start].ends_with("https://") && looks_made_up(user_info))
                && !user_info.contains(['/', '"', '\'', '<', '>', '`']) =>
            {
                ranges.push(start..start + user_info.len());
            }
            _ => {}
        }
    }
}

/// A person's name seldom has digits in its midst.
fn looks_made_up(user: &str) -> bool {
    user.len() >= 8 && user.trim_end_matches(|c: char| c.is_ascii_digit()).contains(|c: char| c.is_ascii_digit())
}

/// What stands before the `@` that starts the host. A password that was not percent-encoded may hold any sign itself.
fn user_info(after_scheme: &str) -> Option<&str> {
    let url = &after_scheme[..run_length(after_scheme, |b| !b.is_ascii_whitespace())];
    let first_at = url.find('@')?;
    let ends_a_host = |&(at, sign): &(usize, char)| {
        let host = url[..first_at + at].rsplit('@').next().unwrap_or_default();
        let is_followed_by_punctuation = !url[first_at + at + 1..].starts_with(|c: char| c.is_ascii_alphanumeric());
        if sign == '/' { host.contains(['.', ':']) } else { is_followed_by_punctuation && !host.is_empty() }
    };
    let mut signs = url[first_at..].char_indices().filter(|(_, c)| "/\"'`<>".contains(*c));
    let host_end = signs.find(ends_a_host).map_or(url.len(), |(at, _)| first_at + at);
    url[..host_end].rsplit_once('@').map(|(user_info, _)| user_info)
}

/// A password that starts with `$` is taken for a variable only if it is plainly named as one.
fn is_reference(password: &str) -> bool {
    let name = password.trim_start_matches(['$', '(', '{']).trim_end_matches([')', '}']);
    let is_named = name.starts_with("env.") || strength(name).is_some() || !name.contains(char::is_lowercase);
    let is_enclosed = password.ends_with([')', '}']);
    is_placeholder(password) || (starts_with_a_reference(password) && (is_named || is_enclosed))
}

/// `user:password@tcp(host)`, as Go's database drivers have it.
pub fn find_in_go_addresses(text: &str, ranges: &mut Vec<Range<usize>>) {
    for end in occurrences(text, "@tcp(") {
        let nearby = &text[text.ceil_char_boundary(end.saturating_sub(200))..end];
        let password = nearby.rsplit(char::is_whitespace).next().and_then(|word| word.split_once(':'));
        ranges.extend(password.filter(|(_, rest)| !rest.starts_with("//")).map(|(_, rest)| end - rest.len()..end));
    }
}
