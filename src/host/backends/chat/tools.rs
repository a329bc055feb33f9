//! Lent tools in the form of the chat completions API.

use serde_json::{Value, json};

use crate::host::lending::{Lending, Tool};

#[derive(Default)]
pub struct RequestedCall {
    index: Option<u64>,
    pub id: String,
    pub name: String,
    /// JSON, as the model wrote it.
    pub arguments: String,
    /// Gemini must be given this back.
    extra: Value,
}

pub fn offered(lending: &Lending) -> Value {
    let offered = |Tool { name, description, schema }| json!({"type": "function", "function": {"name": name, "description": description, "parameters": schema}});
    lending.tools().into_iter().map(offered).collect()
}

/// Adds the pieces of one chunk. Some servers number no call, or give them all one number.
pub fn merge(calls: &mut Vec<RequestedCall>, pieces: &Value) {
    for piece in pieces.as_array().into_iter().flatten() {
        let (index, id, function) =
            (piece["index"].as_u64(), piece["id"].as_str().unwrap_or_default(), &piece["function"]);
        let has_name = function["name"].as_str().is_some_and(|name| !name.is_empty());
        let is_its = |call: &RequestedCall| {
            call.index == index && if id.is_empty() { index.is_some() || !has_name } else { call.id == id }
        };
        let position = calls.iter().rposition(is_its).unwrap_or_else(|| {
            calls.push(RequestedCall { index, id: id.to_owned(), ..RequestedCall::default() });
            calls.len() - 1
        });
        let call = &mut calls[position];
        if has_name {
            call.name = function["name"].as_str().unwrap_or_default().to_owned();
        }
        if !function["arguments"].is_null() {
            call.arguments += &crate::abi::extension::spelled(&function["arguments"]);
        }
        if let Some(extra) = piece.get("extra_content") {
            call.extra = extra.clone();
        }
    }
}

impl RequestedCall {
    /// What is not JSON stays a text, which no tool takes.
    pub fn parsed_arguments(&self) -> Value {
        if self.arguments.trim().is_empty() {
            json!({})
        } else {
            serde_json::from_str(&self.arguments).unwrap_or_else(|_| self.arguments.as_str().into())
        }
    }

    /// As a later request repeats it. Servers refuse arguments that are no object.
    pub fn repeated(&self) -> Value {
        let arguments = Some(self.parsed_arguments()).filter(Value::is_object).unwrap_or(json!({}));
        let mut call = json!({"id": self.id, "type": "function", "function": {"name": self.name, "arguments": arguments.to_string()}});
        if !self.extra.is_null() {
            call["extra_content"] = self.extra.clone();
        }
        call
    }
}
