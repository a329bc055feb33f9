//! What a chat model is given: the system prompt, the turns that fit, and the new prompt.

use serde_json::{Value, json};

use crate::abi::extension::Access;
use crate::abi::{Image, file};
use crate::host::backends::earlier_turns::{EarlierTurns, Said, earlier_turns, estimate, tokens};
use crate::host::fault::Result;
use crate::host::store::{PackItem, StoredSession};
use crate::host::turn::HostTurn;

pub struct ChatContext {
    pub messages: Vec<Said>,
    /// The calls of this turn so far, and their results.
    pub steps: Vec<Value>,
    budget: usize,
    /// The estimated size of the earlier turns.
    pub history_tokens: usize,
    /// How many lines among those turns could not be read.
    pub damaged_lines: usize,
}

impl ChatContext {
    pub fn build(turn: &HostTurn, budget: usize) -> Self {
        let system = &turn.definition.system;
        let system = (!system.is_empty()).then(|| Said { role: "system", content: system.clone() });
        let prompt = Said { role: "user", content: turn.input().to_owned() };
        let room = budget.saturating_sub(tokens(system.iter().chain([&prompt])));
        let EarlierTurns { messages: history, damaged_lines } = turn
            .session()
            .filter(|_| turn.options.access != Access::TextOnly)
            .map(|session| earlier_turns(session, room))
            .unwrap_or_default();
        let history_tokens = tokens(&history);
        Self {
            messages: system.into_iter().chain(history).chain([prompt]).collect(),
            steps: Vec::new(),
            budget,
            history_tokens,
            damaged_lines,
        }
    }

    /// The same steps, with as much history as leaves room for them.
    pub fn within(&self, turn: &HostTurn, budget: usize) -> Self {
        Self {
            steps: self.steps.clone(),
            ..Self::build(turn, budget.saturating_sub(self.tokens() - tokens(&self.messages)))
        }
    }

    pub fn tokens(&self) -> usize {
        tokens(&self.messages) + self.steps.iter().map(|step| estimate(&step.to_string())).sum::<usize>()
    }

    /// The request's `messages`. The images go with the new prompt.
    pub fn request_messages(&self, images: &[Image]) -> Vec<Value> {
        let mut messages: Vec<Value> =
            self.messages.iter().map(|said| json!({"role": said.role, "content": said.content})).collect();
        if let Some(prompt) = messages.last_mut().filter(|_| !images.is_empty()) {
            let part = |image: &Image| json!({"type": "image_url", "image_url": {"url": format!("data:{};base64,{}", image.mime_type, image.base64)}});
            prompt["content"] = std::iter::once(json!({"type": "text", "text": prompt["content"]}))
                .chain(images.iter().map(part))
                .collect();
        }
        messages.extend(self.steps.iter().cloned());
        messages
    }

    /// The fewest tokens that any tokenizer would make of the messages.
    pub fn fewest_tokens(&self) -> usize {
        self.messages.iter().map(|said| said.content.split_whitespace().count()).sum()
    }

    pub fn write_pack(&self, session: &StoredSession) -> Result<()> {
        let (system, conversation) = self.messages.split_at(usize::from(self.messages[0].role == "system"));
        let mut text = String::new();
        for message in conversation {
            text.extend([if text.is_empty() { "" } else { "\n\n" }, message.role, ": ", &message.content]);
        }
        let system = system.iter().map(|message| PackItem {
            kind: "system",
            source: format!("/ctx/agent/{}.d/system.md", session.agent),
            tail: None,
            tokens: tokens([message]),
            text: message.content.clone(),
        });
        let conversation = PackItem {
            kind: "recent_messages",
            source: file::MESSAGES.to_owned(),
            tail: Some(conversation.len()),
            tokens: tokens(conversation),
            text,
        };
        session.write_pack(self.budget, &system.chain([conversation]).collect::<Vec<_>>())
    }
}
