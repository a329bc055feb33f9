use serde_json::Value;

use super::{Shape, Typed, WRAPPER_FIELD, scalar};
use crate::text::one_line;

/// Where a reply departs from its shape.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("at {path}, expected {expected} but got {found}")]
pub struct Mismatch {
    /// A cell path, such as `$.2.commits`.
    pub path: String,
    pub expected: String,
    pub found: String,
}

impl Shape {
    /// Finds the JSON in a reply, checks it and converts it.
    pub fn read(&self, reply: &str) -> Result<Typed, Mismatch> {
        let text = without_thinking(reply);
        let mut first_mismatch = None;
        for candidate in candidates(reply) {
            let value = self.unwrap(&candidate);
            // Prose that merely mentions JSON is a fine string.
            if *self == Self::String && !value.is_string() && std::ptr::eq(value, &candidate) {
                continue;
            }
            match self.check(value, "$") {
                Ok(typed) => return Ok(typed),
                Err(mismatch) => drop(first_mismatch.get_or_insert(mismatch)),
            }
        }
        self.read_prose(text).ok_or_else(|| {
            first_mismatch
                .unwrap_or_else(|| self.mismatch("$", format!("text with no valid JSON: \"{}\"", one_line(text, 80))))
        })
    }

    /// Checks a value that must fit exactly. `name` starts the path of a mismatch.
    pub fn check_named(&self, value: &Value, name: &str) -> Result<Typed, Mismatch> {
        self.check(value, name)
    }

    /// Takes off the wrapper that `schema` asks for, or one that a model made up for a list.
    fn unwrap<'a>(&self, value: &'a Value) -> &'a Value {
        let only = value.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.iter().next());
        match (self, only) {
            (Self::Any | Self::Record(_), _) => value,
            (Self::Schema(schema), _) if schema.is_of_an_object() => value,
            (_, Some((name, inner))) if name == WRAPPER_FIELD => inner,
            (Self::List(_) | Self::Table(_), Some((_, inner))) if inner.is_array() => inner,
            _ => value,
        }
    }

    /// A scalar that is the whole reply, or that a sentence presents as its one answer.
    fn read_prose(&self, text: &str) -> Option<Typed> {
        if *self == Self::Any || text.is_empty() {
            return None;
        }
        let read = |text: &str| self.check(&Value::String(text.to_owned()), "$").ok();
        let is_value = |word: &str| match self {
            Self::Bool => matches!(bare(word).to_lowercase().as_str(), "true" | "false"),
            _ => word.contains(|c: char| c.is_ascii_digit()),
        };
        if let Self::Enum(_) = self {
            return read(text).or_else(|| read(bare(text)));
        }
        read(text).or_else(|| {
            let mut values = text.split_whitespace().filter(|word| is_value(word));
            let only = values.next().filter(|_| values.next().is_none())?;
            let (before, after) = text.split_once(only)?;
            // After a count may come what is counted, but not a word that changes it.
            let is_scaled = ["hundred", "thousand", "million", "billion", "trillion", "dozen", "k", "or"]
                .contains(&bare(after.split_whitespace().next().unwrap_or_default()));
            let is_count = matches!(self, Self::Int | Self::Float | Self::Number) && !is_scaled && !before.is_empty();
            let value = if is_count { only } else { &text[before.len()..] };
            is_announced(before).then(|| read(bare(value)))?
        })
    }

    fn check(&self, value: &Value, path: &str) -> Result<Typed, Mismatch> {
        let items = |shape: &Shape, items: &[Value]| {
            let checked = items.iter().enumerate().map(|(index, item)| shape.check(item, &format!("{path}.{index}")));
            checked.collect::<Result<_, _>>().map(Typed::List)
        };
        let typed = match (self, value) {
            (Self::List(item), Value::Array(values)) => return items(item, values),
            (Self::Table(fields), Value::Array(rows)) => return items(&Self::Record(fields.clone()), rows),
            (Self::Record(fields), Value::Object(object)) if !fields.is_empty() => {
                let field = |(name, shape): &(String, Shape)| {
                    let path = format!("{path}.{name}");
                    let value = object
                        .get(name)
                        .or(matches!(shape, Self::Optional(_)).then_some(&Value::Null))
                        .ok_or_else(|| shape.mismatch(&path, "no such field".to_owned()))?;
                    Ok((name.clone(), shape.check(value, &path)?))
                };
                return fields.iter().map(field).collect::<Result<_, _>>().map(Typed::Record);
            }
            (Self::Schema(schema), _) => return schema.check(value).map(|()| Typed::Json(value.clone())),
            (Self::Optional(inner), _) if !value.is_null() => return inner.check(value, path),
            (Self::Enum(choices), Value::String(_) | Value::Number(_) | Value::Bool(_)) => {
                let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().to_owned());
                let alike = || choices.iter().find(|choice| choice.to_lowercase() == text.to_lowercase());
                choices
                    .iter()
                    .find(|choice| **choice == text)
                    .or_else(alike)
                    .map(|choice| Typed::Json(choice.as_str().into()))
            }
            (Self::Any | Self::Optional(_), _)
            | (Self::Record(_), Value::Object(_))
            | (Self::String, Value::String(_))
            | (Self::Bool, Value::Bool(_))
            | (Self::Number, Value::Number(_)) => Some(Typed::Json(value.clone())),
            (Self::Int, Value::Number(number)) => whole(number).map(|int| Typed::Json(int.into())),
            (Self::Float, Value::Number(number)) => number.as_f64().map(Typed::Float),
            (Self::Filesize, Value::Number(number)) => whole(number).map(Typed::Bytes),
            (Self::Filesize, Value::String(text)) => scalar::bytes(text).map(Typed::Bytes),
            (Self::Duration, Value::String(text)) => scalar::nanoseconds(text).map(Typed::Nanoseconds),
            (Self::Datetime, Value::String(text)) => scalar::datetime(text).map(Typed::Datetime),
            // Quotes around a whole reply's number or bool lose nothing.
            (Self::Int | Self::Float | Self::Number | Self::Bool, Value::String(text)) if path == "$" => {
                let inner = serde_json::from_str::<Value>(&text.to_lowercase()).ok().filter(|inner| !inner.is_string());
                inner.and_then(|inner| self.check(&inner, path).ok())
            }
            _ => None,
        };
        typed.ok_or_else(|| self.mismatch(path, describe(value)))
    }

    fn mismatch(&self, path: &str, found: String) -> Mismatch {
        Mismatch { path: path.to_owned(), expected: self.to_string(), found }
    }
}

