//! Typed replies: a type in Nushell's syntax, the words that ask for it, and the check of what came.
//! A reply is only ever read as JSON.

mod check;
mod parse;
mod scalar;
mod schema;

use std::fmt;

use chrono::{DateTime, FixedOffset};
use serde_json::{Map, Value, json};

pub use check::Mismatch;
pub use parse::ShapeError;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Any,
    String,
    Int,
    Float,
    Number,
    Bool,
    Datetime,
    Duration,
    Filesize,
    List(Box<Shape>),
    /// With no fields, any record fits.
    Record(Vec<(String, Shape)>),
    Table(Vec<(String, Shape)>),
    /// One of these strings.
    Enum(Vec<String>),
    /// A field that may be missing or null.
    Optional(Box<Shape>),
    Schema(schema::JsonSchema),
}

static SCALARS: [(&str, Shape); 9] = [
    ("string", Shape::String),
    ("int", Shape::Int),
    ("float", Shape::Float),
    ("number", Shape::Number),
    ("bool", Shape::Bool),
    ("datetime", Shape::Datetime),
    ("duration", Shape::Duration),
    ("filesize", Shape::Filesize),
    ("any", Shape::Any),
];

/// A reply that has passed the check.
#[derive(Clone, Debug, PartialEq)]
pub enum Typed {
    /// Anything that JSON has a type for.
    Json(Value),
    Float(f64),
    Datetime(DateTime<FixedOffset>),
    Nanoseconds(i64),
    Bytes(i64),
    List(Vec<Typed>),
    Record(Vec<(String, Typed)>),
}

/// Servers want an object at the root of a schema, so any other shape goes in this field.
const WRAPPER_FIELD: &str = "value";

impl Shape {
    /// The prompt, followed by the form that the reply must have.
    pub fn prompt(&self, task: &str) -> String {
        format!("{task}\n\n{}", self.instruction())
    }

    /// The prompt of the one repair turn. It stands alone, as a temp run has no history.
    pub fn repair_prompt(&self, task: &str, reply: &str, mismatch: &Mismatch) -> String {
        let quote = |text: &str| text[..text.floor_char_boundary(16 << 10)].to_owned();
        format!(
            "You were asked:\n{}\n\nYou replied:\n{}\n\nThat reply can't be used: {mismatch}. \
             Do not do the task again, only correct the reply.\n\n{}",
            quote(task),
            quote(reply),
            self.instruction()
        )
    }

    pub fn instruction(&self) -> String {
        if let Self::Schema(_) = self {
            return format!("Reply with one JSON value and nothing else. It must fit this JSON Schema:\n{self}");
        }
        format!(
            "Reply with one JSON value and nothing else. Its type is {self}, which in JSON has this form:\n{}",
            self.sketch()
        )
    }

    fn sketch(&self) -> String {
        let object = |fields: &[(String, Shape)]| {
            let field = |(name, shape): &(String, Shape)| format!("{}: {}", json!(name), shape.sketch());
            let fields: Vec<String> = fields.iter().map(field).collect();
            format!("{{{}}}", if fields.is_empty() { "...".to_owned() } else { fields.join(", ") })
        };
        match self {
            Self::List(item) => format!("[{}, ...]", item.sketch()),
            Self::Record(fields) => object(fields),
            Self::Table(fields) => format!("[{}, ...]", object(fields)),
            Self::Any | Self::Schema(_) => "<any JSON value>".to_owned(),
            Self::Enum(choices) => format!(
                "<one of {}>",
                choices.iter().map(|choice| json!(choice).to_string()).collect::<Vec<_>>().join(", ")
            ),
            Self::Optional(inner) => format!("{} or null", inner.sketch()),
            Self::String => "<string>".to_owned(),
            Self::Int => "<integer>".to_owned(),
            Self::Float | Self::Number => "<number>".to_owned(),
            Self::Bool => "<true or false>".to_owned(),
            Self::Datetime => "<RFC 3339 string, such as \"2024-05-01T12:00:00Z\">".to_owned(),
            Self::Duration => "<string with a unit of ms, sec, min, hr or day, such as \"90sec\">".to_owned(),
            Self::Filesize => "<string with a unit of B, kB, MB or GB, such as \"1.5MB\">".to_owned(),
        }
    }

