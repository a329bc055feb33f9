//! Finds the JSON in a reply that may also hold prose and code fences. Where there is doubt it finds
//! nothing, as a repair turn costs less than a wrong value.

use serde_json::Value;

/// Bounds the work on a reply full of brackets that open nothing.
const MAX_ATTEMPTS: usize = 2000;

/// The JSON values of a reply. An answer tends to follow its drafts and examples, so the last comes first.
pub fn candidates(reply: &str) -> Vec<Value> {
    let reply = without_thinking(reply);
    if let Ok(whole) = serde_json::from_str(reply) {
        return vec![whole];
    }
    let mut found: Vec<Value> = (reply.split("```").skip(1).step_by(2))
        .filter_map(|fenced| {
            let after_language = || serde_json::from_str(fenced.trim_start_matches(char::is_alphanumeric));
            serde_json::from_str(fenced).or_else(|_| after_language()).ok()
        })
        .collect();
    if found.is_empty() {
        found = bracketed(reply);
    }
    found.reverse();
    found
}

/// Some models put their reasoning into the answer, ahead of it.
pub fn without_thinking(reply: &str) -> &str {
    let thought = reply.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    thought.map_or(reply, |(_, answer)| answer).trim()
}

/// The arrays and objects in prose.
fn bracketed(reply: &str) -> Vec<Value> {
    let (mut found, mut at) = (Vec::new(), 0);
    for _ in 0..MAX_ATTEMPTS {
        let Some(start) = reply[at..].find(['[', '{']).map(|start| at + start) else { break };
        let mut values = serde_json::Deserializer::from_str(&reply[start..]).into_iter::<Value>();
        let value = values.next().and_then(Result::ok);
        at = start + if value.is_some() { values.byte_offset() } else { broken_extent(&reply[start..]) };
        found.extend(value.filter(|value| !could_be_prose(value) || is_announced(&reply[..start])));
    }
    found
}

/// `[1]` is usually a citation, and `[ ]` a check box.
fn could_be_prose(value: &Value) -> bool {
    matches!(value.as_array().map(Vec::as_slice), Some([] | [Value::Number(_)]))
        || value.as_object().is_some_and(serde_json::Map::is_empty)
}

/// Whether the words before a value present it as the answer.
pub fn is_announced(before: &str) -> bool {
    let before = before.trim_end_matches([' ', '\n', '*', '`', '"']);
    before.is_empty() || [":", "=", " is", " are", "'s"].iter().any(|lead| before.ends_with(lead))
}

/// How far a bracket that opens no valid JSON reaches. A piece inside it must not pass for the whole answer.
fn broken_extent(text: &str) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(b"[{".contains(&byte)) - i32::from(b"]}".contains(&byte));
        depth == 0
    };
    let looks_like_json = text[1..].trim_start().starts_with(|c: char| "\"'[{-".contains(c) || c.is_ascii_digit());
    text.bytes().position(closes).map_or(if looks_like_json { text.len() } else { 1 }, |at| at + 1)
}
