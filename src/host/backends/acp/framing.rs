//! Finds the JSON-RPC frames in what an agent prints, however it broke, joined or spoiled its lines.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use crate::host::backends::json;

/// The most that is kept of a frame that goes on over several lines.
const MAX_HELD_BYTES: usize = 256 << 10;

#[derive(Debug, PartialEq)]
pub enum Printed {
    Frame(Value),
    /// A frame that can't be read. With its id, whoever waits for it can be told.
    Spoiled {
        id: Option<Value>,
        has_method: bool,
    },
    Chatter(Vec<u8>),
}

#[derive(Default)]
pub struct Framing {
    /// The start of a frame whose end may be on a later line.
    held: Vec<u8>,
}

impl Framing {
    pub fn is_holding(&self) -> bool {
        !self.held.is_empty()
    }

    pub fn take(&mut self, line: &[u8]) -> Vec<Printed> {
        let mut printed = Vec::new();
        if self.is_holding() && json::value(line).is_some_and(|value| is_frame(&value)) {
            printed.push(self.give_up());
        }
        let start = if self.is_holding() || line.starts_with(b"[{") { Some(0) } else { memchr::memchr(b'{', line) };
        let Some(start) = start else { return vec![Printed::Chatter(line.to_vec())] };
        self.held.extend(&line[start..]);
        match json::values(&self.held) {
            Ok(values) => {
                self.held = Vec::new();
                let values = values.into_iter().flat_map(|value| match value {
                    Value::Array(batch) => batch,
                    single => vec![single],
                });
                let frames: Vec<_> = values.filter(is_frame).map(Printed::Frame).collect();
                let chatter = if frames.is_empty() { line } else { &line[..start] };
                printed.extend((!chatter.is_empty()).then(|| Printed::Chatter(chatter.to_vec())));
                printed.extend(frames);
            }
            Err(error) if error.is_eof() && self.held.len() < MAX_HELD_BYTES => {}
            Err(_) => printed.push(self.give_up()),
        }
        printed
    }

    /// Makes what it can of the bytes that are held.
    pub fn give_up(&mut self) -> Printed {
        static KEYS: LazyLock<Option<[Regex; 2]>> = LazyLock::new(|| {
            let envelope = Regex::new(r#""(jsonrpc|sessionUpdate|stopReason)"\s*:"#).ok()?;
            Some([envelope, Regex::new(r#"^[^\[]*?"id"\s*:\s*(\d+|"[^"]*")"#).ok()?])
        });
        let held = std::mem::take(&mut self.held);
        let Some([_, id]) = KEYS.as_ref().filter(|[envelope, _]| envelope.is_match(&held)) else {
            return Printed::Chatter(held);
        };
        let id = id.captures(&held).and_then(|found| json::value(&found[1]));
        Printed::Spoiled { id, has_method: memchr::memmem::find(&held, b"\"method\"").is_some() }
    }
}

fn is_frame(value: &Value) -> bool {
    let has = |key| value.get(key).is_some();
    has("jsonrpc") || has("method") && has("params") || has("id") && (has("result") || has("error") || has("method"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn frames(lines: &[&str]) -> Vec<Printed> {
        let mut framing = Framing::default();
        let printed = lines.iter().flat_map(|line| framing.take(format!("{line}\n").as_bytes()));
        printed.filter(|printed| !matches!(printed, Printed::Chatter(_))).collect()
    }

    #[test]
    fn a_frame_is_found_however_its_lines_are_cut() {
        let whole = r#"{"id":1,"result":{}}"#;
        let frame = || Printed::Frame(json!({"id": 1, "result": {}}));
        assert_eq!(frames(&[&format!("Loading... {whole}")]), [frame()]);
        assert_eq!(frames(&[&format!("{whole}{whole}")]), [frame(), frame()]);
        assert_eq!(frames(&[&format!("[{whole}]")]), [frame()]);
        assert_eq!(frames(&["{", r#""id": 1,"#, r#""result": {}"#, "}"]), [frame()]);
        assert_eq!(frames(&["config: {", whole, r#"{"level":"info"}"#]), [frame()]);
    }

    #[test]
    fn a_spoiled_frame_keeps_its_id() {
        let cut = frames(&[r#"{"jsonrpc":"2.0","id":7,"method":"x","params":{"a":NaN}}"#]);
        assert_eq!(cut, [Printed::Spoiled { id: Some(json!(7)), has_method: true }]);
    }
}
