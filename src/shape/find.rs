//! Finds the JSON in a reply that may also hold prose and code fences.

use serde_json::Value;

/// Bounds the work on a reply full of brackets that open nothing.
const MAX_ATTEMPTS: usize = 2000;

/// The JSON values of a reply, the likeliest answer first.
pub fn candidates(reply: &str) -> Vec<Value> {
    let reply = without_thinking(reply);
    if let Ok(whole) = serde_json::from_str(reply) {
        return vec![whole];
    }
    // An answer tends to follow its drafts, so later fences come first.
    let mut found: Vec<Value> = (reply.split("```").skip(1).step_by(2))
        .filter_map(|fenced| {
            let after_language = || serde_json::from_str(fenced.trim_start_matches(char::is_alphanumeric));
            serde_json::from_str(fenced).or_else(|_| after_language()).ok()
        })
        .collect();
    found.reverse();
    if found.is_empty() {
        found = bracketed(reply);
    }
    found
}

/// Some models put their reasoning into the answer, ahead of it.
pub fn without_thinking(reply: &str) -> &str {
    let thought = reply.trim_start().strip_prefix("<think>").and_then(|rest| rest.split_once("</think>"));
    thought.map_or(reply, |(_, answer)| answer).trim()
}

/// Arrays and objects in prose, longest first: a short one is often a citation such as `[1]`.
fn bracketed(reply: &str) -> Vec<Value> {
    let (mut found, mut rest) = (Vec::new(), reply);
    for _ in 0..MAX_ATTEMPTS {
        let Some(start) = rest.find(['[', '{']) else { break };
        rest = &rest[start..];
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let length = match values.next() {
            Some(Ok(value)) => {
                found.push((values.byte_offset(), value));
                values.byte_offset()
            }
            // A piece of broken JSON must not pass for the whole answer.
            _ => broken_extent(rest),
        };
        rest = &rest[length..];
    }
    found.sort_by_key(|(length, _)| *length);
    found.into_iter().rev().map(|(_, value)| value).collect()
}

/// How far a bracket that opens no valid JSON reaches, if what follows it looks like JSON at all.
fn broken_extent(text: &str) -> usize {
    if !text[1..].trim_start().starts_with(['"', '[', '{']) {
        return 1;
    }
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(b"[{".contains(&byte)) - i32::from(b"]}".contains(&byte));
        depth == 0
    };
    text.bytes().position(closes).map_or(text.len(), |at| at + 1)
}
