//! What the host asks of an agent, and the answers.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::PromptBlock;
use super::tolerant::tolerant;
use super::updates::TokenCounts;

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
    "session/new": NewSession { cwd: &'a str, mcp_servers: [(); 0] } -> OpenedSession;
    "session/load": LoadSession { session_id: &'a str, cwd: &'a str, mcp_servers: [(); 0] } -> OpenedSession;
    "session/list": ListSessions { cwd: &'a str } -> SessionPage;
    "session/close": CloseSession { session_id: &'a str } -> ();
    "session/prompt": SendPrompt { session_id: &'a str, prompt: &'a [PromptBlock<'a>] } -> PromptAnswer;
    "session/cancel": CancelPrompt { session_id: &'a str } -> ();
}

pub fn client_info() -> Value {
    json!({"name": "nu_plugin_agent", "version": env!("CARGO_PKG_VERSION")})
}

pub fn client_capabilities() -> Value {
    json!({"fs": {"readTextFile": false, "writeTextFile": false}, "terminal": false})
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    #[default]
    EndTurn,
    Cancelled,
    Refusal,
    MaxTokens,
    MaxTurnRequests,
}

tolerant! {
    /// The answer to `initialize`.
    struct Greeting {
        protocol_version: Value,
        agent_capabilities: AgentCapabilities,
    }

    struct AgentCapabilities {
        load_session: bool,
        session_capabilities: SessionCapabilities,
    }

    struct SessionCapabilities {
        list: Option<Supported>,
        close: Option<Supported>,
    }

    /// An object whose presence is all that it says.
    struct Supported {}

    struct OpenedSession {
        session_id: Option<String>,
    }

    struct SessionPage {
        sessions: Option<Vec<OpenedSession>>,
        next_cursor: Option<String>,
    }

    struct PromptAnswer {
        stop_reason: StopReason,
        usage: TokenCounts,
    }
}
