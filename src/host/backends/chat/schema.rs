//! How a server is asked for a reply of a given shape.

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SchemaForm {
    /// The only form that OpenAI enforces.
    Strict,
    Plain,
    /// The prompt alone asks for it.
    Unasked,
}

impl SchemaForm {
    pub fn first_for(schema: &Value) -> Self {
        if can_be_strict(schema) { Self::Strict } else { Self::Plain }
    }
}

pub fn response_format(schema: &Value, form: SchemaForm) -> Option<Value> {
    let described = match form {
        SchemaForm::Strict => json!({"name": "reply", "schema": schema, "strict": true}),
        SchemaForm::Plain => json!({"name": "reply", "schema": schema}),
        SchemaForm::Unasked => return None,
    };
    Some(json!({"type": "json_schema", "json_schema": described}))
}

/// A strict schema gives every value a type, and every object all of its fields and no others.
fn can_be_strict(schema: &Value) -> bool {
    match schema["type"].as_str() {
        Some("object") => schema["properties"].as_object().is_some_and(|fields| {
            let required = schema["required"].as_array().map_or(0, Vec::len);
            schema["additionalProperties"] == false && required == fields.len() && fields.values().all(can_be_strict)
        }),
        Some("array") => can_be_strict(&schema["items"]),
        Some(_) => true,
        None => {
            schema["type"].is_array()
                || schema["anyOf"].as_array().is_some_and(|choices| choices.iter().all(can_be_strict))
        }
    }
}
