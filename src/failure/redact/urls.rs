//! Passwords inside addresses.

use std::ops::Range;

use super::scan::{occurrences, run_length};

pub fn find(text: &str, ranges: &mut Vec<Range<usize>>) {
    for start in occurrences(text, "://").map(|at| at + 3) {
        let rest = &text[start..text.floor_char_boundary(start + 2000)];
        let url = &rest[..run_length(rest, |b| !b.is_ascii_whitespace() && !b"\"'`<>".contains(&b))];
        let Some(first_at) = url.find('@') else { continue };
        // A password that was not percent-encoded may hold `@` and `/` itself.
        let slash = url[first_at..].find('/').map(|slash| first_at + slash);
        let host_end = slash.filter(|&slash| url[first_at..slash].contains(['.', ':'])).unwrap_or(url.len());
        let user_info = &url[..url[..host_end].rfind('@').unwrap_or(first_at)];
        match user_info.split_once(':') {
            Some((user, password)) if !user.contains(['/', '[']) => {
                let is_port = password.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
                if !is_port && !password.starts_with(['$', '(']) {
                    ranges.push(start + user.len() + 1..start + user_info.len());
                }
            }
            None if user_info.len() >= 20 && !user_info.contains('/') => ranges.push(start..start + user_info.len()),
            _ => {}
        }
    }
}

/// `user:password@tcp(host)`, as Go's database drivers have it.
pub fn find_in_go_addresses(text: &str, ranges: &mut Vec<Range<usize>>) {
    for end in occurrences(text, "@tcp(") {
        let nearby = &text[text.ceil_char_boundary(end.saturating_sub(200))..end];
        let password = nearby.rsplit(char::is_whitespace).next().and_then(|word| word.split_once(':'));
        ranges.extend(password.filter(|(_, rest)| !rest.starts_with("//")).map(|(_, rest)| end - rest.len()..end));
    }
}
