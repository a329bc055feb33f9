use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::content_text;
use super::fields::Fields;

/// What a frame means to a client. Everything else is `Other`, and still reaches `--events`.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    Start {
        run: Option<String>,
    },
    Delta(String),
    Reasoning,
    /// A whole assistant message, which may repeat earlier deltas.
    Answer(String),
    // The large ones are boxed, as a reply moves thousands of events.
    ToolCall(Box<ToolCall>),
    ToolResult,
    ApprovalRequest(Box<Approval>),
    ApprovalResult {
        id: String,
    },
    /// Something worth a line that is no failure, such as a retry. The local host sends it.
    Notice(String),
    /// What the run is waiting for. The local host sends it, and does not store it.
    Progress(String),
    /// The first so many bytes of the answer have turned out to be reasoning. The local host sends it.
    Retract(usize),
    /// What the run did to the project's files. The local host sends it.
    Changes(Vec<ChangedFile>),
    Error {
        code: String,
        message: String,
        recoverable: bool,
    },
    Done {
        status: String,
    },
    Pong,
    Other,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ChangedFile {
    pub path: String,
    pub status: String,
    /// Lines. A binary file has no counts.
    pub added: Option<u64>,
    pub removed: Option<u64>,
    /// `edit`, `command` or `unknown`.
    #[serde(default)]
    pub by: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub id: Option<String>,
    pub name: String,
    pub arguments: Value,
    /// The call in a few words. The local host sends it.
    pub title: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Approval {
    pub run: String,
    pub id: String,
    pub name: String,
    pub args: Vec<String>,
    /// The unified diff that the call would apply. The local host sends it.
    pub diff: Option<String>,
    /// The rest is from the local host too.
    pub command: Option<String>,
    pub paths: Vec<String>,
    pub cwd: Option<String>,
    /// The agent can only allow it for good.
    pub is_lasting: bool,
}

impl Event {
    pub fn from_fields(fields: &Fields) -> Self {
        let optional = |key| fields.string(key).map(Cow::into_owned);
        let string = |key| optional(key).unwrap_or_default();
        match fields.string("type").as_deref().unwrap_or_default() {
            "delta" => Self::Delta(string("text")),
            "start" => Self::Start { run: optional("run") },
            "reasoning_delta" | "reasoning_message" => Self::Reasoning,
            "message" => match fields.string("role").as_deref() {
                Some("assistant") | None => Self::Answer(Self::text(fields).unwrap_or_default().into_owned()),
                Some("tool") => Self::ToolResult,
                Some(_) => Self::Other,
            },
            "tool_call" | "tool.call" => Self::ToolCall(Box::new(ToolCall {
                id: optional("id"),
                name: optional("name").unwrap_or_else(|| string("tool")),
                arguments: fields.value("arguments").unwrap_or_default(),
                title: optional("title"),
            })),
            "approval_request" => Self::ApprovalRequest(Box::new(Approval {
                run: string("run"),
                id: string("id"),
                name: string("name"),
                args: words(&fields.value("args").unwrap_or_default()),
                diff: optional("diff"),
                command: optional("command"),
                paths: words(&fields.value("paths").unwrap_or_default()),
                cwd: optional("cwd"),
                is_lasting: fields.is_true("lasting"),
            })),
            "approval_result" => Self::ApprovalResult { id: string("id") },
            "notice" => Self::Notice(string("text")),
            "progress" => Self::Progress(string("text")),
            "retract" => Self::Retract(fields.value("bytes").and_then(|bytes| bytes.as_u64()).unwrap_or(0) as usize),
            "changes" => Self::Changes(Vec::deserialize(fields.value("files").unwrap_or_default()).unwrap_or_default()),
            "error" => Self::Error {
                code: string("code"),
                message: string("message"),
                recoverable: fields.is_true("recoverable"),
            },
            "done" => Self::Done { status: string("status") },
            "pong" => Self::Pong,
            _ => Self::Other,
        }
    }

    /// The words that a frame of any type carries, if it has any.
    pub fn text<'a>(fields: &Fields<'a>) -> Option<Cow<'a, str>> {
        if matches!(fields.string("type").as_deref(), Some("tool_call" | "tool.call"))
            && let Self::ToolCall(call) = Self::from_fields(fields)
        {
            return Some(call.summary().into());
        }
        (fields.string("text")).or_else(|| fields.raw("content").map(content_text)).or_else(|| fields.string("message"))
    }
}

impl ToolCall {
    /// The arguments that say what a call is about, best first.
    pub const SUBJECTS: [&str; 8] = ["command", "cmd", "args", "file_path", "filePath", "path", "url", "query"];

    /// As `summary`, but only the command or path if it has one: the rest may be a whole file.
    pub fn headline(&self) -> String {
        let named = |name: &str| Some(words(&self.arguments[name]).join(" ")).filter(|text| !text.is_empty());
        match (&self.title, Self::SUBJECTS.into_iter().find_map(named), named("pattern")) {
            (None, Some(subject), Some(pattern)) => format!("{} {pattern} in {subject}", self.name),
            (None, Some(subject), None) => format!("{} {subject}", self.name),
            _ => self.summary(),
        }
    }

    /// The tool, and its title or arguments.
    pub fn summary(&self) -> String {
        let detail = self.title.clone().unwrap_or_else(|| arguments_summary(&self.arguments));
        format!("{} {detail}", self.name).trim_end().to_owned()
    }
}

/// A call's arguments as plain words.
pub fn arguments_summary(arguments: &Value) -> String {
    words(arguments.get("args").unwrap_or(arguments)).join(" ")
}

fn words(value: &Value) -> Vec<String> {
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(word).collect(),
        Value::Object(fields) => fields.values().map(word).collect(),
        other => vec![word(other)],
    }
}

#[test]
fn a_headline_names_what_a_call_is_about() {
    let headline = |arguments| ToolCall { id: None, name: "tool".into(), arguments, title: None }.headline();
    assert_eq!(headline(serde_json::json!({"replace_all": false, "file_path": "a.rs", "old": "x"})), "tool a.rs");
    assert_eq!(headline(serde_json::json!({"pattern": "todo", "path": "src"})), "tool todo in src");
    assert_eq!(headline(serde_json::json!({"to": "a", "count": 2})), "tool a 2");
    assert_eq!(headline(serde_json::json!("raw text")), "tool raw text");
}
