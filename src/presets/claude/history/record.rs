//! A line of a session, with its message's blocks found in the same pass. What is long or rare is left undecoded.

use std::fmt;
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use serde::Deserialize;
use serde::de::{Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};

use crate::history::programs::format::BadRecord;
use crate::history::programs::lazy::{IMAGE, Lazy, LazyObject};
use crate::history::programs::scalar::Scalar;

pub const FORM: &str = "Claude Code's history";

/// Declares a struct whose fields may each be missing. It fills them where they are: serde's own derive gathers
/// them first and then moves them, which shows in a record of this size.
macro_rules! json_object {
    ($name:ident<$text:lifetime> { $($(#[$about:meta])* $key:literal => $field:ident: $kind:ty,)* }) => {
        #[derive(Default)]
        pub struct $name<$text> {
            $($(#[$about])* pub $field: $kind,)*
        }

        impl<$text> Deserialize<$text> for $name<$text> {
            fn deserialize<D: Deserializer<$text>>(deserializer: D) -> Result<Self, D::Error> {
                let mut object = Self::default();
                deserializer.deserialize_map(&mut object)?;
                Ok(object)
            }
        }

        impl<$text> Visitor<$text> for &mut $name<$text> {
            type Value = ();

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<$text>>(self, mut fields: A) -> Result<(), A::Error> {
                #[derive(Deserialize)]
                #[serde(field_identifier)]
                #[expect(non_camel_case_types)]
                enum Key {
                    $(#[serde(rename = $key)] $field,)*
                    #[serde(other)]
                    Other,
                }
                while let Some(key) = fields.next_key()? {
                    match key {
                        $(Key::$field => self.$field = fields.next_value()?,)*
                        Key::Other => drop(fields.next_value::<IgnoredAny>()?),
                    }
                }
                Ok(())
            }
        }
    };
}

json_object! {
    ClaudeRecord<'a> {
        "type" => kind: Scalar<'a>,
        "uuid" => uuid: Scalar<'a>,
        "parentUuid" => parent_uuid: Scalar<'a>,
        "subtype" => subtype: Lazy<'a>,
        "version" => version: Scalar<'a>,
        "timestamp" => timestamp: Scalar<'a>,
        "requestId" => request_id: Scalar<'a>,
        "agentId" => agent_id: Lazy<'a>,
        "advisorModel" => advisor_model: Lazy<'a>,
        /// Of a `progress` line.
        "data" => data: Lazy<'a>,
        "parentToolUseID" => parent_tool_use_id: Lazy<'a>,
        /// Of a `queue-operation`.
        "operation" => operation: Lazy<'a>,
        "content" => content: Lazy<'a>,
        "hasUnknownModelCost" => has_unknown_model_cost: Lazy<'a>,
        "sessionId" => session_id: Scalar<'a>,
        "cwd" => cwd: Scalar<'a>,
        "gitBranch" => git_branch: Scalar<'a>,
        "message" => message: ClaudeMessage<'a>,
        "attachment" => attachment: Lazy<'a>,
        "toolUseResult" => tool_use_result: Lazy<'a>,
        "permissionDecision" => permission_decision: Lazy<'a>,
        "isMeta" => is_meta: Lazy<'a>,
        "isCompactSummary" => is_compact_summary: Lazy<'a>,
        "isSidechain" => is_sidechain: Scalar<'a>,
        "isApiErrorMessage" => is_api_error_message: Lazy<'a>,
        "requestSessionId" => request_session_id: Lazy<'a>,
        "forkedFrom" => forked_from: Lazy<'a>,
        "totalCostUSD" => total_cost: Lazy<'a>,
    }
}

json_object! {
    ClaudeMessage<'a> {
        "id" => id: Scalar<'a>,
        "model" => model: Scalar<'a>,
        "content" => content: ClaudeContent<'a>,
        "usage" => usage: Option<ClaudeUsage<'a>>,
    }
}

json_object! {
    ClaudeUsage<'a> {
        "input_tokens" => input_tokens: Scalar<'a>,
        "cache_creation_input_tokens" => cache_creation_input_tokens: Scalar<'a>,
        "cache_read_input_tokens" => cache_read_input_tokens: Scalar<'a>,
        "output_tokens" => output_tokens: Scalar<'a>,
        "cache_creation" => cache_creation: Lazy<'a>,
        "speed" => speed: Scalar<'a>,
        "iterations" => iterations: Lazy<'a>,
    }
}

#[derive(Default)]
pub enum ClaudeContent<'a> {
    #[default]
    Missing,
    Text(String),
    Blocks(Vec<ClaudeBlock<'a>>),
}

json_object! {
    ClaudeBlock<'a> {
        "type" => kind: Scalar<'a>,
        "text" => text: Lazy<'a>,
        "thinking" => thinking: Lazy<'a>,
        "id" => id: Scalar<'a>,
        "name" => name: Scalar<'a>,
        "input" => input: Lazy<'a>,
        "tool_use_id" => tool_use_id: Lazy<'a>,
        "content" => content: Lazy<'a>,
        "is_error" => is_error: Lazy<'a>,
    }
}

impl<'a> ClaudeRecord<'a> {
    pub fn parse(line: &'a str) -> Result<Self, BadRecord> {
        match serde_json::from_str::<Self>(line) {
            Ok(record) if record.is_message() && matches!(record.message.content, ClaudeContent::Missing) => {
                Err(BadRecord::Unknown(FORM))
            }
            Ok(record) => Ok(record),
            // Other kinds of record may have anything under `message`.
            Err(_) => match LazyObject::parse(line)?.get("type").word() {
                "user" | "assistant" => Err(BadRecord::Unknown(FORM)),
                kind => Ok(Self { kind: Scalar::Text(kind.into()), ..Self::default() }),
            },
        }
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

impl<'de> Deserialize<'de> for ClaudeContent<'de> {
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
