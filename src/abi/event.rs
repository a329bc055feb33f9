//! The frames of a socket and the lines of a log. The host writes them, and the client and the tables read them.
//!
//! A reader keeps the line itself, so fields and kinds that are not declared here still reach `data` and `--raw`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::content::Content;
use super::extension::spelled;
use super::request::Decision;
use crate::jsonl::Fields;

/// A field of an event. One that is missing, or of another type, reads as its default.
trait Field: Default {
    fn read(fields: &Fields, name: &str) -> Option<Self>;

    fn is_left_out(&self) -> bool {
        false
    }
}

impl Field for String {
    fn read(fields: &Fields, name: &str) -> Option<Self> {
        fields.string(name).map(Into::into)
    }
}

impl Field for Vec<String> {
    fn read(fields: &Fields, name: &str) -> Option<Self> {
        fields.value(name).as_ref().map(words)
    }
}

impl Field for Content {
    fn read(fields: &Fields, name: &str) -> Option<Self> {
        fields.raw(name).map(Self::from)
    }
}

impl Field for bool {
    fn read(fields: &Fields, name: &str) -> Option<Self> {
        Some(fields.is_true(name))
    }

    fn is_left_out(&self) -> bool {
        !self
    }
}

impl<T: Field> Field for Option<T> {
    fn read(fields: &Fields, name: &str) -> Option<Self> {
        Some(T::read(fields, name))
    }

    fn is_left_out(&self) -> bool {
        self.is_none()
    }
}

macro_rules! plain_fields {
    ($($kind:ty),*) => {$(
        impl Field for $kind {
            fn read(fields: &Fields, name: &str) -> Option<Self> {
                fields.value(name)
            }
        }
    )*};
}

plain_fields!(usize, i64, f64, Value, Decision, Vec<ChangedFile>, Vec<Choice>);