/// Text without the markup and punctuation around it.
fn bare(text: &str) -> &str {
    text.trim_start_matches(['*', '`', '"']).trim_end_matches(['*', '`', '"', '.', ',', '!'])
}

/// An integer, or a float such as `3.0` that is exactly one.
fn whole(number: &serde_json::Number) -> Option<i64> {
    number.as_i64().or_else(|| number.as_f64().filter(|n| n.fract() == 0.0 && n.abs() < 9e15).map(|n| n as i64))
}

fn describe(value: &Value) -> String {
    let kind = match value {
        Value::Null => return "null".to_owned(),
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int",
        Value::Number(_) => "float",
        Value::String(_) => "string",
        Value::Array(_) => "list",
        Value::Object(_) => "record",
    };
    format!("the {kind} {}", one_line(&value.to_string(), 80))
}

// Finds the JSON in a reply that may also hold prose and code fences. Where there is doubt it finds
// nothing, as a repair turn costs less than a wrong value.

/// Bounds the work on a reply full of brackets that open nothing.
const MAX_ATTEMPTS: usize = 2000;

/// The JSON values of a reply. An answer tends to follow its drafts and examples, so the last comes first.
pub fn candidates(reply: &str) -> Vec<Value> {
    let reply = without_thinking(reply);
    if let Ok(whole) = serde_json::from_str(reply) {
        return vec![whole];
    }
    let mut found: Vec<Value> = (reply.split("```").skip(1).step_by(2))
        .filter_map(|fenced| {
            let after_language = || serde_json::from_str(fenced.trim_start_matches(char::is_alphanumeric));
            serde_json::from_str(fenced).or_else(|_| after_language()).ok()
        })
        .collect();
    if found.is_empty() {
        found = bracketed(reply);
    }
    found.reverse();
    found
}

/// Some models put their reasoning into the answer, ahead of it.
pub fn without_thinking(reply: &str) -> &str {
    let thought = reply.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    thought.map_or(reply, |(_, answer)| answer).trim()
}

/// The arrays and objects in prose.
fn bracketed(reply: &str) -> Vec<Value> {
    let (mut found, mut at) = (Vec::new(), 0);
    for _ in 0..MAX_ATTEMPTS {
        let Some(start) = reply[at..].find(['[', '{']).map(|start| at + start) else { break };
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        at = start + if value.is_some() { values.byte_offset() } else { broken_extent(&reply[start..]) };
        found.extend(value.filter(|value| !could_be_prose(value) || is_announced(&reply[..start])));
    }
    found
}

/// `[1]` is usually a citation, and `[ ]` a check box.
fn could_be_prose(value: &Value) -> bool {
    matches!(value.as_array().map(Vec::as_slice), Some([] | [Value::Number(_)]))
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}

/// Whether the words before a value present it as the answer.
pub fn is_announced(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\n', '*', '`', '"']);
    before.is_empty() || [":", "=", " is", " are", "'s"].iter().any(|lead| before.ends_with(lead))
}

/// How far a bracket that opens no valid JSON reaches. A piece inside it must not pass for the whole answer.
fn broken_extent(text: &str) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(b"[{".contains(&byte)) - i32::from(b"]}".contains(&byte));
        depth == 0
    };
    let looks_like_json = text[1..].trim_start().starts_with(|c: char| "\"'[{-".contains(c) || c.is_ascii_digit());
    text.bytes().position(closes).map_or(if looks_like_json { text.len() } else { 1 }, |at| at + 1)
}
