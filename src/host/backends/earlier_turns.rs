//! The latest turns of a session, for a model that keeps none itself.

use crate::abi::content_text;
use crate::host::store::StoredSession;
use crate::host::wire::clip;
use crate::jsonl::Fields;

pub struct Said {
    pub role: &'static str,
    pub content: String,
}

#[derive(Default)]
pub struct EarlierTurns {
    pub messages: Vec<Said>,
    /// How many lines among those turns could not be read.
    pub damaged_lines: usize,
}

pub fn tokens<'a>(messages: impl IntoIterator<Item = &'a Said>) -> usize {
    messages.into_iter().map(|message| estimate(&message.content)).sum()
}

/// The latest turns that fit in `room` tokens, read from the end of the log so that a long history
/// costs nothing. A prompt with no answer is left out: many templates insist that roles alternate,
/// and a prompt that was too long would spoil every later turn.
pub fn earlier_turns(session: &StoredSession, mut room: usize) -> EarlierTurns {
    let mut damaged_lines = 0;
    let mut newest_first = Vec::new();
    let mut answer: Option<String> = None;
    for line in session.messages().backwards() {
        let Ok(line) = line else {
            damaged_lines += 1;
            continue;
        };
        let Ok(fields) = Fields::parse(&line) else {
            damaged_lines += usize::from(!line.is_empty());
            continue;
        };
        let text = || fields.raw("content").map(content_text).unwrap_or_default().into_owned();
        match fields.string("role").as_deref() {
            Some("assistant") => answer = answer.or_else(|| Some(text())),
            Some("user") => {
                let Some(answer) = answer.take() else { continue };
                let mut pair = [Said { role: "assistant", content: answer }, Said { role: "user", content: text() }];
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
    EarlierTurns { messages: newest_first, damaged_lines }
}

/// A guess that errs on the side of fitting: English has about four, code and CJK about three.
pub const BYTES_PER_TOKEN: usize = 3;
/// What a chat template adds to each message.
pub const TOKENS_PER_MESSAGE: usize = 4;

pub fn estimate(text: &str) -> usize {
    text.len().div_ceil(BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE
}
