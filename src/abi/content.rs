use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};

use crate::jsonl::{Fields, decode_string, parse_json};

/// A message's `content` as it was written, which may have any shape.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Content(Box<RawValue>);

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl From<&RawValue> for Content {
    fn from(raw: &RawValue) -> Self {
        Self(raw.to_owned())
    }
}

impl Content {
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self(to_raw_value(value).unwrap_or_default())
    }

    /// Text, and the names of the images that came with it.
    pub fn parts(text: &str, images: &[String]) -> Self {
        let images = images.iter().map(|name| json!({"type": "image", "path": name}));
        Self::of(&Vec::from_iter(std::iter::once(json!({"type": "text", "text": text})).chain(images)))
    }

    pub fn text(&self) -> String {
        content_text(&self.0).into_owned()
    }

    pub fn tool_results(&self) -> Vec<ToolResult> {
        tool_results(&self.0)
    }
}

/// The text of a message's `content`, whatever its shape. Adjacent text parts are one text, and
/// every other part gets a line of its own. A shape that is not known is given as its JSON.
pub fn content_text(content: &RawValue) -> Cow<'_, str> {
    text_within(content, 4)
}

/// `depth` is how far parts within parts are followed.
fn text_within(content: &RawValue, depth: u8) -> Cow<'_, str> {
    match content.get().as_bytes().first() {
        Some(b'"') => decode_string(content).unwrap_or_default(),
        Some(b'n') => Cow::Borrowed(""),
        Some(b'[' | b'{') if depth > 0 => only_text(content).unwrap_or_else(|| join(parts(content), depth - 1)),
        _ => Cow::Borrowed(content.get()),
    }
}

/// The usual case of one text part, in a single pass.
fn only_text(content: &RawValue) -> Option<Cow<'_, str>> {
    let [part]: [Fields; 1] = serde_json::from_str(content.get()).ok()?;
    part.string("text")
}

fn parts(content: &RawValue) -> Vec<&RawValue> {
    parse_json(content.get()).unwrap_or_else(|_| vec![content])
}

fn join(parts: Vec<&RawValue>, depth: u8) -> Cow<'_, str> {
    let mut joined = Cow::Borrowed("");
    let mut after_text = false;
    for (text, is_text) in parts.into_iter().map(|part| part_text(part, depth)) {
        if joined.is_empty() {
            joined = text;
        } else {
            if !(joined.ends_with('\n') || is_text && after_text) {
                joined.to_mut().push('\n');
            }
            joined.to_mut().push_str(&text);
        }
        after_text = is_text;
    }
    joined
}

fn part_text(part: &RawValue, depth: u8) -> (Cow<'_, str>, bool) {
    let Ok(fields) = serde_json::from_str::<Fields>(part.get()) else {
        return (decode_string(part).unwrap_or(Cow::Borrowed(part.get())), false);
    };
    if let Some(text) = fields.string("text") {
        return (text, true);
    }
    let text = match (fields.string("type").as_deref(), fields.raw("content")) {
        (_, Some(inner)) => text_within(inner, depth),
        (Some("tool_result" | "text"), None) => Cow::Borrowed(""),
        (Some("image"), None) => match fields.string("path") {
            Some(path) => format!("[image: {path}]").into(),
            None => "[image]".into(),
        },
        _ => Cow::Borrowed(part.get()),
    };
    (text, false)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolResult {
    pub call_id: Option<String>,
    pub text: String,
    pub failed: bool,
    /// These two are the local host's additions.
    pub denied: bool,
    pub exit_code: Option<i64>,
}

impl ToolResult {
    pub fn ending(&self) -> String {
        match self.exit_code {
            _ if self.denied => "✗ denied".to_owned(),
            Some(code) if code != 0 => format!("✗ exit {code}"),
            _ if self.failed => "✗ failed".to_owned(),
            _ => "✓".to_owned(),
        }
    }

    pub fn message(&self, tool: Option<String>) -> super::Message {
        let mut part = json!({"type": "tool_result", "tool_call_id": self.call_id, "content": self.text});
        for (flag, _) in [("is_error", self.failed), ("denied", self.denied)].into_iter().filter(|(_, is_set)| *is_set)
        {
            part[flag] = true.into();
        }
        if let Some(code) = self.exit_code {
            part["exit_code"] = code.into();
        }
        super::Message { name: tool, ..super::Message::new("tool", Content::of(&[part])) }
    }
}

fn tool_results(content: &RawValue) -> Vec<ToolResult> {
    let result = |part: &RawValue| {
        let fields: Fields = serde_json::from_str(part.get()).ok()?;
        (fields.string("type")? == "tool_result").then(|| {
            let text = fields.raw("content").map(content_text).unwrap_or_default().into_owned();
            ToolResult {
                call_id: fields.string("tool_call_id").map(Cow::into_owned),
                // v1 has no failure flag: its stock agent uses this prefix.
                failed: fields.is_true("is_error") || text.starts_with("ERROR: "),
                denied: fields.is_true("denied"),
                exit_code: fields.value("exit_code"),
                text,
            }
        })
    };
    parts(content).into_iter().filter_map(result).collect()
}

/// For all the images of one send. In base64 they still fit the longest line that is read.
pub const MAX_IMAGE_BYTES: usize = 11 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub struct Image {
    pub name: String,
    pub mime_type: String,
    /// It would not fit a request, so it follows on a line of its own.
    #[serde(skip)]
    pub base64: String,
}

impl Image {
    /// `None` unless the bytes start as one of the formats that models take.
    pub fn new(name: &str, bytes: &[u8]) -> Option<Self> {
        let format = match bytes {
            [0x89, b'P', b'N', b'G', ..] => "png",
            [0xff, 0xd8, 0xff, ..] => "jpeg",
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => "gif",
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
            _ => return None,
        };
        Some(Self {
            name: name.to_owned(),
            mime_type: format!("image/{format}"),
            base64: BASE64_STANDARD.encode(bytes),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_has_text() {
        for (json, text) in [
            (r#""plain\n""#, "plain\n"),
            (r#"[{"type":"text","text":"a"},{"type":"text","text":"b"}]"#, "ab"),
            (r#"[{"type":"text","text":"see"},{"type":"image","path":"/p.png"}]"#, "see\n[image: /p.png]"),
            (r#"[{"type":"tool_result","content":[{"type":"text","text":"in"}]}]"#, "in"),
            (r#"{"type":"text","text":"bare"}"#, "bare"),
            (r#"["a","b"]"#, "a\nb"),
            (r#"[{"type":"audio"}]"#, r#"{"type":"audio"}"#),
            (r#"[{"type":"text","text":null}]"#, ""),
            ("[]", ""),
            ("null", ""),
            ("42", "42"),
        ] {
            assert_eq!(content_text(serde_json::from_str(json).unwrap()), text);
        }
    }
}
