//! JSON-RPC's envelope.

use serde_json::Value;

use crate::jsonl::tolerant;

pub const METHOD_NOT_FOUND: i64 = -32601;
pub const AUTH_REQUIRED: i64 = -32000;

tolerant! {
    struct RpcFrame {
        id: Value,
        method: Option<String>,
        params: Value,
        result: Value,
        error: Value,
    }

    struct RpcError {
        code: i64,
        message: Option<String>,
        data: Value,
    }

    /// Where agents put the cause, when `message` only says "Internal error".
    struct RpcErrorData {
        details: Option<String>,
        message: Option<String>,
    }
}

impl RpcError {
    pub fn reason(&self) -> String {
        let data: RpcErrorData = serde_json::from_value(self.data.clone()).unwrap_or_default();
        let details = self.data.as_str().or(data.details.as_deref()).or(data.message.as_deref());
        self.message.as_deref().into_iter().chain(details).map(plain_reason).collect::<Vec<_>>().join(": ")
    }
}

/// Agents pass on the body of their API's error. This gives its code and message, where it is JSON.
pub fn plain_reason(text: &str) -> String {
    let body: Value = serde_json::from_str(text).unwrap_or_default();
    match (body["error"]["code"].as_u64(), body["error"]["message"].as_str()) {
        (Some(code), Some(message)) => format!("{code} {message}"),
        (None, Some(message)) => message.to_owned(),
        _ => text.trim().to_owned(),
    }
}
