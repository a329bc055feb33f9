//! Plain Rust to Nushell values.

use std::path::Path;

use chrono::{DateTime, FixedOffset, Local};
use nu_protocol::{Span, Value};
use serde_json::Value as Json;

use crate::app::{Result, error};
use crate::failure::Redactor;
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

/// Without the noise of adding up floats.
pub fn dollars(cost: Option<f64>, span: Span) -> Value {
    cost.map_or(Value::nothing(span), |cost| Value::float((cost * 1e9).round() / 1e9, span))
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

/// The same, with a duration in nanoseconds and a size in bytes, for sums.
pub fn in_base_units(value: &Value) -> Result<Json> {
    match value {
        Value::Duration { val, .. } => Ok((*val).into()),
        Value::Filesize { val, .. } => Ok(val.get().into()),
        Value::List { vals, .. } => vals.iter().map(in_base_units).collect(),
        Value::Record { val, .. } => val
            .iter()
            .map(|(name, field)| Ok((name.clone(), in_base_units(field)?)))
            .collect::<Result<_>>()
            .map(Json::Object),
        other => readable(other),
    }
}

/// A text is judged with the name of its column, which may say that it is a secret.
pub fn redacted(value: Value, redactor: &Redactor) -> Value {
    let span = value.span();
    let field = |(name, value): (String, Value)| {
        let lead = format!("{}: \"", Json::from(name.as_str()));
        let hidden = value.as_str().ok().map(|text| redactor.apply(&format!("{lead}{}\"", redactor.apply(text))));
        let hidden = hidden.as_deref().and_then(|hidden| hidden.strip_prefix(&lead)?.strip_suffix('"'));
        (name, hidden.map_or_else(|| redacted(value, redactor), |hidden| Value::string(hidden, span)))
    };
    match value {
        Value::String { val, .. } => Value::string(redactor.apply(&val), span),
        Value::List { vals, .. } => Value::list(vals.into_iter().map(|item| redacted(item, redactor)).collect(), span),
        Value::Record { val, .. } => Value::record(val.into_owned().into_iter().map(field).collect(), span),
        other => other,
    }
}

pub fn typed(value: Typed, span: Span) -> Value {
    typed_by(value, span, safe_json)
}

/// `of_json` is [`json`] or [`safe_json`].
pub fn typed_by(value: Typed, span: Span, of_json: fn(Json, Span) -> Value) -> Value {
    match value {
        Typed::Json(value) => of_json(value, span),
        Typed::Float(number) => Value::float(number, span),
        Typed::Datetime(time) => Value::date(time, span),
        Typed::Nanoseconds(count) => Value::duration(count, span),
        Typed::Bytes(count) => Value::filesize(count, span),
        Typed::List(items) => Value::list(items.into_iter().map(|item| typed_by(item, span, of_json)).collect(), span),
        Typed::Record(fields) => Value::record(
            fields.into_iter().map(|(name, value)| (name, typed_by(value, span, of_json))).collect(),
            span,
        ),
    }
}
