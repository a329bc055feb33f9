//! JSON that is decoded only where it is looked at. What is missing or of another type reads as absent.

use std::borrow::Cow;

use chrono::{DateTime, FixedOffset};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::abi::{Fields, LineError, decode_string, parse_json, parse_time};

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

    /// A number of tokens, or 0. It is capped so that sums can't overflow.
    pub fn count(self) -> i64 {
        self.int().unwrap_or(0).clamp(0, 1 << 40)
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
        parse_json(self.json().as_bytes()).unwrap_or_else(|_| self.json().into())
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

impl<'a> LazyObject<'a> {
    pub fn parse(record: &'a str) -> Result<Self, LineError> {
        serde_json::from_str(record).or_else(|_| Fields::parse(record.as_bytes())).map(|fields| Self(Some(fields)))
    }

    pub fn get(&self, key: &str) -> Lazy<'a> {
        Lazy(self.0.as_ref().and_then(|fields| fields.raw(key)))
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).exists()
    }
}
