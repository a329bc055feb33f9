//! A short JSON value that is decoded as it is met. For the fields of every line, that is quicker than a [`Lazy`].
//! As there, what is of another type reads as absent.
//!
//! [`Lazy`]: super::lazy::Lazy

use std::borrow::Cow;
use std::fmt;

use chrono::{DateTime, FixedOffset};
use serde::de::{Deserialize, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::lazy::MOST_TOKENS;
use crate::jsonl::parse_time;

#[derive(Default)]
pub enum Scalar<'a> {
    #[default]
    Absent,
    Text(Cow<'a, str>),
    Number(f64),
    Bool(bool),
}

impl Scalar<'_> {
    pub fn exists(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    pub fn word(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    pub fn string(&self) -> String {
        self.word().to_owned()
    }

    /// A string that is not empty.
    pub fn filled(&self) -> Option<String> {
        Some(self.string()).filter(|text| !text.is_empty())
    }

    /// A number of tokens, or 0.
    pub fn count(&self) -> i64 {
        if let Self::Number(number) = self { (*number as i64).clamp(0, MOST_TOKENS) } else { 0 }
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    pub fn time(&self) -> Option<DateTime<FixedOffset>> {
        match self {
            Self::Text(text) => parse_time(text),
            Self::Number(number) => parse_time(&number.to_string()),
            _ => None,
        }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for Scalar<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor)
    }
}

struct ScalarVisitor;

impl<'de> Visitor<'de> for ScalarVisitor {
    type Value = Scalar<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.into()))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Scalar::Text(text.to_owned().into()))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(Scalar::Number(number as f64))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Scalar::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Scalar::Number(number))
    }

    fn visit_bool<E>(self, value: bool) -> Result<Self::Value, E> {
        Ok(Scalar::Bool(value))
    }

    fn visit_unit<E>(self) -> Result<Self::Value, E> {
        Ok(Scalar::Absent)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_seq(items).map(|_| Scalar::Absent)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        IgnoredAny.visit_map(fields).map(|_| Scalar::Absent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_decoded_and_other_types_read_as_absent() {
        let json = r#"["a\/caf\u00e9", 1767225600000, -1, 1e99, true, null, [{"a": 1}], {"a": []}]"#;
        let [text, time, negative, huge, flag, rest @ ..]: [Scalar; 8] = serde_json::from_str(json).unwrap();
        assert_eq!((text.word(), text.count(), time.word()), ("a/café", 0, ""));
        assert_eq!(time.time().unwrap().timestamp(), 1_767_225_600);
        assert_eq!([negative.count(), huge.count()], [0, MOST_TOKENS]);
        assert!(flag.is_true() && !rest.iter().any(Scalar::exists));
    }
}
