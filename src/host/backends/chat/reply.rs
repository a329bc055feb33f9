//! A successful response, read into a turn as it arrives.

use reqwest::Response;
use serde_json::Value;

use super::refusal::{Patience, RequestFailure, ServerRefusal, cause};
use super::sse;
use super::think::{ThinkSplit, ThinkSplitter};
use super::tools::{self, RequestedCall};
use crate::history::Spending;
use crate::host::backends::json;
use crate::host::fault::{Fault, Result};
use crate::host::turn::HostTurn;
use crate::host::wire::clip;
use crate::jsonl::MAX_LINE_BYTES;

#[derive(Default)]
struct ChatReply {
    splitter: ThinkSplitter,
    /// Text since the last read. It is shown as one delta.
    unshown: ThinkSplit,
    finish_reason: Option<String>,
    /// Some servers repeat a running total, so only the last one counts.
    usage: Option<Spending>,
    model: Option<String>,
    refusal: String,
    saw_end_mark: bool,
    is_ollamas: bool,
    calls: Vec<RequestedCall>,
    /// The text of a reply that counts only if it calls a tool.
    held: Option<String>,
}

pub struct WholeReply {
    /// How many tokens the server says that it read.
    pub read_tokens: Option<i64>,
    pub calls: Vec<RequestedCall>,
    pub held: Option<String>,
}

pub async fn read(
    response: Response,
    turn: &mut HostTurn,
    patience: Patience,
    model: &str,
    splitter: ThinkSplitter,
    is_ollamas: bool,
) -> Result<WholeReply, RequestFailure> {
    let held = (turn.options.must_query && turn.lending.is_some()).then(String::new);
    let mut reply = ChatReply { splitter, is_ollamas, held, ..ChatReply::default() };
    let read = reply.read(response, turn, patience).await;
    let rest = reply.splitter.finish();
    reply.add(rest);
    reply.show(turn)?;
    if let Some(usage) = &mut reply.usage {
        usage.model = reply.model.or_else(|| Some(model.to_owned()));
        turn.spend(usage)?;
    }
    read?;
    if !reply.refusal.is_empty() || reply.finish_reason.as_deref() == Some("refusal") {
        let reason = if reply.refusal.is_empty() { "it gave no reason" } else { &reply.refusal };
        return Err(Fault::new("EACCES", format!("the model refused: {}", clip(reason, 1000)))
            .help("Reword the prompt.")
            .into());
    }
    let has_calls = turn.lending.is_some() && !reply.calls.is_empty();
    let is_empty = turn.answer.unstored().trim().is_empty() && !has_calls && reply.held.is_none();
    let whole = WholeReply {
        read_tokens: reply.usage.and_then(|usage| usage.input_tokens),
        calls: reply.calls,
        held: reply.held,
    };
    let fault = match reply.finish_reason.map(|reason| reason.to_lowercase()).as_deref() {
        None | Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence" | "complete" | "end") => match is_empty
        {
            false => return Ok(whole),
            true if turn.reasoning.text.is_empty() => broken("sent a reply with no answer in it"),
            true => broken("sent only reasoning, and no answer").help("Try again. `agent events` has the reasoning."),
        },
        Some("length" | "max_tokens" | "model_length") => turn.cut_short("at the model's token limit"),
        Some("content_filter") => turn.cut_short("by the server's content filter").help("Reword the prompt."),
        Some("tool_calls") if has_calls => return Ok(whole),
        Some("tool_calls" | "function_call") => turn.cut_short("to call a tool, and a chat agent has none"),
        Some("error") => broken("ended the reply with an error, and gave no reason"),
        Some(other) => turn.cut_short(&format!("by the server, for the reason `{}`", clip(other, 100))),
    };
    Err(fault.into())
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
        let mut decoder = sse::SseDecoder::new(self.is_ollamas);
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
        if body.as_ref().is_some_and(Vec::is_empty) {
            return Err(RequestFailure::Refused(ServerRefusal::hung_up("after its headers")));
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
        crate::debug_log::record("←", "server", body);
        match json::value(body) {
            Some(whole) if whole["choices"].is_array() || !whole["error"].is_null() => self.take(&whole),
            _ => Err(broken(&format!("sent something other than a chat completion: {}", sample(body)))
                .help("Check the agent's --url, which usually ends in /v1.")
                .into()),
        }
    }

    fn take_event(&mut self, data: &[u8]) -> Result<(), RequestFailure> {
        crate::debug_log::record("←", "server", data);
        self.saw_end_mark |= data == b"[DONE]";
        if self.saw_end_mark {
            return Ok(());
        }
        let chunks =
            json::values(data).map_err(|_| broken(&format!("sent an event that is not JSON: {}", sample(data))))?;
        chunks
            .into_iter()
            .try_for_each(|chunk| self.take(&if self.is_ollamas { super::ollama::chunk(&chunk) } else { chunk }))
    }

    fn take(&mut self, chunk: &Value) -> Result<(), RequestFailure> {
        if !chunk["error"].is_null() || chunk["object"] == "error" {
            return Err(RequestFailure::Refused(ServerRefusal::from_json(chunk)));
        }
        let usage = &chunk["usage"];
        if let input_tokens @ Some(_) = usage["prompt_tokens"].as_i64() {
            let cached_tokens =
                usage["prompt_tokens_details"]["cached_tokens"].as_i64().or(usage["prompt_cache_hit_tokens"].as_i64());
            self.usage = Some(Spending {
                input_tokens,
                cached_tokens,
                output_tokens: usage["completion_tokens"].as_i64(),
                cost: usage["cost"].as_f64(),
                cache_write_tokens: usage["prompt_tokens_details"]["cache_write_tokens"]
                    .as_i64()
                    .filter(|count| *count > 0),
                requests: Some(1),
                ..Spending::default()
            });
        }
        if self.model.is_none() {
            self.model = chunk["model"].as_str().filter(|model| !model.is_empty()).map(str::to_owned);
        }
        let choice = &chunk["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        self.unshown.reasoning.extend(delta["reasoning_content"].as_str().or(delta["reasoning"].as_str()));
        let parts = delta["content"].as_array().into_iter().flatten().map(|part| &part["text"]);
        self.refusal.extend(delta["refusal"].as_str());
        tools::merge(&mut self.calls, &delta["tool_calls"]);
        for text in std::iter::once(&delta["content"]).chain(parts).filter_map(Value::as_str) {
            let split = self.splitter.feed(text);
            self.add(split);
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason.to_owned());
        }
        Ok(())
    }

    fn add(&mut self, split: ThinkSplit) {
        if split.retracts {
            self.unshown.retracts = true;
            self.unshown.reasoning += &std::mem::take(&mut self.unshown.answer);
        }
        self.unshown.reasoning += &split.reasoning;
        self.unshown.answer += &split.answer;
    }

    fn show(&mut self, turn: &mut HostTurn) -> Result<()> {
        let ThinkSplit { reasoning, answer, retracts } = std::mem::take(&mut self.unshown);
        if retracts {
            turn.retract()?;
        }
        turn.think(&reasoning)?;
        match &mut self.held {
            Some(held) if held.len() < MAX_LINE_BYTES => held.push_str(&answer),
            Some(_) => return Err(broken("sent a reply longer than 16 MiB")),
            None => turn.say(&answer)?,
        }
        Ok(())
    }
}

fn is_json(bytes: &[u8]) -> bool {
    serde_json::from_slice::<serde::de::IgnoredAny>(bytes).is_ok()
}

fn sample(bytes: &[u8]) -> String {
    clip(String::from_utf8_lossy(bytes).trim(), 200)
}
