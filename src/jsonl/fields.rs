use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, FixedOffset};

use serde::Deserialize;
use serde::de::{DeserializeOwned, Deserializer, MapAccess, Visitor};

use serde_json::value::RawValue;

use crate::text::decode;

/// Why a line of a log or a socket can't be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    #[error("it is longer than 16 MiB")]
    TooLong,

    #[error("it is not a JSON object ({0})")]
    NotJson(String),
}

/// The top-level fields of one JSON line. A value is decoded only when asked for, so a field of
/// an unexpected type reads as absent instead of spoiling the line.
#[derive(Clone)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Fields<'a> {
    pub fn parse(line: &'a str) -> Result<Self, LineError> {
        parse_json(line)
    }

    /// A field as JSON text. Null counts as absent.
    pub fn raw(&self, key: &str) -> Option<&'a RawValue> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        (value.get() != "null").then_some(value)
    }

    pub fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        self.raw(key).and_then(decode_string)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.raw(key).is_some_and(|value| value.get() == "true")
    }

    pub fn value<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?.get()).ok()
    }

    /// When the record was written: RFC 3339, or Unix time in seconds or milliseconds.
    pub fn time(&self) -> Option<DateTime<FixedOffset>> {
        let raw = self.raw("ts").or_else(|| self.raw("time"))?;
        parse_time(&decode_string(raw).unwrap_or(Cow::Borrowed(raw.get())))
    }
}

/// RFC 3339 or ISO 8601 with an offset, or Unix time in seconds or milliseconds.
pub fn parse_time(text: &str) -> Option<DateTime<FixedOffset>> {
    let unix = || {
        let number = text.parse().ok().filter(|number: &f64| number.is_finite())?;
        // 1e11 seconds is the year 5138, and 1e11 milliseconds is 1973.
        let millis = if number < 1e11 { number * 1000.0 } else { number };
        Some(DateTime::from_timestamp_millis(millis.round() as i64)?.fixed_offset())
    };
    DateTime::parse_from_rfc3339(text).ok().or_else(unix).or_else(|| text.parse().ok())
}

/// Decodes a JSON string. An unpaired surrogate, left by a writer that cut UTF-16 text, is replaced.
pub fn decode_string(raw: &RawValue) -> Option<Cow<'_, str>> {
    serde_json::Deserializer::from_str(raw.get()).deserialize_bytes(LossyString).ok()
}

pub fn parse_json<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, LineError> {
    // Serde's own messages quote the input, and count lines from this one.
    serde_json::from_str(text).map_err(|error| {
        LineError::NotJson(match error.classify() {
            _ if text.contains("}\r{") => "its lines end in a bare carriage return".to_owned(),
            serde_json::error::Category::Eof => "it ends early".to_owned(),
            serde_json::error::Category::Data => "it is another kind of value".to_owned(),
            _ => format!("bad syntax, or too deep, at byte {}", error.column()),
        })
    })
}

impl<'de> Deserialize<'de> for Fields<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FieldsVisitor)
    }
}

struct FieldsVisitor;

impl<'de> Visitor<'de> for FieldsVisitor {
    type Value = Fields<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        #[derive(Deserialize)]
        struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

        let mut fields = Vec::with_capacity(8);
        while let Some((Key(key), value)) = map.next_entry()? {
            fields.push((key, value));
        }
        Ok(Fields(fields))
    }
}

struct LossyString;

impl<'de> Visitor<'de> for LossyString {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(decode(bytes).into_owned().into())
    }

    fn visit_borrowed_bytes<E>(self, bytes: &'de [u8]) -> Result<Self::Value, E> {
        Ok(decode(bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_fields_read_as_absent() {
        let fields = Fields::parse(r#"{"role":7,"run":null,"text":"a\ud83db"}"#).unwrap();
        assert_eq!(fields.string("role"), None);
        assert!(fields.raw("run").is_none());
        let text = fields.string("text").unwrap();
        assert!(text.starts_with("a\u{fffd}") && text.ends_with('b'));
    }

    #[test]
    fn times_come_in_three_forms() {
        for ts in [
            "\"2026-01-01T00:00:00Z\"",
            "\"2026-01-01T01:00:00+0100\"",
            "1767225600",
            "1767225600000",
            "\"1767225600\"",
        ] {
            let line = format!("{{\"ts\":{ts}}}");
            assert_eq!(Fields::parse(&line).unwrap().time().unwrap().timestamp(), 1_767_225_600);
        }
    }
}
