//! What the host asks of an agent, and the answers.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::updates::{PromptBlock, TokenCounts};
use crate::jsonl::tolerant;

pub const PROTOCOL_VERSION: u64 = 1;

pub trait RpcMethod: Serialize {
    const NAME: &str;
    type Answer: DeserializeOwned + Default;
}

/// Declares each method's parameters, its name, and the type of its answer.
macro_rules! methods {
    ($($name:literal: $params:ident { $($(#[$about:meta])* $field:ident: $kind:ty),* $(,)? } -> $answer:ty;)*) => {$(
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $params<'a> {
            $($(#[$about])* pub $field: $kind,)*
        }

        impl RpcMethod for $params<'_> {
            const NAME: &'static str = $name;
            type Answer = $answer;
        }
    )*};
}

methods! {
    "initialize": Initialize { protocol_version: u64, client_info: &'a Value, client_capabilities: &'a Value } -> Greeting;
    "session/new": NewSession { #[serde(flatten)] setup: &'a SessionSetup } -> OpenedSession;
    "session/resume": ResumeSession { session_id: &'a str, #[serde(flatten)] setup: &'a SessionSetup } -> OpenedSession;
    "session/load": LoadSession { session_id: &'a str, #[serde(flatten)] setup: &'a SessionSetup } -> OpenedSession;
    "session/fork": ForkSession { session_id: &'a str, #[serde(flatten)] setup: &'a SessionSetup } -> OpenedSession;
    "session/list": ListSessions { cwd: &'a str } -> SessionPage;
    "session/close": CloseSession { session_id: &'a str } -> ();
    "session/delete": DeleteSession { session_id: &'a str } -> ();
    "session/set_title": SetTitle { session_id: &'a str, title: &'a str } -> ();
    "session/set_mode": SetMode { session_id: &'a str, mode_id: &'a Value } -> ();
    "session/set_model": SetModel { session_id: &'a str, model_id: &'a Value } -> ();
    "session/set_config_option": SetConfigOption {
        session_id: &'a str,
        config_id: &'a str,
        value: &'a Value,
        #[serde(skip_serializing_if = "Option::is_none")]
        r#type: Option<&'a str>,
    } -> ConfigOptions;
    "session/prompt": SendPrompt { session_id: &'a str, prompt: &'a [PromptBlock<'a>] } -> PromptAnswer;
    "session/cancel": CancelPrompt { session_id: &'a str } -> ();
    "_session/steering": SteerPrompt {
        session_id: &'a str,
        prompt: &'a [PromptBlock<'a>],
        #[serde(rename = "_meta")]
        meta: Value,
    } -> SteeringAnswer;
}

/// What every request that opens a session has.
#[derive(Clone, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionSetup {
    pub cwd: String,
    pub mcp_servers: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub system_prompt: Option<Value>,
    #[serde(rename = "_meta", skip_serializing_if = "Option::is_none")]
    pub meta: Option<Value>,
}

pub fn client_info() -> Value {
    json!({"name": "nu_plugin_agent", "version": env!("CARGO_PKG_VERSION")})
}

pub fn client_capabilities() -> Value {
    json!({
        "fs": {"readTextFile": false, "writeTextFile": false},
        "terminal": false,
        "elicitation": {"form": {}},
        // Without this, warnings come as part of the answer.
        "session": {"notices": {}},
        // Without this, Claude Code never sends a background sub-agent's answer.
        "_meta": {"subagent-transcript": true},
    })
}

tolerant! {
    /// The answer to `initialize`.
    struct Greeting {
        protocol_version: Value,
        agent_capabilities: AgentCapabilities,
        agent_info: AgentInfo,
        #[serde(rename = "_meta")]
        meta: GreetingMeta,
    }

    struct GreetingMeta {
        steering: SteeringSupport,
    }

    struct SteeringSupport {
        supported: bool,
    }

    struct SteeringAnswer {
        outcome: String,
    }

    struct AgentInfo {
        name: String,
    }

    struct PromptCapabilities {
        image: bool,
    }

    struct AgentCapabilities {
        load_session: bool,
        prompt_capabilities: PromptCapabilities,
        session_capabilities: SessionCapabilities,
        #[serde(rename = "_meta")]
        meta: CapabilityMeta,
    }

    struct CapabilityMeta {
        /// It sends `_auth/status_update`.
        auth_status: Option<Supported>,
    }

    struct SessionCapabilities {
        list: Option<Supported>,
        close: Option<Supported>,
        resume: Option<Supported>,
        delete: Option<Supported>,
        fork: Option<Supported>,
        system_prompt: Option<Supported>,
    }

    /// An object whose presence is all that it says.
    struct Supported {}

    struct OpenedSession {
        session_id: Option<String>,
        config_options: Vec<ConfigOption>,
        modes: Menu,
        models: Menu,
    }

    struct SessionPage {
        sessions: Option<Vec<OpenedSession>>,
        next_cursor: Option<String>,
    }

    struct PromptAnswer {
        stop_reason: Option<String>,
        usage: TokenCounts,
        #[serde(rename = "_meta")]
        meta: AnswerMeta,
    }

    struct AnswerMeta {
        quota: Quota,
    }

    struct Quota {
        /// Older versions of Gemini CLI count only here.
        #[serde(rename = "token_count")]
        token_count: TokenCounts,
        #[serde(rename = "model_usage")]
        model_usage: Vec<ModelUsage>,
    }

    struct ModelUsage {
        model: Option<String>,
    }
}

tolerant! {
    struct ConfigOption {
        id: String,
        category: Option<String>,
        current_value: Value,
        options: Vec<ConfigValue>,
    }

    /// A value, or a group of them.
    struct ConfigValue {
        value: Value,
        options: Vec<ConfigValue>,
    }

    struct ConfigOptions {
        config_options: Vec<ConfigOption>,
    }

    /// A session's modes, or its models.
    struct Menu {
        #[serde(rename = "currentModeId", alias = "currentModelId")]
        current: Value,
        #[serde(rename = "availableModes", alias = "availableModels")]
        available: Vec<MenuItem>,
    }

    struct MenuItem {
        #[serde(alias = "modelId")]
        id: Value,
    }
}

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
