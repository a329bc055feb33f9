use std::borrow::Cow;

use serde_json::value::RawValue;

use super::fields::{Fields, decode_string, parse_json};

/// The text of a message's `content`, whatever its shape. Adjacent text parts are one text, and
/// every other part gets a line of its own. A shape that is not known is given as its JSON.
pub fn content_text(content: &RawValue) -> Cow<'_, str> {
    match content.get().as_bytes().first() {
        Some(b'"') => decode_string(content).unwrap_or_default(),
        Some(b'n') => Cow::Borrowed(""),
        Some(b'[') => only_text(content).unwrap_or_else(|| join(parts(content))),
        Some(b'{') => join(vec![content]),
        _ => Cow::Borrowed(content.get()),
    }
}

/// The usual case of one text part, in a single pass.
fn only_text(content: &RawValue) -> Option<Cow<'_, str>> {
    let [part]: [Fields; 1] = serde_json::from_str(content.get()).ok()?;
    part.string("text")
}

fn parts(content: &RawValue) -> Vec<&RawValue> {
    parse_json(content.get().as_bytes()).unwrap_or_else(|_| vec![content])
}

fn join(parts: Vec<&RawValue>) -> Cow<'_, str> {
    let mut joined = Cow::Borrowed("");
    let mut after_text = false;
    for (text, is_text) in parts.into_iter().map(part_text) {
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

fn part_text(part: &RawValue) -> (Cow<'_, str>, bool) {
    let Ok(fields) = serde_json::from_str::<Fields>(part.get()) else {
        return (decode_string(part).unwrap_or(Cow::Borrowed(part.get())), false);
    };
    if let Some(text) = fields.string("text") {
        return (text, true);
    }
    let text = match (fields.string("type").as_deref(), fields.raw("content")) {
        (_, Some(inner)) => content_text(inner),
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
    /// As a part of a message's `content`.
    pub fn part(&self) -> serde_json::Value {
        let mut part = serde_json::json!({"type": "tool_result", "tool_call_id": self.call_id, "content": self.text});
        for (flag, _) in [("is_error", self.failed), ("denied", self.denied)].into_iter().filter(|(_, is_set)| *is_set)
        {
            part[flag] = true.into();
        }
        if let Some(code) = self.exit_code {
            part["exit_code"] = code.into();
        }
        part
    }
}

/// The `tool_result` parts of a message's `content`.
pub fn tool_results(content: &RawValue) -> Vec<ToolResult> {
    let result = |part: &RawValue| {
        let fields: Fields = serde_json::from_str(part.get()).ok()?;
        (fields.string("type")? == "tool_result").then(|| {
            let text = fields.raw("content").map(content_text).unwrap_or_default().into_owned();
            ToolResult {
                call_id: fields.string("tool_call_id").map(Cow::into_owned),
                // v1 has no failure flag: its stock agent uses this prefix.
                failed: fields.is_true("is_error") || text.starts_with("ERROR: "),
                denied: fields.is_true("denied"),
                exit_code: fields.value("exit_code").and_then(|code| code.as_i64()),
                text,
            }
        })
    };
    parts(content).into_iter().filter_map(result).collect()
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
