//! What an agent sends unasked: updates and permission requests.

use serde::Deserialize;
use serde_json::Value;

use super::content::{CallContent, ContentBlock};
use super::tolerant::tolerant;

#[derive(Clone, Default, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum SessionUpdate {
    AgentMessageChunk(TextChunk),
    AgentThoughtChunk(TextChunk),
    Plan(PlanUpdate),
    ToolCall(Box<CallUpdate>),
    ToolCallUpdate(Box<CallUpdate>),
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::enum_variant_names, reason = "the names are those of the protocol")]
pub enum Progress {
    Pending,
    Completed,
    Failed,
    InProgress,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PermissionKind {
    AllowOnce,
    RejectOnce,
}

tolerant! {
    struct UpdateParams {
        session_id: String,
        update: SessionUpdate,
    }

    struct TextChunk {
        content: ContentBlock,
        #[serde(rename = "_meta")]
        meta: ChunkMeta,
    }

    struct ChunkMeta {
        /// Qwen Code counts each model call here.
        usage: TokenCounts,
    }

    struct TokenCounts {
        input_tokens: Option<u64>,
        output_tokens: Option<u64>,
    }

    struct PlanUpdate {
        entries: Option<Vec<PlanEntry>>,
    }

    struct PlanEntry {
        content: String,
        status: Option<Progress>,
    }

    /// A piece of a tool call. What it leaves out stays as it was.
    struct CallUpdate {
        tool_call_id: Option<String>,
        title: Option<String>,
        kind: Option<String>,
        status: Option<Progress>,
        content: Vec<CallContent>,
        raw_input: Value,
        raw_output: Value,
        #[serde(rename = "_meta")]
        meta: CallMeta,
    }

    struct CallMeta {
        tool_name: Option<String>,
    }

    /// The arguments that mean the same in several agents' tools.
    struct CommonArguments {
        /// ACP has no word for a sub-agent. Qwen Code, opencode and Claude Code share this argument.
        #[serde(rename = "subagent_type")]
        subagent_type: Option<String>,
        prompt: Option<String>,
        /// opencode keeps its plan with a tool.
        todos: Option<Vec<PlanEntry>>,
    }

    struct PermissionParams {
        session_id: String,
        tool_call: CallUpdate,
        options: Vec<PermissionOption>,
    }

    struct PermissionOption {
        option_id: Value,
        kind: Option<PermissionKind>,
    }
}
