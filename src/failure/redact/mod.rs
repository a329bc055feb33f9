//! Hides secrets. `rules.rs` says which.

mod arguments;
mod named;
mod names;
mod programs;
mod prompts;
mod rules;
mod scan;
mod shapes;
mod tokens;
mod urls;
mod values;

use rules::secrets;
pub use scan::PLACEHOLDER;
use scan::occurrences;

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
        let inherited = environment.iter().filter(|(name, value)| names::is_secret_variable(name, value));
        let addresses = environment.iter().map(|(_, value)| value).filter(|value| value.contains("://"));
        let in_addresses = addresses.flat_map(|value| secrets(value).into_iter().map(|range| &value[range]));
        let values = typed
            .chain(after_a_typo)
            .chain(in_addresses)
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
