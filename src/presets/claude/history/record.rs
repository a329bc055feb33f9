//! A line of a session, with its message's blocks found in the same pass. What is long or rare is left undecoded.

use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use crate::history::programs::format::BadRecord;
use crate::history::programs::lazy::{IMAGE, Lazy, LazyObject};
use crate::history::programs::scalar::Scalar;

pub const FORM: &str = "Claude Code's history";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
pub struct ClaudeRecord<'a> {
    #[serde(rename = "type")]
    pub kind: Scalar<'a>,
    pub uuid: Scalar<'a>,
    pub parent_uuid: Scalar<'a>,
    pub subtype: Lazy<'a>,
    pub version: Scalar<'a>,
    pub timestamp: Scalar<'a>,
    pub request_id: Scalar<'a>,
    pub agent_id: Lazy<'a>,
    pub advisor_model: Lazy<'a>,
    /// Of a `progress` line.
    pub data: Lazy<'a>,
    #[serde(rename = "parentToolUseID")]
    pub parent_tool_use_id: Lazy<'a>,
    /// Of a `queue-operation`.
    pub operation: Lazy<'a>,
    pub content: Lazy<'a>,
    pub has_unknown_model_cost: Lazy<'a>,
    pub session_id: Scalar<'a>,
    pub cwd: Scalar<'a>,
    pub git_branch: Scalar<'a>,
    pub message: ClaudeMessage<'a>,
    pub attachment: Lazy<'a>,
    pub tool_use_result: Lazy<'a>,
    pub permission_decision: Lazy<'a>,
    pub is_meta: Lazy<'a>,
    pub is_compact_summary: Lazy<'a>,
    pub is_sidechain: Scalar<'a>,
    pub is_api_error_message: Lazy<'a>,
    pub request_session_id: Lazy<'a>,
    pub forked_from: Lazy<'a>,
    #[serde(rename = "totalCostUSD")]
    pub total_cost: Lazy<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ClaudeMessage<'a> {
    pub id: Scalar<'a>,
    pub model: Scalar<'a>,
    pub content: ClaudeContent<'a>,
    pub usage: Option<ClaudeUsage<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ClaudeUsage<'a> {
    input_tokens: Scalar<'a>,
    cache_creation_input_tokens: Scalar<'a>,
    cache_read_input_tokens: Scalar<'a>,
    output_tokens: Scalar<'a>,
    cache_creation: Lazy<'a>,
    pub speed: Scalar<'a>,
    pub iterations: Lazy<'a>,
}

#[derive(Default)]
pub enum ClaudeContent<'a> {
    #[default]
    Missing,
    Text(String),
    Blocks(Vec<ClaudeBlock<'a>>),
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct ClaudeBlock<'a> {
    #[serde(rename = "type")]
    pub kind: Scalar<'a>,
    pub text: Lazy<'a>,
    pub thinking: Lazy<'a>,
    pub id: Scalar<'a>,
    pub name: Scalar<'a>,
    pub input: Lazy<'a>,
    pub tool_use_id: Lazy<'a>,
    pub content: Lazy<'a>,
    pub is_error: Lazy<'a>,
}

impl<'a> ClaudeRecord<'a> {
    pub fn parse(line: &'a str) -> Result<Self, BadRecord> {
        let record = match serde_json::from_str(line) {
            Ok(record) => record,
            // Other kinds of record may have anything under `message`.
            Err(_) => Self { kind: Scalar::Text(LazyObject::parse(line)?.get("type").word().into()), ..Self::default() },
        };
        let has_content = !matches!(record.message.content, ClaudeContent::Missing);
        if record.is_message() && !has_content { Err(BadRecord::Unknown(FORM)) } else { Ok(record) }
    }

    pub fn is_message(&self) -> bool {
        matches!(self.kind.word(), "user" | "assistant")
    }

    /// The session that a copied line says it came from.
    pub fn origin(&self) -> Option<&'a str> {
        let named = [self.forked_from.get("sessionId"), self.request_session_id].map(Lazy::word);
        named.into_iter().find(|id| !id.is_empty() && *id != self.session_id.word())
    }

    /// The same for a line and its copies, which may have new uuids. An id alone would not do: gateways reuse them.
    pub fn fingerprint(&self) -> u64 {
        let message = &self.message;
        if message.id.exists() {
            return hash((message.id.word(), message.usage.as_ref().map(|usage| usage.tokens()[0])));
        }
        match message.content.blocks().first().filter(|block| block.tool_use_id.exists()) {
            Some(result) => hash((self.timestamp.word(), result.tool_use_id.word())),
            None => hash((
                self.timestamp.word(),
                message.content.texts(),
                self.attachment.exists().then(|| self.uuid.word()),
            )),
        }
    }
}

pub fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

impl ClaudeUsage<'_> {
    /// The whole input; the parts of it that were read from a cache, written to one, and written for an hour; and the output.
    pub fn tokens(&self) -> [i64; 5] {
        let (read, written) = (self.cache_read_input_tokens.count(), self.cache_creation_input_tokens.count());
        let for_an_hour = self.cache_creation.get("ephemeral_1h_input_tokens").count();
        [self.input_tokens.count() + read + written, read, written, for_an_hour, self.output_tokens.count()]
    }
}

impl<'a> ClaudeContent<'a> {
    pub fn blocks(&self) -> &[ClaudeBlock<'a>] {
        if let Self::Blocks(blocks) = self { blocks } else { &[] }
    }

    pub fn texts(&self) -> Vec<String> {
        let text = |block: &ClaudeBlock| match block.kind.word() {
            "image" => Some(IMAGE.to_owned()),
            _ => block.text.filled(),
        };
        if let Self::Text(text) = self { vec![text.clone()] } else { self.blocks().iter().filter_map(text).collect() }
    }
}

impl<'de: 'a, 'a> Deserialize<'de> for ClaudeContent<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Asked for bytes, serde_json takes a list or a string, even one with an unpaired surrogate.
        deserializer.deserialize_bytes(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = ClaudeContent<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of blocks")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Self::Value, E> {
        Ok(ClaudeContent::Text(String::from_utf8_lossy(bytes).into_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Deserialize::deserialize(serde::de::value::SeqAccessDeserializer::new(blocks)).map(ClaudeContent::Blocks)
    }
}
