//! A lent command as a tool: its schema, and the check of a call's arguments.

use serde_json::{Map, Value, json};

use crate::abi::extension::{LentCommand, LentParameter, ParameterRole};
use crate::shape::{Shape, Typed};
use crate::text::{is_hazard, listed};

/// Arguments that fit their command, in the order of its signature.
pub struct CheckedCall<'a> {
    pub command: &'a LentCommand,
    pub values: Vec<(&'a LentParameter, Typed)>,
}

impl LentCommand {
    /// Models take only these characters in a tool's name.
    pub fn tool(&self) -> String {
        self.name.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).take(48).collect()
    }

    pub fn schema(&self) -> Value {
        let properties: Map<_, _> =
            self.parameters.iter().map(|parameter| (parameter.name.clone(), parameter.schema())).collect();
        let required = Vec::from_iter(
            self.parameters.iter().filter(|parameter| parameter.is_required).map(|parameter| &parameter.name),
        );
        json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
    }

    /// The error is for the agent to read.
    pub fn check(&self, arguments: &Value) -> Result<CheckedCall<'_>, String> {
        let names = || listed(self.parameters.iter().map(|parameter| &parameter.name));
        if !(arguments.is_object() || arguments.is_null()) {
            return Err("The arguments must be a JSON object.".to_owned());
        }
        let is_unknown = |name: &&String| self.parameters.iter().all(|parameter| parameter.name != **name);
        if let Some(name) = arguments.as_object().into_iter().flat_map(Map::keys).find(is_unknown) {
            return Err(format!("There is no argument `{name}`. The arguments are: {}.", names()));
        }
        let (mut values, mut left_out) = (Vec::new(), None);
        for parameter in &self.parameters {
            let is_positional = matches!(parameter.role, ParameterRole::Positional | ParameterRole::Rest);
            match (&arguments[&parameter.name], left_out) {
                (Value::Null, _) if parameter.is_required => {
                    return Err(format!("The argument `{}` is missing.", parameter.name));
                }
                (Value::Null, _) => left_out = left_out.or(is_positional.then_some(&parameter.name)),
                (Value::Bool(false), _) if parameter.role == ParameterRole::Switch => {}
                (Value::Array(items), _) if items.is_empty() && parameter.role == ParameterRole::Rest => {}
                (_, Some(earlier)) if is_positional => {
                    return Err(format!("`{}` can be given only with `{earlier}`.", parameter.name));
                }
                (value, _) => values.push((parameter, parameter.check(value)?)),
            }
        }
        Ok(CheckedCall { command: self, values })
    }
}

impl LentParameter {
    fn shapes(&self) -> impl Iterator<Item = Shape> {
        let of_one =
            self.types.iter().filter_map(|text| Shape::parse(if text == "glob" { "string" } else { text }).ok());
        of_one.map(|shape| if self.role == ParameterRole::Rest { Shape::List(shape.into()) } else { shape })
    }

    fn schema(&self) -> Value {
        let mut schema = match &self.shapes().map(|shape| shape.inner_schema()).collect::<Vec<_>>()[..] {
            [only] => only.clone(),
            several => json!({"anyOf": several}),
        };
        let default = self.default.as_ref().map(|default| format!("Default: {default}."));
        let description = [Some(self.description.clone()), default].into_iter().flatten().collect::<Vec<_>>().join(" ");
        if !description.trim().is_empty() {
            schema["description"] = description.trim().into();
        }
        schema
    }

    fn check(&self, value: &Value) -> Result<Typed, String> {
        let checks = self.shapes().map(|shape| shape.check_named(value, &self.name));
        let checked = checks.reduce(|first, next| first.or_else(|mismatch| next.map_err(|_| mismatch)));
        checked
            .ok_or("It takes no value that JSON can hold.")?
            .map_err(|mismatch| format!("An argument does not fit: {mismatch}."))
    }

    /// Whether a text is a pattern here, which the command may expand.
    pub fn is_glob(&self) -> bool {
        self.types == ["glob"]
    }
}

impl CheckedCall<'_> {
    /// The call in Nushell. `spell` gives what stands for each value, by its position.
    pub fn line(&self, spell: impl Fn(usize) -> String) -> String {
        let (mut input, mut words) = (String::new(), vec![self.command.name.clone()]);
        for (position, (parameter, _)) in self.values.iter().enumerate() {
            match parameter.role {
                ParameterRole::Input => input = format!("{} | ", spell(position)),
                ParameterRole::Positional => words.push(spell(position)),
                ParameterRole::Rest => words.push(format!("...{}", spell(position))),
                ParameterRole::Named => words.push(format!("--{} {}", parameter.name, spell(position))),
                ParameterRole::Switch => words.push(format!("--{}", parameter.name)),
            }
        }
        input + &words.join(" ")
    }

    /// As the user would have typed it. It is only ever shown.
    pub fn shown(&self) -> String {
        self.line(|position| match &self.values[position] {
            (parameter, value) if parameter.is_glob() => format!("({} | into glob)", literal(value)),
            (_, value) => literal(value),
        })
    }
}

fn literal(value: &Typed) -> String {
    let list = |items: Vec<String>| format!("[{}]", items.join(", "));
    let record = |fields: Vec<(&String, String)>| {
        format!(
            "{{{}}}",
            Vec::from_iter(fields.iter().map(|(name, value)| format!("{}: {value}", text(name)))).join(", ")
        )
    };
    let of_json = |value: &Value| literal(&Typed::Json(value.clone()));
    match value {
        Typed::Json(Value::String(string)) => text(string),
        Typed::Json(Value::Array(items)) => list(items.iter().map(of_json).collect()),
        Typed::Json(Value::Object(fields)) => {
            record(fields.iter().map(|(name, value)| (name, of_json(value))).collect())
        }
        Typed::Json(other) => other.to_string(),
        Typed::Float(number) => format!("{number:?}"),
        Typed::Datetime(time) => time.to_rfc3339(),
        Typed::Nanoseconds(count) => in_units(
            *count,
            &[("day", 86_400e9), ("hr", 3600e9), ("min", 60e9), ("sec", 1e9), ("ms", 1e6), ("ns", 1.0)],
        ),
        Typed::Bytes(count) => in_units(*count, &[("GB", 1e9), ("MB", 1e6), ("kB", 1e3), ("B", 1.0)]),
        Typed::List(items) => list(items.iter().map(literal).collect()),
        Typed::Record(fields) => record(fields.iter().map(|(name, value)| (name, literal(value))).collect()),
    }
}

fn in_units(count: i64, units: &[(&str, f64)]) -> String {
    let whole = units.iter().find(|(_, size)| count % *size as i64 == 0);
    whole.map(|(unit, size)| format!("{}{unit}", count / *size as i64)).unwrap_or_default()
}

/// Bare only if Nushell could take it for nothing else.
fn text(text: &str) -> String {
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    if is_word && !["true", "false", "null", "inf", "infinity", "nan"].contains(&&*text.to_lowercase()) {
        return text.to_owned();
    }
    let escaped = |c: char| match c {
        '"' | '\\' | '\n' | '\t' => c.escape_default().to_string(),
        _ if is_hazard(c) => c.escape_unicode().to_string(),
        _ => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
