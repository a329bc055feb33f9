use std::rc::Rc;

use serde_json::{Value, json};

use super::fault::{Fault, Result};
use super::run::LiveRun;
use super::store::{Definition, Root, StoredSession};
use super::text::stamped;
use crate::abi::extension::SendOptions;

/// The most answer or reasoning of one run, as JSON. Its stored line stays within what readers take.
const MAX_TEXT_BYTES: usize = 8 << 20;
/// The most frames that one run keeps for its clients.
const MAX_FEED_BYTES: usize = 64 << 20;

/// A run as its back end sees it: what was asked, and where the results go.
pub struct HostTurn {
    pub root: Root,
    pub run: Rc<LiveRun>,
    pub definition: Definition,
    pub options: SendOptions,
    pub answer: BoundedText,
    pub reasoning: BoundedText,
    /// Input and output together, if the back end said.
    pub tokens: Option<u64>,
}

#[derive(Default)]
pub struct BoundedText {
    pub text: String,
    encoded_bytes: usize,
}

impl BoundedText {
    fn push(&mut self, text: &str) -> Result<()> {
        let escaped = |byte: u8| match byte {
            b'\n' | b'\t' | b'\r' | b'"' | b'\\' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        self.encoded_bytes += text.bytes().map(escaped).sum::<usize>();
        if self.encoded_bytes > MAX_TEXT_BYTES {
            return Err(too_long("8 MiB of text"));
        }
        self.text.push_str(text);
        Ok(())
    }
}

fn too_long(limit: &str) -> Fault {
    Fault::new("EMSGSIZE", format!("the reply passed the limit of {limit}"))
        .help("The model may be repeating itself. What came before the limit is kept.")
}

impl HostTurn {
    pub fn new(root: Root, run: Rc<LiveRun>, definition: Definition, options: SendOptions) -> Self {
        Self {
            root,
            run,
            definition,
            options,
            answer: BoundedText::default(),
            reasoning: BoundedText::default(),
            tokens: None,
        }
    }

    pub fn input(&self) -> &str {
        &self.run.opening.input
    }

    pub fn session(&self) -> Option<&StoredSession> {
        self.run.session.as_ref()
    }

    pub fn has_shown_text(&self) -> bool {
        !(self.answer.text.is_empty() && self.reasoning.text.is_empty())
    }

    pub fn say(&mut self, text: &str) -> Result<()> {
        self.answer.push(text)?;
        if text.is_empty() { Ok(()) } else { self.show(json!({"type": "delta", "text": text})) }
    }

    pub fn think(&mut self, text: &str) -> Result<()> {
        self.reasoning.push(text)?;
        if text.is_empty() { Ok(()) } else { self.show(json!({"type": "reasoning_delta", "text": text})) }
    }

    /// Tells the user something that is not part of the answer.
    pub fn notice(&self, text: &str) -> Result<()> {
        self.record(json!({"type": "notice", "text": text}))
    }

    pub fn usage(&mut self, input: u64, output: u64) -> Result<()> {
        self.tokens = Some(self.tokens.unwrap_or(0).saturating_add(input).saturating_add(output));
        self.record(json!({"type": "usage", "input_tokens": input, "output_tokens": output}))
    }

    pub fn tool_result(&self, id: &str, name: &str, text: &str, failed: bool) -> Result<()> {
        let mut part = json!({"type": "tool_result", "tool_call_id": id, "content": text});
        if failed {
            part["is_error"] = true.into();
        }
        let message = json!({"role": "tool", "name": name, "content": [part]});
        self.session().map_or(Ok(()), |session| session.add_message(self.run.id(), message.clone()))?;
        self.show(StoredSession::message_frame(message))
    }

    /// Stores an event, then shows it.
    pub fn record(&self, frame: Value) -> Result<()> {
        self.store(&frame)?;
        self.show(frame)
    }

    /// Stores the reasoning as one event. It is no part of the conversation.
    pub fn store_reasoning(&self) -> Result<()> {
        if self.reasoning.text.is_empty() {
            return Ok(());
        }
        self.store(&json!({"type": "reasoning_message", "role": "assistant", "content": self.reasoning.text}))
    }

    fn store(&self, frame: &Value) -> Result<()> {
        self.session().map_or(Ok(()), |session| session.events().append(&stamped(frame.clone(), self.run.id())))
    }

    fn show(&self, frame: Value) -> Result<()> {
        self.run.show(frame);
        if self.run.bytes_shown() > MAX_FEED_BYTES { Err(too_long("64 MiB of events")) } else { Ok(()) }
    }
}
