//! What messages and tool calls hold.

use serde::Serialize;
use serde_json::Value;

use crate::jsonl::tolerant;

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
