use serde_json::{Map, Value, json};

use crate::abi::Name;
use crate::host::text::clip;

const MAX_RESULT_BYTES: usize = 64 << 10;
const MAX_ARGUMENT_BYTES: usize = 128 << 10;

/// The kinds of tool that ACP defines. They serve as names: every agent has the same ones, and a
/// permission request often carries no other.
const KINDS: [(&str, &str); 7] = [
    ("read", "Reads files"),
    ("edit", "Creates and changes files"),
    ("delete", "Deletes files"),
    ("move", "Moves and renames files"),
    ("search", "Searches files"),
    ("execute", "Runs commands"),
    ("fetch", "Fetches from the network"),
];

/// What is known of one tool call. Agents send it in pieces, in no fixed order.
#[derive(Default)]
pub struct AcpCall {
    fields: Map<String, Value>,
    /// Its first title, which in some agents is the tool's own name.
    first_title: Option<String>,
}

impl AcpCall {
    pub fn merge(&mut self, update: &Value) {
        let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
        for (key, value) in update.as_object().into_iter().flatten().filter(|(_, value)| !is_empty(value)) {
            self.fields.insert(key.clone(), value.clone());
        }
        self.first_title = self.first_title.take().or_else(|| update["title"].as_str().map(str::to_owned));
    }

    fn field(&self, key: &str) -> &Value {
        self.fields.get(key).unwrap_or(&Value::Null)
    }

    pub fn status(&self) -> &str {
        self.field("status").as_str().unwrap_or("pending")
    }

    pub fn input(&self) -> &Value {
        self.field("rawInput")
    }

    pub fn title(&self) -> Option<&str> {
        self.field("title").as_str()
    }

    fn kind(&self) -> Option<(&'static str, &'static str)> {
        KINDS.into_iter().find(|(kind, _)| self.field("kind") == kind)
    }

    pub fn name(&self) -> String {
        if let Some((kind, _)) = self.kind() {
            return kind.to_owned();
        }
        // A tool of another kind must not pass for one that the user has approved ahead.
        let is_free = |name: &&str| Name::new(name).is_ok() && KINDS.iter().all(|(kind, _)| kind != name);
        let own = [self.field("_meta")["toolName"].as_str(), self.first_title.as_deref(), self.field("kind").as_str()];
        own.into_iter().flatten().find(is_free).unwrap_or("other").to_owned()
    }

    pub fn description(&self) -> &'static str {
        self.kind().map_or("One of the agent's own tools", |(_, description)| description)
    }

    /// The arguments as they are stored.
    pub fn arguments(&self) -> Value {
        match self.input().to_string() {
            _ if self.input().is_null() => json!({}),
            json if json.len() > MAX_ARGUMENT_BYTES => json!({"truncated": clip(&json, MAX_ARGUMENT_BYTES)}),
            _ => self.input().clone(),
        }
    }

    /// What the user is asked to allow: the whole command, the files, or else all the arguments.
    pub fn subject(&self) -> Vec<String> {
        let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let paths: Vec<_> = self.diffs().map(|diff| words(&diff["path"])).collect();
        if self.field("kind") == "execute"
            && let Some(mut rest) = self.input().as_object().cloned()
            && let Some(command) = rest.shift_remove("command")
        {
            // Any other argument, such as a directory, may change what the command does.
            rest.retain(|key, value| !(key == "description" || value.is_null() || *value == false));
            let command = command.as_array().cloned().unwrap_or_else(|| vec![command]);
            return command.iter().map(words).chain((!rest.is_empty()).then(|| json!(rest).to_string())).collect();
        }
        if !paths.is_empty() && self.field("kind") == "edit" {
            return paths;
        }
        let input = Some(self.input()).filter(|input| !input.is_null()).map(words);
        self.title().map(str::to_owned).into_iter().chain(input).collect()
    }

    fn content(&self) -> impl Iterator<Item = &Value> {
        self.field("content").as_array().into_iter().flatten()
    }

    fn diffs(&self) -> impl Iterator<Item = &Value> {
        self.content().filter(|part| part["type"] == "diff")
    }

    pub fn diff(&self) -> Option<String> {
        self.diffs().map(unified_diff).reduce(|all, next| all + &next)
    }

    pub fn result(&self) -> String {
        let text = |part: &Value| match part["type"].as_str() {
            Some("diff") => unified_diff(part),
            _ => block_text(&part["content"]),
        };
        let parts: Vec<_> = self.content().map(text).filter(|text| !text.is_empty()).collect();
        let text = match self.field("rawOutput") {
            Value::String(output) if parts.is_empty() => output.clone(),
            output if parts.is_empty() && !output.is_null() => output.to_string(),
            _ => parts.join("\n"),
        };
        clip(&text, MAX_RESULT_BYTES)
    }
}

/// The text of an ACP content block.
pub fn block_text(block: &Value) -> String {
    let text = [&block["text"], &block["resource"]["text"], &block["uri"]].into_iter().find_map(Value::as_str);
    text.map(str::to_owned).or_else(|| block["type"].as_str().map(|kind| format!("[{kind}]"))).unwrap_or_default()
}

fn unified_diff(part: &Value) -> String {
    let (path, old) = (part["path"].as_str().unwrap_or_default(), part["oldText"].as_str());
    // Past the deadline the diff is longer than it need be, but still right.
    similar::TextDiff::configure()
        .timeout(std::time::Duration::from_millis(200))
        .diff_lines(old.unwrap_or_default(), part["newText"].as_str().unwrap_or_default())
        .unified_diff()
        .header(if old.is_some() { path } else { "/dev/null" }, path)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(update: Value) -> AcpCall {
        let mut call = AcpCall::default();
        call.merge(&update);
        call
    }

    #[test]
    fn a_title_can_not_pass_for_an_approved_kind() {
        assert_eq!(call(json!({"kind": "execute", "title": "read"})).name(), "execute");
        assert_eq!(call(json!({"kind": "other", "title": "read"})).name(), "other");
        assert_eq!(call(json!({"kind": "other", "title": "todowrite"})).name(), "todowrite");
    }

    #[test]
    fn an_unknown_tool_shows_all_its_arguments() {
        let call = call(json!({"title": "Send mail", "rawInput": {"to": "a"}}));
        assert_eq!(call.subject(), ["Send mail", r#"{"to":"a"}"#]);
    }

    #[test]
    fn a_command_is_shown_with_whatever_else_shapes_it() {
        let input = json!({"command": "rm", "description": "Tidy", "is_background": false, "args": ["-r", "a"]});
        assert_eq!(call(json!({"kind": "execute", "rawInput": input})).subject(), ["rm", r#"{"args":["-r","a"]}"#]);
    }

    #[test]
    fn a_new_file_is_a_diff_from_nothing() {
        let call = call(json!({"content": [{"type": "diff", "path": "/a", "oldText": null, "newText": "x\n"}]}));
        assert_eq!(call.diff().unwrap(), "--- /dev/null\n+++ /a\n@@ -0,0 +1 @@\n+x\n");
    }
}
