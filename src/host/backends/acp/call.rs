use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::content::CallContent;
use super::protocol::updates::{CallUpdate, CommonArguments, Progress};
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
    known: CallUpdate,
    /// Its first title, which in some agents is the tool's own name.
    first_title: Option<String>,
}

impl AcpCall {
    pub fn merge(&mut self, update: CallUpdate) {
        let is_empty = |value: &Value| value.is_null() || *value == json!([]) || *value == json!({});
        let known = &mut self.known;
        self.first_title = self.first_title.take().or_else(|| update.title.clone());
        known.title = update.title.or(known.title.take());
        known.kind = update.kind.or(known.kind.take());
        known.status = update.status.or(known.status);
        known.meta.tool_name = update.meta.tool_name.or(known.meta.tool_name.take());
        if !update.content.is_empty() {
            known.content = update.content;
        }
        if !is_empty(&update.raw_input) {
            known.raw_input = update.raw_input;
        }
        if !is_empty(&update.raw_output) {
            known.raw_output = update.raw_output;
        }
    }

    pub fn status(&self) -> Progress {
        self.known.status.unwrap_or(Progress::Pending)
    }

    fn input(&self) -> &Value {
        &self.known.raw_input
    }

    pub fn common(&self) -> CommonArguments {
        CommonArguments::deserialize(self.input()).unwrap_or_default()
    }

    pub fn title(&self) -> Option<&str> {
        self.known.title.as_deref()
    }

    fn is_of_kind(&self, kind: &str) -> bool {
        self.known.kind.as_deref() == Some(kind)
    }

    fn kind(&self) -> Option<(&'static str, &'static str)> {
        KINDS.into_iter().find(|(kind, _)| self.is_of_kind(kind))
    }

    pub fn name(&self) -> String {
        if let Some((kind, _)) = self.kind() {
            return kind.to_owned();
        }
        // A tool of another kind must not pass for one that the user has approved ahead.
        let is_free = |name: &&str| Name::new(name).is_ok() && KINDS.iter().all(|(kind, _)| kind != name);
        let own = [self.known.meta.tool_name.as_deref(), self.first_title.as_deref(), self.known.kind.as_deref()];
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
        let paths: Vec<_> = self.diffs().map(|diff| diff.path.clone()).collect();
        if self.is_of_kind("execute")
            && let Some(mut rest) = self.input().as_object().cloned()
            && let Some(command) = rest.shift_remove("command")
        {
            // Any other argument, such as a directory, may change what the command does.
            rest.retain(|key, value| !(key == "description" || value.is_null() || *value == false));
            let command = command.as_array().cloned().unwrap_or_else(|| vec![command]);
            return command.iter().map(words).chain((!rest.is_empty()).then(|| json!(rest).to_string())).collect();
        }
        if !paths.is_empty() && self.is_of_kind("edit") {
            return paths;
        }
        let input = Some(self.input()).filter(|input| !input.is_null()).map(words);
        self.title().map(str::to_owned).into_iter().chain(input).collect()
    }

    fn diffs(&self) -> impl Iterator<Item = &CallContent> {
        self.known.content.iter().filter(|part| part.is_diff())
    }

    pub fn diff(&self) -> Option<String> {
        self.diffs().map(unified_diff).reduce(|all, next| all + &next)
    }

    pub fn result(&self) -> String {
        let text = |part: &CallContent| if part.is_diff() { unified_diff(part) } else { part.content.text() };
        let parts: Vec<_> = self.known.content.iter().map(text).filter(|text| !text.is_empty()).collect();
        let text = match &self.known.raw_output {
            Value::String(output) if parts.is_empty() => output.clone(),
            output if parts.is_empty() && !output.is_null() => output.to_string(),
            _ => parts.join("\n"),
        };
        clip(&text, MAX_RESULT_BYTES)
    }
}

fn unified_diff(part: &CallContent) -> String {
    let (path, old) = (part.path.as_str(), part.old_text.as_deref());
    // Past the deadline the diff is longer than it need be, but still right.
    similar::TextDiff::configure()
        .timeout(std::time::Duration::from_millis(200))
        .diff_lines(old.unwrap_or_default(), &part.new_text)
        .unified_diff()
        .header(if old.is_some() { path } else { "/dev/null" }, path)
        .to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(update: Value) -> AcpCall {
        let mut call = AcpCall::default();
        call.merge(serde_json::from_value(update).unwrap());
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
