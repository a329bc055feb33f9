//! A successful response, read into a turn as it arrives.

use reqwest::Response;
use serde_json::Value;

use super::failure::{Patience, RequestFailure, cause};
use super::refusal::ServerRefusal;
use super::sse;
use super::think::{ThinkSplit, ThinkSplitter};
use crate::abi::MAX_LINE_BYTES;
use crate::host::fault::{Fault, Result};
use crate::host::text::clip;
use crate::host::turn::HostTurn;

#[derive(Default)]
struct ChatReply {
    splitter: ThinkSplitter,
    /// Text since the last read. It is shown as one delta.
    unshown: ThinkSplit,
    finish_reason: Option<String>,
    /// Some servers repeat a running total, so only the last one counts.
    usage: Option<(u64, u64)>,
    saw_end_mark: bool,
}

pub async fn read(response: Response, turn: &mut HostTurn, patience: Patience) -> Result<(), RequestFailure> {
    let mut reply = ChatReply::default();
    let read = reply.read(response, turn, patience).await;
    let rest = reply.splitter.finish();
    reply.add(rest);
    reply.show(turn)?;
    if let Some((input, output)) = reply.usage {
        turn.usage(input, output)?;
    }
    read?;
    match reply.finish_reason.as_deref() {
        Some("length") => turn.notice("The reply was cut short at the model's token limit.")?,
        Some("content_filter") => turn.notice("The reply was cut short by the server's content filter.")?,
        Some("error") => return Err(broken("ended the reply with an error, and gave no reason").into()),
        _ => {}
    }
    Ok(())
}

fn broken(how: &str) -> Fault {
    Fault::new("EIO", format!("the model server {how}")).help("Try again, or look in the server's log.")
}

impl ChatReply {
    async fn read(
        &mut self,
        mut response: Response,
        turn: &mut HostTurn,
        patience: Patience,
    ) -> Result<(), RequestFailure> {
        let mut decoder = sse::SseDecoder::default();
        // Kept until an event comes, since some servers ignore `stream` and send one JSON body.
        let mut body = Some(Vec::new());
        let mut hang_up = String::new();
        while !self.saw_end_mark {
            let bytes = match patience.wait(response.chunk()).await? {
                Ok(Some(bytes)) => bytes,
                Ok(None) => break,
                Err(error) => {
                    hang_up = format!(" ({})", cause(&error));
                    break;
                }
            };
            let events =
                decoder.feed(&bytes).map_err(|sse::EventTooLong| broken("sent an event longer than 16 MiB"))?;
            body = body.filter(|_| events.is_empty());
            if let Some(body) = &mut body {
                body.extend(bytes);
                if body.len() > MAX_LINE_BYTES {
                    return Err(broken("sent 16 MiB with no event in it").into());
                }
            }
            events.iter().try_for_each(|event| self.take_event(event))?;
            self.show(turn)?;
        }
        if self.saw_end_mark {
            // A connection is reused only once its response has been read to the end.
            tokio::task::spawn_local(async move { drop(patience.wait(response.chunk()).await) });
            return Ok(());
        }
        match (decoder.finish(), body) {
            (Some(last), _) if last == b"[DONE]" || is_json(&last) => self.take_event(&last)?,
            (None, Some(body)) if hang_up.is_empty() && !body.is_empty() && !body.starts_with(b":") => {
                return self.take_body(&body);
            }
            _ => {}
        }
        if self.saw_end_mark || self.finish_reason.is_some() {
            return Ok(());
        }
        Err(broken(&format!("hung up before the reply was complete{hang_up}")).into())
    }

    fn take_body(&mut self, body: &[u8]) -> Result<(), RequestFailure> {
        match serde_json::from_slice::<Value>(body) {
            Ok(whole) if whole["choices"].is_array() || !whole["error"].is_null() => self.take(&whole),
            _ => Err(broken(&format!("sent something other than a chat completion: {}", sample(body)))
                .help("Check the agent's --url, which usually ends in /v1.")
                .into()),
        }
    }

    fn take_event(&mut self, data: &[u8]) -> Result<(), RequestFailure> {
        self.saw_end_mark |= data == b"[DONE]";
        if self.saw_end_mark {
            return Ok(());
        }
        let chunk = serde_json::from_str(&String::from_utf8_lossy(data));
        self.take(&chunk.map_err(|_| broken(&format!("sent an event that is not JSON: {}", sample(data))))?)
    }

    fn take(&mut self, chunk: &Value) -> Result<(), RequestFailure> {
        if !chunk["error"].is_null() || chunk["object"] == "error" {
            return Err(RequestFailure::Refused(ServerRefusal::from_json(chunk)));
        }
        let count = |name: &str| chunk["usage"][name].as_u64();
        self.usage = count("prompt_tokens").zip(count("completion_tokens")).or(self.usage);
        let choice = &chunk["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.unshown.reasoning.extend(delta["reasoning_content"].as_str().or(delta["reasoning"].as_str()));
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        for text in [&delta["content"], &delta["refusal"]].into_iter().chain(parts).filter_map(Value::as_str) {
            let split = self.splitter.feed(text);
            self.add(split);
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    fn add(&mut self, split: ThinkSplit) {
        self.unshown.reasoning += &split.reasoning;
        self.unshown.answer += &split.answer;
    }

    fn show(&mut self, turn: &mut HostTurn) -> Result<()> {
        let ThinkSplit { reasoning, answer } = std::mem::take(&mut self.unshown);
        turn.think(&reasoning)?;
        turn.say(&answer)
    }
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}

fn sample(bytes: &[u8]) -> String {
    clip(String::from_utf8_lossy(bytes).trim(), 200)
}
