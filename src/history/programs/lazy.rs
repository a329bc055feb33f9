//! JSON that is decoded only where it is looked at. What is missing or of another type reads as absent.

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::jsonl::{Fields, LineError, decode_string, parse_json, parse_time};

#[derive(Clone, Copy, Default, Deserialize)]
pub struct Lazy<'a>(#[serde(borrow)] Option<&'a RawValue>);

/// An object whose keys have been found.
#[derive(Clone)]
pub struct LazyObject<'a>(Option<Fields<'a>>);

impl<'a> Lazy<'a> {
    pub fn exists(self) -> bool {
        self.0.is_some()
    }

    /// As it is stored.
    pub fn json(self) -> &'a str {
        self.0.map_or("null", RawValue::get)
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        decode_string(self.0?)
    }

    /// A string that is not empty.
    pub fn filled(self) -> Option<String> {
        self.text().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    pub fn string(self) -> String {
        self.filled().unwrap_or_default()
    }

    /// A string with nothing escaped in it, such as a kind or an id.
    pub fn word(self) -> &'a str {
        self.json().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or_default()
    }

    pub fn int(self) -> Option<i64> {
        self.json().parse().ok()
    }

    /// A number of tokens, or 0.
    pub fn count(self) -> i64 {
        self.int().unwrap_or(0).clamp(0, MOST_TOKENS)
    }

    pub fn float(self) -> Option<f64> {
        self.json().parse().ok()
    }

    pub fn is_true(self) -> bool {
        self.json() == "true"
    }

    pub fn time(self) -> Option<DateTime<FixedOffset>> {
        parse_time(self.0?.get().trim_matches('"'))
    }

    pub fn object(self) -> LazyObject<'a> {
        LazyObject(self.json().starts_with('{').then(|| serde_json::from_str(self.json()).ok()).flatten())
    }

    /// One field. For several, `object` is quicker.
    pub fn get(self, key: &str) -> Self {
        self.object().get(key)
    }

    pub fn items(self) -> Vec<Self> {
        self.json().starts_with('[').then(|| serde_json::from_str(self.json()).ok()).flatten().unwrap_or_default()
    }

    /// What has no form in Rust, such as an unpaired surrogate, is kept as its text.
    pub fn value(self) -> Value {
        parse_json(self.json()).unwrap_or_else(|_| self.json().into())
    }

    /// A string, or the text of a list of parts, a line for each. An image is only named.
    pub fn prose(self) -> String {
        let part_text = |part: Self| {
            let part = part.object();
            let is_image = part.get("type").word().to_ascii_lowercase().contains("image") || part.has("inlineData");
            part.get("text").filled().or_else(|| is_image.then(|| IMAGE.to_owned()))
        };
        self.filled().unwrap_or_else(|| self.items().into_iter().filter_map(part_text).collect::<Vec<_>>().join("\n"))
    }
}

pub const IMAGE: &str = "[image]";
/// A count is capped, so that sums can't overflow.
pub const MOST_TOKENS: i64 = 1 << 40;

impl<'a> LazyObject<'a> {
    pub fn parse(record: &'a str) -> Result<Self, LineError> {
        Fields::parse(record).map(|fields| Self(Some(fields)))
    }

    pub fn get(&self, key: &str) -> Lazy<'a> {
        Lazy(self.0.as_ref().and_then(|fields| fields.raw(key)))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).exists()
    }
}

/// The same JSON with only the start of each long string. Finding quotes is far quicker than parsing what is between them.
pub fn with_short_strings(json: &str) -> String {
    const KEPT: usize = 200;
    let bytes = json.as_bytes();
    let is_escaped = |at: usize| bytes[..at].iter().rev().take_while(|byte| **byte == b'\\').count() % 2 == 1;
    let mut quotes = memchr::memchr_iter(b'"', bytes).filter(|at| !is_escaped(*at));
    let (mut short, mut copied) = (String::with_capacity(2048), 0);
    while let Some((open, close)) = quotes.next().zip(quotes.next()) {
        if close - open > KEPT {
            let start = &json[open..json.floor_char_boundary(open + KEPT)];
            short += &json[copied..open + start.find('\\').unwrap_or(start.len())];
            copied = close;
        }
    }
    short + &json[copied..]
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn long_strings_keep_their_start_and_the_json_stays_whole() {
        let record =
            json!({"a": format!("Exit code 3\n{}\\", "\"x\" ".repeat(99)), "b": "say \"\\", "c": ["€".repeat(99)]});
        let short: Value = serde_json::from_str(&with_short_strings(&record.to_string())).unwrap();
        assert_eq!(short, json!({"a": "Exit code 3", "b": "say \"\\", "c": ["€".repeat(66)]}));
    }
}