    /// A JSON Schema whose root is an object. `read` takes a reply with or without that wrapping.
    pub fn schema(&self) -> Option<Value> {
        match self {
            // A wrapper could not be told from the answer.
            Self::Any => None,
            Self::Record(_) => Some(self.inner_schema()),
            Self::Schema(schema) => schema.with_object_root(),
            _ => Some(Self::Record(vec![(WRAPPER_FIELD.to_owned(), self.clone())]).inner_schema()),
        }
    }

    pub fn inner_schema(&self) -> Value {
        let quantity = |units: &str| json!({"type": "string", "pattern": format!("^-?[0-9]+(\\.[0-9]+)?({units})$")});
        match self {
            Self::Any | Self::Schema(_) => json!({}),
            Self::Enum(choices) => json!({"type": "string", "enum": choices}),
            // A strict schema requires every field.
            Self::Optional(inner) => json!({"anyOf": [inner.inner_schema(), {"type": "null"}]}),
            Self::String => json!({"type": "string"}),
            Self::Int => json!({"type": "integer"}),
            Self::Float | Self::Number => json!({"type": "number"}),
            Self::Bool => json!({"type": "boolean"}),
            Self::Datetime => json!({"type": "string", "format": "date-time"}),
            Self::Duration => quantity("ns|us|ms|sec|min|hr|day|wk"),
            Self::Filesize => quantity("B|kB|MB|GB|TB|KiB|MiB|GiB|TiB"),
            Self::List(item) => json!({"type": "array", "items": item.inner_schema()}),
            Self::Table(fields) => json!({"type": "array", "items": Self::Record(fields.clone()).inner_schema()}),
            Self::Record(fields) if fields.is_empty() => json!({"type": "object"}),
            Self::Record(fields) => {
                let properties: Map<_, _> =
                    fields.iter().map(|(name, shape)| (name.clone(), shape.inner_schema())).collect();
                let required: Vec<_> = properties.keys().collect();
                json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
            }
        }
    }
}

fn is_word_char(c: char) -> bool {
    !c.is_whitespace() && !"<>,:?\"'`".contains(c)
}

fn quoted(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(is_word_char);
    let quote = ["\"", "'", "`"].into_iter().find(|quote| !name.contains(quote)).filter(|_| !is_bare);
    format!("{0}{name}{0}", quote.unwrap_or_default())
}

/// Nushell's syntax, which parses back to the same shape.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, fields) = match self {
            Self::List(item) => return write!(f, "list<{item}>"),
            Self::Enum(choices) => {
                return write!(
                    f,
                    "enum<{}>",
                    choices.iter().map(|choice| quoted(choice)).collect::<Vec<_>>().join(", ")
                );
            }
            Self::Optional(inner) => return inner.fmt(f),
            Self::Schema(schema) => return schema.value.fmt(f),
            Self::Record(fields) => ("record", fields),
            Self::Table(fields) => ("table", fields),
            scalar => {
                return f.write_str(SCALARS.iter().find(|(_, shape)| shape == scalar).map_or("any", |found| found.0));
            }
        };
        let field = |(name, shape): &(String, Shape)| {
            format!("{}{}: {shape}", quoted(name), if matches!(shape, Self::Optional(_)) { "?" } else { "" })
        };
        match fields.iter().map(field).collect::<Vec<_>>().join(", ") {
            fields if fields.is_empty() => f.write_str(kind),
            fields => write!(f, "{kind}<{fields}>"),
        }
    }
}

#[cfg(test)]
mod tests;
