//! What a chat model is given: the system prompt, the turns that fit, and the new prompt.

use serde::Serialize;

use crate::abi::content_text;
use crate::host::backends::tokens::{BYTES_PER_TOKEN, TOKENS_PER_MESSAGE, estimate};
use crate::host::fault::Result;
use crate::host::store::{PackItem, StoredSession, record};
use crate::host::text::clip;
use crate::host::turn::HostTurn;

#[derive(Serialize)]
pub struct ChatMessage {
    role: &'static str,
    content: String,
}

pub struct ChatContext {
    pub messages: Vec<ChatMessage>,
    budget: usize,
    /// The estimated size of the earlier turns.
    pub history_tokens: usize,
    /// How many lines among those turns could not be read.
    pub damaged_lines: usize,
}

impl ChatContext {
    pub fn build(turn: &HostTurn, budget: usize) -> Self {
        let system = &turn.definition.system;
        let system = (!system.is_empty()).then(|| ChatMessage { role: "system", content: system.clone() });
        let prompt = ChatMessage { role: "user", content: turn.input().to_owned() };
        let room = budget.saturating_sub(tokens(system.iter().chain([&prompt])));
        let (history, damaged_lines) = turn.session().map(|session| recent_turns(session, room)).unwrap_or_default();
        let history_tokens = tokens(&history);
        Self {
            messages: system.into_iter().chain(history).chain([prompt]).collect(),
            budget,
            history_tokens,
            damaged_lines,
        }
    }

    pub fn tokens(&self) -> usize {
        tokens(&self.messages)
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
            source: "messages.jsonl".to_owned(),
            tail: Some(conversation.len()),
            tokens: tokens(conversation),
            text,
        };
        session.write_pack(self.budget, &system.chain([conversation]).collect::<Vec<_>>())
    }
}

fn tokens<'a>(messages: impl IntoIterator<Item = &'a ChatMessage>) -> usize {
    messages.into_iter().map(|message| estimate(&message.content)).sum()
}

/// The latest turns that fit in `room` tokens, read from the end of the log so that a long history
/// costs nothing. A prompt with no answer is left out: many templates insist that roles alternate,
/// and a prompt that was too long would spoil every later turn. Damaged lines are counted.
fn recent_turns(session: &StoredSession, mut room: usize) -> (Vec<ChatMessage>, usize) {
    let mut damaged_lines = 0;
    let mut newest_first = Vec::new();
    let mut answer: Option<String> = None;
    for line in session.messages().backwards() {
        let Ok(line) = line else {
            damaged_lines += 1;
            continue;
        };
        let Some(fields) = record(&line) else {
            damaged_lines += usize::from(!line.trim_ascii().is_empty());
            continue;
        };
        let text = || fields.raw("content").map(content_text).unwrap_or_default().into_owned();
        match fields.string("role").as_deref() {
            Some("assistant") => answer = answer.or_else(|| Some(text())),
            Some("user") => {
                let Some(answer) = answer.take() else { continue };
                let mut pair =
                    [ChatMessage { role: "assistant", content: answer }, ChatMessage { role: "user", content: text() }];
                let Some(left) = room.checked_sub(tokens(&pair)) else {
                    // A follow-up makes no sense without the turn before it, so that one is shortened.
                    if newest_first.is_empty() && room >= 128 {
                        let share = (room / 2 - 2 * TOKENS_PER_MESSAGE) * BYTES_PER_TOKEN;
                        pair.iter_mut().for_each(|message| message.content = clip(&message.content, share));
                        newest_first.extend(pair);
                    }
                    break;
                };
                room = left;
                newest_first.extend(pair);
            }
            _ => {}
        }
    }
    newest_first.reverse();
    (newest_first, damaged_lines)
}
