//! Turns what an agent reports during a prompt into v1 events and files.

use serde_json::json;

use super::call::AcpCall;
use super::protocol::updates::{CallUpdate, PlanEntry, Progress, SessionUpdate, TokenCounts};
use super::sub_agent::SubAgent;
use crate::abi::Name;
use crate::abi::file;
use crate::host::backends::tokens::estimate;
use crate::host::fault::{Fault, Result};
use crate::host::store::{Ending, PackItem};
use crate::host::text::clip;
use crate::host::turn::HostTurn;

pub struct CallLedger<'a> {
    pub turn: &'a mut HostTurn,
    calls: Vec<TrackedCall>,
    /// Text after a tool call is a new paragraph, though agents send no break.
    after_call: bool,
}

#[derive(Default)]
pub struct TrackedCall {
    pub id: String,
    pub call: AcpCall,
    /// Set once the call is on record, and the same from then on.
    name: Option<String>,
    is_delegating: bool,
    sub_agent: Option<SubAgent>,
    has_result: bool,
}

impl<'a> CallLedger<'a> {
    pub fn new(turn: &'a mut HostTurn) -> Self {
        Self { turn, calls: Vec::new(), after_call: false }
    }

    pub fn update(&mut self, update: SessionUpdate) -> Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.text(&chunk.content.text())?;
                self.usage(&chunk.meta.usage)
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                self.turn.think(&chunk.content.text())?;
                self.usage(&chunk.meta.usage)
            }
            SessionUpdate::Plan(plan) => self.plan(plan.entries),
            SessionUpdate::ToolCall(update) => self.tool_call(*update, true),
            SessionUpdate::ToolCallUpdate(update) => self.tool_call(*update, false),
            SessionUpdate::Other => Ok(()),
        }
    }

    pub fn usage(&mut self, usage: &TokenCounts) -> Result<()> {
        usage.input_tokens.zip(usage.output_tokens).map_or(Ok(()), |(input, output)| self.turn.usage(input, output))
    }

    fn text(&mut self, text: &str) -> Result<()> {
        // Qwen Code streams a sub-agent's words as if they were the answer.
        if self.calls.iter().any(|tracked| tracked.is_delegating && !tracked.has_result) {
            return self.turn.think(text);
        }
        let answer = &self.turn.answer.text;
        if !text.is_empty() && std::mem::take(&mut self.after_call) && !answer.is_empty() && !text.starts_with('\n') {
            let newlines = answer.bytes().rev().take(2).take_while(|byte| *byte == b'\n').count();
            self.turn.say(&"\n\n"[newlines..])?;
        }
        self.turn.say(text)
    }

    fn tool_call(&mut self, update: CallUpdate, starts_anew: bool) -> Result<()> {
        let position = self.track(update, starts_anew);
        let TrackedCall { call, has_result: false, .. } = &self.calls[position] else { return Ok(()) };
        let ending = match call.status() {
            // Its arguments may be incomplete so far.
            Progress::Pending => return Ok(()),
            Progress::Completed => Ending::Ok,
            Progress::Failed => Ending::Failed(Fault::new("EIO", call.result())),
            _ => return self.announce(position).map(drop),
        };
        if ending == Ending::Ok {
            self.plan(call.common().todos)?;
        }
        self.finish_call(position, ending, &call.result())
    }

    /// Adds what `update` says to its call, and gives that call's position.
    pub fn track(&mut self, update: CallUpdate, starts_anew: bool) -> usize {
        let id = update.tool_call_id.as_deref().unwrap_or("call");
        // Some models number their calls afresh at each step.
        let known = self.calls.iter().rposition(|tracked| tracked.id == id);
        let position = known.filter(|known| !(starts_anew && self.calls[*known].has_result)).unwrap_or_else(|| {
            self.calls.push(TrackedCall { id: id.to_owned(), ..TrackedCall::default() });
            self.calls.len() - 1
        });
        self.calls[position].call.merge(update);
        position
    }

    pub fn call(&self, position: usize) -> &TrackedCall {
        &self.calls[position]
    }

    /// Puts a call on record if it is not yet, and gives its name.
    pub fn announce(&mut self, position: usize) -> Result<String> {
        let (turn, tracked) = (&*self.turn, &mut self.calls[position]);
        if let Some(name) = &tracked.name {
            return Ok(name.clone());
        }
        let (call, name) = (&tracked.call, tracked.name.insert(tracked.call.name()));
        self.after_call = true;
        let mut frame = json!({"type": "tool_call", "id": tracked.id, "name": name, "arguments": call.arguments()});
        if let Some(title) = call.title().filter(|title| title != name) {
            frame["title"] = clip(title, 1000).into();
        }
        turn.record(frame)?;
        if let (Some(_), Ok(tool)) = (turn.session(), Name::new(name)) {
            turn.definition.note_tool(&turn.root, &tool, call.description())?;
        }
        tracked.is_delegating = SubAgent::is_started_by(call);
        if tracked.is_delegating {
            tracked.sub_agent = SubAgent::start(turn, call)?;
        }
        Ok(name.clone())
    }

    pub fn finish_call(&mut self, position: usize, ending: Ending, result: &str) -> Result<()> {
        if self.calls[position].has_result {
            return Ok(());
        }
        let name = self.announce(position)?;
        let tracked = &mut self.calls[position];
        (tracked.has_result, tracked.call) = (true, AcpCall::default());
        let failed = ending != Ending::Ok;
        tracked.sub_agent.take().map_or(Ok(()), |sub_agent| sub_agent.finish(ending, result))?;
        self.turn.tool_result(&tracked.id, &name, result, failed)
    }

    /// Gives a result to each call that the agent left without one.
    pub fn close(&mut self, ending: &Ending) -> Result<()> {
        let reason = "The turn ended before this call did.";
        let ending = if *ending == Ending::Ok { Ending::Failed(Fault::new("EIO", reason)) } else { ending.clone() };
        let closed = (0..self.calls.len()).map(|position| self.finish_call(position, ending.clone(), reason));
        closed.collect::<Vec<_>>().into_iter().collect()
    }

    fn plan(&self, entries: Option<Vec<PlanEntry>>) -> Result<()> {
        let (Some(entries), Some(session)) = (entries, self.turn.session()) else { return Ok(()) };
        let step = |entry: &PlanEntry| {
            let content = &entry.content;
            match entry.status {
                Some(Progress::Completed) => format!("- [x] {content}\n"),
                Some(Progress::InProgress) => format!("- [ ] {content} (in progress)\n"),
                _ => format!("- [ ] {content}\n"),
            }
        };
        session.set_plan(&entries.iter().map(step).collect::<String>())?;
        self.write_pack()
    }

    /// The agent keeps its own context, so the pack holds what the host knows: the plan and the prompt.
    pub fn write_pack(&self) -> Result<()> {
        let Some(session) = self.turn.session() else { return Ok(()) };
        let item = |kind, source: &str, tail, text: String| PackItem {
            kind,
            source: source.to_owned(),
            tail,
            tokens: estimate(&text),
            text,
        };
        let plan = session.plan();
        let prompt = item("recent_messages", "messages.jsonl", Some(1), format!("user: {}", self.turn.input()));
        let items: Vec<_> = plan.map(|plan| item("todo", file::TODO, None, plan)).into_iter().chain([prompt]).collect();
        session.write_pack(0, &items)
    }
}
