//! A type that is given as a JSON Schema.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Mismatch, WRAPPER_FIELD};
use crate::text::one_line;

/// A schema with none of these takes any value, and is more likely a record of types.
const TELLING_KEYWORDS: [&str; 9] = ["type", "properties", "items", "enum", "const", "anyOf", "oneOf", "allOf", "$ref"];

#[derive(Clone, Debug)]
pub struct JsonSchema {
    pub value: Value,
    validator: Arc<jsonschema::Validator>,
}

impl PartialEq for JsonSchema {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl JsonSchema {
    /// Nothing that it refers to is fetched.
    pub fn parse(text: &str) -> Result<Self, String> {
        let value: Value = serde_json::from_str(text).map_err(|error| format!("the schema is not JSON: {error}"))?;
        if TELLING_KEYWORDS.iter().all(|keyword| value.get(keyword).is_none()) {
            return Err("a JSON Schema needs a `type`".to_owned());
        }
        let validator =
            jsonschema::validator_for(&value).map_err(|error| format!("the schema is not valid: {error}"))?;
        Ok(Self { value, validator: validator.into() })
    }

    pub fn is_of_an_object(&self) -> bool {
        self.value["type"] == "object" || self.value.get("properties").is_some()
    }

    /// Wrapping it would move what its references point to.
    pub fn with_object_root(&self) -> Option<Value> {
        if self.is_of_an_object() {
            return Some(self.value.clone());
        }
        let wrapped = json!({"type": "object", "properties": {WRAPPER_FIELD: self.value}, "required": [WRAPPER_FIELD], "additionalProperties": false});
        (!self.value.to_string().contains("\"$ref\"")).then_some(wrapped)
    }

    pub fn check(&self, value: &Value) -> Result<(), Mismatch> {
        self.validator.validate(value).map_err(|error| Mismatch {
            path: format!("${}", error.instance_path().as_str().replace('/', ".")),
            expected: "what the schema says".to_owned(),
            found: format!("this: {}", one_line(&error.to_string(), 200)),
        })
    }
}
