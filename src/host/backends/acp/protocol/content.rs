//! What messages and tool calls hold.

use serde::Serialize;

use super::tolerant::tolerant;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum PromptBlock<'a> {
    Text { text: &'a str },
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
        content: ContentBlock,
        path: String,
        old_text: Option<String>,
        new_text: String,
    }
}

impl ContentBlock {
    pub fn text(&self) -> String {
        let text = self.text.as_ref().or(self.resource.text.as_ref()).or(self.uri.as_ref());
        text.cloned().or_else(|| self.r#type.as_ref().map(|kind| format!("[{kind}]"))).unwrap_or_default()
    }
}

impl CallContent {
    pub fn is_diff(&self) -> bool {
        self.r#type == "diff"
    }
}
