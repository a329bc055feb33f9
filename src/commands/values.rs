//! Plain Rust to Nushell values.

use std::path::Path;

use chrono::{DateTime, FixedOffset, Local};
use nu_protocol::{ListStream, PipelineData, Signals, Span, Value};
use serde_json::Value as Json;

use super::{Result, Shell, packed};
use crate::shape::Typed;
use crate::text::scrub;
use crate::ui::Live;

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

impl Shell {
    /// Streams rows, and ends at the first error.
    pub fn rows(&self, rows: impl Iterator<Item = Result<Value>> + Send + 'static) -> PipelineData {
        let head = self.head;
        let rows =
            self.until_stopped(rows).map(move |row| row.unwrap_or_else(|error| Value::error(error.into(), head)));
        PipelineData::list_stream(ListStream::new(rows, head, Signals::empty()), None)
    }

    /// As `rows`, but quicker under a wrapper if `is_plain`: the rows hold only strings, ints, bools,
    /// datetimes and null, and none is waited for, as they are sent in batches.
    pub fn packed_rows(
        &self,
        is_plain: bool,
        rows: impl Iterator<Item = Result<Value>> + Send + 'static,
    ) -> PipelineData {
        if is_plain && self.wants_packed_rows() {
            packed::stream(self.until_stopped(rows), self.head)
        } else {
            self.rows(rows)
        }
    }

    fn until_stopped<I: Iterator<Item = Result<Value>>>(
        &self,
        mut rows: I,
    ) -> impl Iterator<Item = Result<Value>> + use<I> {
        let (shell, mut has_failed) = (self.clone(), false);
        std::iter::from_fn(move || {
            let row = (!has_failed && shell.stop().is_none()).then(|| rows.next())??;
            has_failed = row.is_err();
            Some(row)
        })
    }

    /// Markdown: rendered if it is displayed, and otherwise the exact string.
    pub fn markdown(&self, text: String) -> PipelineData {
        if self.is_displayed() {
            Live::new(self.colour()).text(&text);
            return PipelineData::empty();
        }
        PipelineData::value(Value::string(text, self.head), None)
    }
}
