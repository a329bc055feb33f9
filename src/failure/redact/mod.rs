//! Hides secrets. Each finder gives the byte ranges of one kind.

mod arguments;
mod keys;
mod names;
mod tokens;
mod values;

use std::ops::Range;

pub const PLACEHOLDER: &str = "[REDACTED]";

/// A shorter value is too likely to be an ordinary word somewhere else.
const MIN_KNOWN_BYTES: usize = 6;

/// The text with every secret replaced by [`PLACEHOLDER`].
pub fn redact(text: &str) -> String {
    Redactor::default().apply(text)
}

/// Also knows the secrets in a command and its environment, which output may repeat with nothing to mark them.
#[derive(Default)]
pub struct Redactor<'a> {
    known: Vec<&'a str>,
}

impl<'a> Redactor<'a> {
    pub fn new(command: &'a str, environment: &'a [(String, String)]) -> Self {
        let typed = secrets(command).into_iter().map(|range| &command[range]);
        let meant = arguments::with_typo_undone(command).unwrap_or_default();
        let after_a_typo = secrets(&meant).into_iter().filter_map(|range| command.matches(&meant[range]).next());
        let inherited = environment.iter().filter(|(name, value)| values::is_secret_variable(name, value));
        let values = typed
            .chain(after_a_typo)
            .chain(inherited.map(|(_, value)| value.as_str()))
            .flat_map(str::lines)
            .map(str::trim);
        let mut known: Vec<&str> = values.filter(|value| is_distinctive(value)).collect();
        known.sort_unstable();
        known.dedup();
        Self { known }
    }

    pub fn apply(&self, text: &str) -> String {
        let mut ranges = secrets(text);
        for value in &self.known {
            ranges.extend(occurrences(text, value).map(|start| start..start + value.len()));
        }
        ranges.sort_unstable_by_key(|range| range.start);
        let (mut redacted, mut done) = (String::with_capacity(text.len()), 0);
        for range in ranges {
            if range.start > done || redacted.is_empty() {
                redacted += &text[done..range.start];
                redacted += PLACEHOLDER;
            }
            done = done.max(range.end);
        }
        redacted + &text[done..]
    }
}

/// `PASSWORD=postgres` is hidden where it is assigned, but hiding every `postgres` would ruin the output.
fn is_distinctive(value: &str) -> bool {
    value.len() >= MIN_KNOWN_BYTES && (value.len() >= 10 || !value.bytes().all(|b| b.is_ascii_lowercase()))
}

fn secrets(text: &str) -> Vec<Range<usize>> {
    let mut ranges = Vec::new();
    keys::find(text, &mut ranges);
    tokens::find(text, &mut ranges);
    values::find(text, &mut ranges);
    url_passwords(text, &mut ranges);
    dsn_passwords(text, &mut ranges);
    arguments::find(text, &mut ranges);
    environment_dump(text, &mut ranges);
    ranges.retain(|range| !range.is_empty() && !text[range.start..].starts_with(PLACEHOLDER));
    ranges
}

fn occurrences<'t>(text: &'t str, needle: &'t str) -> impl Iterator<Item = usize> + 't {
    memchr::memmem::find_iter(text.as_bytes(), needle)
}

/// Each line, with where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split('\n').scan(0, |next, line| Some((std::mem::replace(next, *next + line.len() + 1), line)))
}

/// The length of the run of bytes at the start of `text` that `allowed` accepts.
fn run_length(text: &str, allowed: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|&byte| allowed(byte)).count()
}

fn url_passwords(text: &str, ranges: &mut Vec<Range<usize>>) {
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
fn dsn_passwords(text: &str, ranges: &mut Vec<Range<usize>>) {
    for end in occurrences(text, "@tcp(") {
        let nearby = &text[text.ceil_char_boundary(end.saturating_sub(200))..end];
        let password = nearby.rsplit(char::is_whitespace).next().and_then(|word| word.split_once(':'));
        ranges.extend(password.filter(|(_, rest)| !rest.starts_with("//")).map(|(_, rest)| end - rest.len()..end));
    }
}

/// When `A=1 prog | cat` dies by a signal, Nushell's diagnostic quotes whichever variables come first.
fn environment_dump(text: &str, ranges: &mut Vec<Range<usize>>) {
    let Some(header) = occurrences(text, "Host Environment Variables").next() else { return };
    for (start, line) in lines(text).filter(|&(start, _)| start > header) {
        if let Some(equals) = line.find("\"=\"") {
            ranges.push(start + equals + 3..start + line.strip_suffix('"').unwrap_or(line).len());
        }
    }
}