/// Declares each kind once, for writing and for reading. Fields are written in their order here.
macro_rules! events {
    (
        $($(#[$about:meta])* $tag:literal => $kind:ident { $($(#[$field_about:meta])* $field:ident: $type:ty),* $(,)? },)*
        ;
        $($(#[$big_about:meta])* $big_tag:literal $(| $alias:literal)? => $big:ident($record:ident),)*
    ) => {
        #[derive(Clone, Debug, Default, PartialEq, Serialize)]
        #[serde(tag = "type")]
        pub enum Event {
            $($(#[$about])* #[serde(rename = $tag)] $kind {
                $($(#[$field_about])* #[serde(skip_serializing_if = "Field::is_left_out")] $field: $type,)*
            },)*
            $($(#[$big_about])* #[serde(rename = $big_tag)] $big(Box<$record>),)*
            #[default]
            Other,
        }

        impl Event {
            pub fn read(fields: &Fields) -> Self {
                match fields.string("type").as_deref().unwrap_or_default() {
                    $($tag => Self::$kind { $($field: Field::read(fields, stringify!($field)).unwrap_or_default(),)* },)*
                    $($big_tag $(| $alias)? => Self::$big($record::read(fields).into()),)*
                    _ => Self::Other,
                }
            }

            pub fn kind(&self) -> &'static str {
                match self {
                    $(Self::$kind { .. } => $tag,)*
                    $(Self::$big(_) => $big_tag,)*
                    Self::Other => "",
                }
            }
        }
    };
}

macro_rules! records {
    ($($(#[$about:meta])* struct $name:ident { $($(#[$field_about:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default)]
        pub struct $name {
            $($(#[$field_about])* #[serde(skip_serializing_if = "Field::is_left_out")] pub $field: $type,)*
        }

        impl $name {
            pub fn read(fields: &Fields) -> Self {
                Self { $($field: Field::read(fields, stringify!($field)).unwrap_or_default(),)* }
            }
        }
    )*};
}

events! {
    /// `input` is the prompt of a run that ended while it was queued. `fork` is the session that this one began as a copy of.
    "start" => Start { id: Option<String>, cwd: Option<String>, input: Option<String>, fork: Option<String> },
    "delta" => Delta { text: String },
    "reasoning_delta" => ReasoningDelta { text: String },
    "done" => Done { status: String },
    "pong" => Pong {},
    // The local host adds the rest of these.
    /// Something worth a line that is no failure, such as a retry.
    "notice" => Notice { text: String },
    /// What the run is waiting for. It is not stored.
    "progress" => Progress { text: String },
    /// The first so many bytes of the answer have turned out to be reasoning.
    "retract" => Retract { bytes: usize },
    /// What the run did to the project's files.
    "changes" => Changes { count: usize, files: Vec<ChangedFile> },
    /// What the agent means to do, as Markdown, for the user to approve.
    "plan" => Plan { text: String },
    /// The whole to-do list, as Markdown.
    "todo" => Todo { text: String },
    /// How many tokens of the model's context are in use.
    "context" => Context { used: i64, size: i64 },
    /// To the question of that id. One that was declined has no text.
    "answer" => Answer { id: String, text: Option<String> },
    ;
    /// A whole message, which may repeat earlier deltas.
    "message" => Message(Message),
    "reasoning_message" => Reasoning(Message),
    "tool_call" | "tool.call" => ToolCall(ToolCall),
    "approval_request" => ApprovalRequest(Approval),
    "approval_result" => ApprovalResult(ApprovalResult),
    "question" => Question(Question),
    /// To the client that lent the command, once the call is allowed. Its answer's message is the result.
    "lent_call" => LentCall(ToolCall),
    "usage" => Usage(Spending),
    "error" => Error(Failure),
}

records! {
    /// Also a line of `messages.jsonl`.
    struct Message {
        role: Option<String>,
        /// The tool that gave it.
        name: Option<String>,
        content: Option<Content>,
        text: Option<String>,
    }

    struct ToolCall {
        id: Option<String>,
        name: Option<String>,
        /// Some versions of CortexFS have the name here.
        tool: Option<String>,
        arguments: Value,
        /// The call in a few words.
        title: Option<String>,
    }

    /// CortexFS sends only the first three.
    struct Approval {
        id: String,
        name: String,
        args: Vec<String>,
        paths: Vec<String>,
        cwd: Option<String>,
        /// The unified diff that the call would apply.
        diff: Option<String>,
        command: Option<String>,
        /// The agent can only allow it for good.
        lasting: bool,
        /// Why the agent wants it, in its own words.
        reason: Option<String>,
        /// What allowing it approves, as Markdown.
        plan: Option<String>,
    }

    struct Question {
        id: String,
        text: String,
        /// Its subject in a word or two.
        header: Option<String>,
        choices: Vec<Choice>,
        /// Several choices may be picked.
        multiple: bool,
        /// It takes the user's own words.
        words: bool,
        /// The answer is neither shown nor stored.
        secret: bool,
    }

    struct ApprovalResult {
        id: String,
        name: String,
        decision: Option<Decision>,
        reason: String,
    }

    struct Spending {
        /// All of it, cached or not.
        input_tokens: Option<i64>,
        output_tokens: Option<i64>,
        /// The part of the input that was read from a cache.
        cached_tokens: Option<i64>,
        /// The part that was written to one, and the part of that which lasts an hour.
        cache_write_tokens: Option<i64>,
        cache_write_1h_tokens: Option<i64>,
        /// How many requests to the model this sums, where that is known.
        requests: Option<i64>,
        model: Option<String>,
        /// In the agent's currency, which is US dollars for all that are known.
        cost: Option<f64>,
    }

    struct Failure {
        code: Option<String>,
        message: String,
        help: Option<String>,
        /// The run goes on.
        recoverable: bool,
        /// The tool that CortexFS refused.
        tool: Option<String>,
    }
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: Option<String>,
}

/// What a run stops for, until the user has answered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Asking {
    Approval(Box<Approval>),
    Question(Box<Question>),
    Call(Box<ToolCall>),
}

impl Asking {
    pub fn in_event(event: &Event) -> Option<Self> {
        match event {
            Event::ApprovalRequest(approval) => Some(Self::Approval(approval.clone())),
            Event::Question(question) => Some(Self::Question(question.clone())),
            Event::LentCall(call) => Some(Self::Call(call.clone())),
            _ => None,
        }
    }

    pub fn event(&self) -> Event {
        match self.clone() {
            Self::Approval(approval) => Event::ApprovalRequest(approval),
            Self::Question(question) => Event::Question(question),
            Self::Call(call) => Event::LentCall(call),
        }
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Approval(approval) => &approval.id,
            Self::Question(question) => &question.id,
            Self::Call(call) => call.id.as_deref().unwrap_or_default(),
        }
    }

    pub fn is_settled_by(&self, event: &Event) -> bool {
        match event {
            Event::ApprovalResult(result) => result.id == self.id() && !matches!(self, Self::Call(_)),
            Event::Answer { id, .. } => id == self.id(),
            Event::Message(message) => {
                message.tool_results().iter().any(|result| result.call_id.as_deref() == Some(self.id()))
            }
            other => matches!(other, Event::Done { .. }),
        }
    }
}

impl Message {
    pub fn new(role: &str, content: Content) -> Self {
        Self { role: Some(role.to_owned()), content: Some(content), ..Self::default() }
    }

    pub fn role(&self) -> &str {
        self.role.as_deref().unwrap_or("assistant")
    }

    pub fn text(&self) -> String {
        self.text.clone().or_else(|| self.content.as_ref().map(Content::text)).unwrap_or_default()
    }

    pub fn tool_results(&self) -> Vec<super::ToolResult> {
        self.content.as_ref().filter(|_| self.role() == "tool").map(Content::tool_results).unwrap_or_default()
    }
}

impl Spending {
    pub fn of_request(input: i64, cached: i64, output: i64, model: Option<String>) -> Self {
        let [input_tokens, cached_tokens, output_tokens] = [input, cached, output].map(Some);
        Self { input_tokens, cached_tokens, output_tokens, model, requests: Some(1), ..Self::default() }
    }

    /// Of several models, the first stands.
    pub fn add(&mut self, more: &Self) {
        let sum = |known: Option<i64>, more: Option<i64>| known.into_iter().chain(more).reduce(i64::saturating_add);
        self.input_tokens = sum(self.input_tokens, more.input_tokens);
        self.output_tokens = sum(self.output_tokens, more.output_tokens);
        self.cached_tokens = sum(self.cached_tokens, more.cached_tokens);
        self.cache_write_tokens = sum(self.cache_write_tokens, more.cache_write_tokens);
        self.cache_write_1h_tokens = sum(self.cache_write_1h_tokens, more.cache_write_1h_tokens);
        self.requests = sum(self.requests, more.requests);
        self.cost = self.cost.into_iter().chain(more.cost).reduce(|known, more| known + more);
        self.model = self.model.take().or_else(|| more.model.clone());
    }

    /// Input and output together.
    pub fn total(&self) -> Option<u64> {
        [self.input_tokens, self.output_tokens].into_iter().flatten().map(i64::unsigned_abs).reduce(u64::saturating_add)
    }
}

impl ToolCall {
    /// The arguments that say what a call is about, best first.
    pub const SUBJECTS: [&str; 9] = ["command", "cmd", "args", "file_path", "filePath", "path", "url", "query", "sql"];

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().or(self.tool.as_deref())
    }

    /// As `summary`, but only the command or path if it has one: the rest may be a whole file.
    pub fn headline(&self) -> String {
        let named = |name: &str| Some(words(&self.arguments[name]).join(" ")).filter(|text| !text.is_empty());
        let name = self.name().unwrap_or_default();
        match (&self.title, Self::SUBJECTS.into_iter().find_map(named), named("pattern")) {
            (None, Some(subject), Some(pattern)) => format!("{name} {pattern} in {subject}"),
            (None, Some(subject), None) => format!("{name} {subject}"),
            // A title often starts with the tool's name once more.
            (Some(title), ..)
                if let Some((again, rest)) = title.split_once(' ')
                    && again != name
                    && again.eq_ignore_ascii_case(name) =>
            {
                format!("{name} {rest}")
            }
            _ => self.summary(),
        }
    }

    /// The tool, and its title or arguments.
    pub fn summary(&self) -> String {
        let arguments = || words(self.arguments.get("args").unwrap_or(&self.arguments)).join(" ");
        format!("{} {}", self.name().unwrap_or_default(), self.title.clone().unwrap_or_else(arguments))
            .trim_end()
            .to_owned()
    }
}

fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(spelled).collect(),
        Value::Object(fields) => fields.values().map(spelled).collect(),
        other => vec![spelled(other)],
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_headline_names_what_a_call_is_about() {
        let headline = |arguments| ToolCall { name: Some("tool".into()), arguments, ..ToolCall::default() }.headline();
        assert_eq!(headline(json!({"replace_all": false, "file_path": "a.rs", "old": "x"})), "tool a.rs");
        assert_eq!(headline(json!({"pattern": "todo", "path": "src"})), "tool todo in src");
        assert_eq!(headline(json!({"to": "a", "count": 2})), "tool a 2");
        assert_eq!(headline(json!("raw text")), "tool raw text");
    }

    #[test]
    fn the_released_forms_are_written_byte_for_byte() {
        for line in [
            r#"{"type":"start","id":"r","cwd":"/"}"#,
            r#"{"type":"message","role":"tool","name":"edit","content":[{"type":"tool_result","tool_call_id":"c","content":""}]}"#,
            r#"{"type":"reasoning_message","role":"assistant","content":"hm"}"#,
            r#"{"type":"tool_call","id":"c","name":"edit","arguments":{},"title":"a"}"#,
            r#"{"type":"approval_request","id":"c","name":"edit","args":[],"paths":["a"],"cwd":"/","diff":"+","lasting":true}"#,
            r#"{"type":"approval_result","id":"c","name":"edit","decision":"deny","reason":"no"}"#,
            r#"{"type":"usage","input_tokens":1,"output_tokens":2,"cached_tokens":0,"model":"m","cost":0.5}"#,
            r#"{"type":"error","code":"EIO","message":"m","help":"h"}"#,
            r#"{"type":"pong"}"#,
        ] {
            assert_eq!(serde_json::to_string(&Event::read(&Fields::parse(line).unwrap())).unwrap(), line);
        }
    }
}
