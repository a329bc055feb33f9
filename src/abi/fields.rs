use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, FixedOffset};
use memchr::memchr;
use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::limits::MAX_DEPTH;

/// Why a line of a log or a socket can't be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineError {
    #[error("it is longer than 16 MiB")]
    TooLong,
    #[error("it is nested more than 128 deep")]
    TooDeep,
    #[error("it is not UTF-8")]
    NotUtf8,
    #[error("it is not a JSON object ({0})")]
    NotJson(String),
}

/// The top-level fields of one JSON line. A value is decoded only when asked for, so a field of
/// an unexpected type reads as absent instead of spoiling the line.
#[derive(Clone)]
pub struct Fields<'a>(Vec<(Cow<'a, str>, &'a RawValue)>);

impl<'a> Fields<'a> {
    pub fn parse(line: &'a [u8]) -> Result<Self, LineError> {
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

    pub fn value(&self, key: &str) -> Option<Value> {
        parse_json(self.raw(key)?.get().as_bytes()).ok()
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
    let inner = raw.get().strip_prefix('"')?.strip_suffix('"')?;
    if memchr(b'\\', inner.as_bytes()).is_none() {
        return Some(Cow::Borrowed(inner));
    }
    // The string has been validated. Nearly all have only these escapes, and are quicker to decode by hand.
    let (mut text, mut rest) = (String::with_capacity(inner.len()), inner);
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        text.push_str(&rest[..at]);
        text.push(match rest.as_bytes().get(at + 1) {
            Some(b'n') => '\n',
            Some(b't') => '\t',
            Some(b'"') => '"',
            Some(b'\\') => '\\',
            _ => {
                return serde_json::Deserializer::from_str(raw.get())
                    .deserialize_bytes(LossyString)
                    .ok()
                    .map(Cow::Owned);
            }
        });
        rest = &rest[at + 2..];
    }
    Some(Cow::Owned(text + rest))
}

/// Parses JSON with the ABI's limit on nesting.
pub fn parse_json<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T, LineError> {
    let text = simdutf8::basic::from_utf8(bytes).map_err(|_| LineError::NotUtf8)?;
    if is_too_deep(bytes) {
        return Err(LineError::TooDeep);
    }
    let mut parser = serde_json::Deserializer::from_str(text);
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)).map_err(|error| {
        // Serde's own messages quote the input, and count lines from this one.
        LineError::NotJson(match error.classify() {
            _ if text.contains("}\r{") => "its lines end in a bare carriage return".to_owned(),
            serde_json::error::Category::Eof => "it ends early".to_owned(),
            serde_json::error::Category::Data => "it is another kind of value".to_owned(),
            _ => format!("bad syntax at byte {}", error.column()),
        })
    })
}

fn is_too_deep(json: &[u8]) -> bool {
    if json.len() <= MAX_DEPTH || memchr::memchr2_iter(b'[', b'{', json).nth(MAX_DEPTH).is_none() {
        return false;
    }
    let (mut depth, mut in_string, mut escaped) = (0usize, false, false);
    json.iter().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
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

impl Visitor<'_> for LossyString {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<String, E> {
        Ok(String::from_utf8_lossy(bytes).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1))
    }

    #[test]
    fn nesting_stops_past_128() {
        assert!(parse_json::<Value>(nested(128).as_bytes()).is_ok());
        assert_eq!(Fields::parse(nested(129).as_bytes()).err(), Some(LineError::TooDeep));
        let brackets_in_text = format!("{{\"a\":\"\\\"{}\"}}", "[".repeat(500));
        assert!(Fields::parse(brackets_in_text.as_bytes()).is_ok());
    }

    #[test]
    fn odd_fields_read_as_absent() {
        let fields = Fields::parse(br#"{"role":7,"run":null,"text":"a\ud83db"}"#).unwrap();
        assert_eq!(fields.string("role"), None);
        assert!(fields.raw("run").is_none());
        let text = fields.string("text").unwrap();
        assert!(text.starts_with("a\u{fffd}") && text.ends_with('b'));
    }

    proptest::proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn strings_decode_to_what_was_encoded(text in "[a你\n\t\r\"\\\\/\x01]{0,12}") {
            let line = serde_json::json!({"text": text}).to_string();
            proptest::prop_assert_eq!(Fields::parse(line.as_bytes()).unwrap().string("text").unwrap(), text);
        }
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
            assert_eq!(Fields::parse(line.as_bytes()).unwrap().time().unwrap().timestamp(), 1_767_225_600);
        }
    }
}
