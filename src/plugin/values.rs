//! Plain Rust to Nushell values.

use std::path::Path;

use chrono::{DateTime, FixedOffset, Local};
use nu_protocol::{Span, Value};
use serde_json::Value as Json;

use crate::app::{Result, error};
use crate::shape::Typed;
use crate::text::scrub;

/// Text that is safe to show, or null.
pub fn text(text: Option<impl Into<String>>, span: Span) -> Value {
    text.map_or(Value::nothing(span), |text| Value::string(scrub(text.into()), span))
}

pub fn path(path: &Path, span: Span) -> Value {
    text(Some(path.to_string_lossy()), span)
}

pub fn int(number: Option<i64>, span: Span) -> Value {
    number.map_or(Value::nothing(span), |number| Value::int(number, span))
}

pub fn time(time: Option<DateTime<FixedOffset>>, span: Span) -> Value {
    time.map_or(Value::nothing(span), |time| Value::date(time.with_timezone(&Local).fixed_offset(), span))
}

pub fn elapsed(from: Option<DateTime<FixedOffset>>, to: Option<DateTime<FixedOffset>>, span: Span) -> Value {
    let nanoseconds = from.zip(to).and_then(|(from, to)| (to - from).num_nanoseconds());
    nanoseconds.map_or(Value::nothing(span), |nanoseconds| Value::duration(nanoseconds, span))
}

/// JSON exactly as it is.
pub fn json(value: Json, span: Span) -> Value {
    match value {
        Json::Null => Value::nothing(span),
        Json::Bool(value) => Value::bool(value, span),
        Json::Number(number) => match number.as_i64() {
            Some(int) => Value::int(int, span),
            None => Value::float(number.as_f64().unwrap_or(f64::NAN), span),
        },
        Json::String(text) => Value::string(text, span),
        Json::Array(items) => Value::list(items.into_iter().map(|item| json(item, span)).collect(), span),
        Json::Object(fields) => {
            Value::record(fields.into_iter().map(|(name, value)| (name, json(value, span))).collect(), span)
        }
    }
}

/// JSON with its strings made safe to show, for values that a table prints in its cells.
pub fn safe_json(value: Json, span: Span) -> Value {
    match value {
        Json::String(string) => text(Some(string), span),
        Json::Array(items) => Value::list(items.into_iter().map(|item| safe_json(item, span)).collect(), span),
        Json::Object(fields) => {
            let field = |(name, value): (String, Json)| (scrub(name).into_owned(), safe_json(value, span));
            Value::record(fields.into_iter().map(field).collect(), span)
        }
        other => json(other, span),
    }
}

/// A value as a model reads it. What JSON has no type for is text with its unit.
pub fn readable(value: &Value) -> Result<Json> {
    Ok(match value {
        Value::Nothing { .. } => Json::Null,
        Value::Bool { val, .. } => (*val).into(),
        Value::Int { val, .. } => (*val).into(),
        Value::Float { val, .. } if val.is_finite() => (*val).into(),
        Value::Float { val, .. } => val.to_string().into(),
        Value::String { val, .. } | Value::Glob { val, .. } => val.as_str().into(),
        Value::Date { val, .. } => val.to_rfc3339().into(),
        Value::Duration { val, .. } => {
            nu_protocol::format_duration(*val, nu_protocol::DurationMaxUnit::default()).into()
        }
        Value::Filesize { val, .. } => format!("{} B", val.get()).into(),
        Value::Range { val, .. } => val.to_string().into(),
        Value::CellPath { val, .. } => val.to_string().into(),
        Value::List { vals, .. } => vals.iter().map(readable).collect::<Result<_>>()?,
        Value::Record { val, .. } => {
            Json::Object(val.iter().map(|(name, field)| Ok((name.clone(), readable(field)?))).collect::<Result<_>>()?)
        }
        Value::Error { error, .. } => return Err((**error).clone().into()),
        other => {
            let next_step = "Convert it to text first, or leave it out.";
            return Err(error(
                format!("A model can't read a {}", other.get_type()),
                "this value",
                other.span(),
                next_step,
            ));
        }
    })
}

pub fn typed(value: Typed, span: Span) -> Value {
    match value {
        Typed::Json(value) => safe_json(value, span),
        Typed::Float(number) => Value::float(number, span),
        Typed::Datetime(time) => Value::date(time, span),
        Typed::Nanoseconds(count) => Value::duration(count, span),
        Typed::Bytes(count) => Value::filesize(count, span),
        Typed::List(items) => Value::list(items.into_iter().map(|item| typed(item, span)).collect(), span),
        Typed::Record(fields) => {
            Value::record(fields.into_iter().map(|(name, value)| (name, typed(value, span))).collect(), span)
        }
    }
}
