//! What an agent sends unasked: updates and permission requests.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::requests::{ConfigOptions, Menu};
use crate::abi::extension::SlashCommand;
use crate::jsonl::tolerant;
use crate::presets::claude::ClaudeMeta;
use crate::presets::codex::CodexMeta;

#[derive(Clone, Default, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum SessionUpdate {
    AgentMessageChunk(TextChunk),
    AgentThoughtChunk(TextChunk),
    Plan(PlanUpdate),
    ToolCall(Box<CallUpdate>),
    ToolCallUpdate(Box<CallUpdate>),
    Notice(AgentNotice),
    UsageUpdate(UsageUpdate),
    SessionInfoUpdate(SessionInfo),
    ConfigOptionUpdate(ConfigOptions),
    CurrentModeUpdate(Menu),
    AvailableCommandsUpdate(CommandList),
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
    AllowAlways,
    RejectOnce,
}

tolerant! {
    struct UpdateParams {
        session_id: String,
        update: SessionUpdate,
    }

    struct TextChunk {
        content: Value,
        message_id: Option<String>,
        #[serde(rename = "_meta")]
        meta: ChunkMeta,
    }

    struct ChunkMeta {
        /// Qwen Code counts each model call here.
        usage: TokenCounts,
        claude_code: ClaudeMeta,
    }

    struct TokenCounts {
        #[serde(alias = "input_tokens")]
        input_tokens: Option<u32>,
        #[serde(alias = "output_tokens")]
        output_tokens: Option<u32>,
        cached_read_tokens: Option<u32>,
        cached_write_tokens: Option<u32>,
        thought_tokens: Option<u32>,
        total_tokens: Option<u32>,
    }

    struct UsageUpdate {
        /// The tokens in the context, and the most that it holds.
        used: Option<i64>,
        size: Option<i64>,
        /// For the whole session so far.
        cost: SessionCost,
    }

    struct SessionCost {
        amount: Option<f64>,
    }

    struct AgentNotice {
        title: Option<String>,
        #[serde(alias = "message")]
        description: Option<String>,
    }

    struct SessionInfo {
        title: Option<String>,
        #[serde(rename = "_meta")]
        meta: InfoMeta,
    }

    struct InfoMeta {
        codex: CodexMeta,
    }

    struct CommandList {
        available_commands: Vec<SlashCommand>,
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
        content: Option<Vec<CallContent>>,
        locations: Vec<CallLocation>,
        raw_input: Value,
        raw_output: Value,
        #[serde(rename = "_meta")]
        meta: CallMeta,
    }

    struct CallLocation {
        path: String,
    }

    struct CallMeta {
        tool_name: Option<String>,
        claude_code: ClaudeMeta,
        /// The rest is from Codex.
        #[serde(rename = "terminal_output_delta", alias = "terminal_output")]
        terminal_output: TerminalOutput,
        #[serde(rename = "terminal_exit")]
        terminal_exit: CommandExit,
        #[serde(rename = "is_mcp_tool_call", alias = "is_mcp_tool_approval")]
        is_mcp: bool,
    }

    struct TerminalOutput {
        data: String,
    }

    /// Where agents put an exit code in a call's raw output.
    struct CommandExit {
        #[serde(alias = "exit_code", alias = "exit")]
        exit_code: Option<i64>,
        metadata: Option<Box<CommandExit>>,
    }

    /// The arguments that mean the same in several agents' tools.
    struct CommonArguments {
        /// ACP has no word for a sub-agent. Qwen Code, opencode and Claude Code share this argument.
        #[serde(rename = "subagent_type")]
        subagent_type: Option<String>,
        prompt: Option<String>,
        #[serde(alias = "directory", alias = "dir_path", alias = "workdir")]
        cwd: Option<String>,
        #[serde(alias = "replace_all")]
        replace_all: bool,
        #[serde(rename = "is_background", alias = "run_in_background")]
is_background: bool,
/// opencode keeps its plan with a tool.
        todos: Option<Vec<PlanEntry>>,
        /// What leaving plan mode would approve.
        plan: Option<String>,
        #[serde(alias = "justification", alias = "reason")]
        description: Option<String>,
    }

    struct PermissionParams {
        session_id: String,
        tool_call: CallUpdate,
        #[serde(rename = "_meta")]
        meta: CallMeta,
        options: Vec<PermissionOption>,
    }

    struct FormParams {
        session_id: String,
        tool_call_id: Option<String>,
        message: String,
        requested_schema: FormSchema,
    }

    struct FormSchema {
        properties: serde_json::Map<String, Value>,
    }

    struct FormField {
        r#type: String,
        format: String,
        title: Option<String>,
        description: Option<String>,
        #[serde(rename = "oneOf", alias = "anyOf")]
        options: Vec<FormOption>,
        r#enum: Vec<Value>,
        items: Option<Box<FormField>>,
        #[serde(rename = "_meta")]
        meta: InfoMeta,
    }

    struct FormOption {
        r#const: Value,
        title: Option<String>,
        description: Option<String>,
    }

    struct PermissionOption {
        option_id: Value,
        kind: Option<PermissionKind>,
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum PromptBlock<'a> {
    Text { text: &'a str },
    Image { data: &'a str, mime_type: &'a str },
}

tolerant! {
    struct ContentBlock {
        r#type: Option<String>,
        text: Option<String>,
        resource: EmbeddedResource,
        uri: Option<String>,
    }

    struct EmbeddedResource {
        text: Option<String>,
    }

    /// A block, or a file's diff.
    struct CallContent {
        r#type: String,
        content: Value,
        path: String,
        old_text: Option<String>,
        new_text: String,
    }
}

/// The text of a block. Some agents send a list of blocks, or a bare string, where one is due.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(blocks) => blocks.iter().map(text_of).collect(),
        Value::Object(_) => {
            let block: ContentBlock = serde_json::from_value(content.clone()).unwrap_or_default();
            let text = block.text.or(block.resource.text).or(block.uri);
            text.or_else(|| block.r#type.map(|kind| format!("[{kind}]"))).unwrap_or_default()
        }
        other => other.to_string(),
    }
}

impl CallContent {
    pub fn is_diff(&self) -> bool {
        self.r#type == "diff"
    }
}
