//! Turns what an agent reports during a run into v1 events and files.

use std::time::SystemTime;

use super::ledger::{CallLedger, CallNews};
use super::own_history::OwnHistory;
use super::protocol::requests::{PromptAnswer, plain_reason};
use super::protocol::updates::{CallUpdate, PlanEntry, Progress, SessionUpdate, TextChunk, TokenCounts, text_of};
use super::windows::CallWindows;
use crate::abi::{Event, RunStatus, file};
use crate::history::Spending;
use crate::host::backends::earlier_turns::estimate;
use crate::host::fault::{Fault, Result};
use crate::host::store::PackItem;
use crate::host::turn::HostTurn;
use crate::host::wire::clip;

pub struct RunReport<'a> {
    pub turn: &'a mut HostTurn,
    pub calls: CallLedger,
    pub windows: CallWindows,
    pub spent: Spending,
    /// What the session has cost so far, if the agent has said.
    pub session_cost: Option<f64>,
    /// The tokens in its context, and the most that it holds.
    pub context: Option<(i64, i64)>,
    todo: String,
    own_history: Option<OwnHistory>,
    counts_by_chunk: bool,
    message: Option<String>,
    /// Text that is the answer only if the prompt does not fail.
    doubtful: String,
    /// What Codex has said since its thread failed.
    failure: Option<String>,
    losses: Vec<&'static str>,
}

impl<'a> RunReport<'a> {
    pub fn new(turn: &'a mut HostTurn, own_history: Option<OwnHistory>) -> Self {
        Self {
            turn,
            own_history,
            calls: CallLedger::default(),
            windows: CallWindows::default(),
            spent: Spending::default(),
            session_cost: None,
            context: None,
            todo: String::new(),
            counts_by_chunk: false,
            message: None,
            doubtful: String::new(),
            failure: None,
            losses: Vec::new(),
        }
    }

    pub async fn update(&mut self, update: SessionUpdate, time: SystemTime) -> Result<()> {
        match update {
            SessionUpdate::AgentMessageChunk(chunk) => {
                self.count_chunk(&chunk);
                self.text(chunk)
            }
            SessionUpdate::AgentThoughtChunk(chunk) => {
                self.count_chunk(&chunk);
                self.turn.think(&text_of(&chunk.content))
            }
            SessionUpdate::Plan(plan) => self.plan(plan.entries),
            SessionUpdate::ToolCall(update) => self.tool_call(*update, CallNews::Start, time).await,
            SessionUpdate::ToolCallUpdate(update) => self.tool_call(*update, CallNews::Update, time).await,
            SessionUpdate::Notice(notice) => {
                let parts: Vec<String> = notice.title.into_iter().chain(notice.description).collect();
                self.turn.notice(&clip(&parts.join(": "), 2000))
            }
            SessionUpdate::UsageUpdate(usage) => {
                self.session_cost = usage.cost.amount.or(self.session_cost);
                self.context =
                    usage.used.zip(usage.size).filter(|(used, size)| *used > 0 && *size > 0).or(self.context);
                self.calls.announce_waiting(self.turn)
            }
            SessionUpdate::SessionInfoUpdate(info) => {
                self.thread_status(info.meta.codex.thread_status.r#type.as_deref())
            }
            _ => Ok(()),
        }
    }

    pub fn lose(&mut self, what: &'static str) -> Result<()> {
        if self.losses.contains(&what) {
            return Ok(());
        }
        self.losses.push(what);
        self.turn.notice(&format!("The agent sent {what}, so part of its reply may be missing."))
    }

    fn thread_status(&mut self, status: Option<&str>) -> Result<()> {
        match status {
            Some("systemError") => drop(self.failure.get_or_insert_default()),
            // It has got over the failure.
            Some("active") => {
                if let Some(said) = self.failure.take().filter(|said| !said.is_empty()) {
                    self.turn.notice(&plain_reason(&said))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn text(&mut self, chunk: TextChunk) -> Result<()> {
        let text = text_of(&chunk.content);
        if let Some(call) = &chunk.meta.claude_code.parent_tool_use_id {
            self.calls.hear_sub_agent(call, chunk.message_id, &text);
            return self.turn.think(&text);
        }
        if let Some(failure) = &mut self.failure {
            *failure = clip(&format!("{failure}{text}"), 8000);
            return Ok(());
        }
        // Qwen Code streams a sub-agent's words as if they were the answer. An agent with ids says whose they are.
        if chunk.message_id.is_none() && self.calls.is_delegating() {
            return self.turn.think(&text);
        }
        self.say_doubtful()?;
        if chunk.message_id.is_some() && chunk.message_id != self.message {
            self.message = chunk.message_id;
            self.turn.end_message()?;
            if crate::presets::in_any_wording(|agent| agent.may_be_an_error(&text).then_some(())).is_some() {
                self.doubtful = text;
                return Ok(());
            }
        }
        self.turn.say(&text)
    }

    fn say_doubtful(&mut self) -> Result<()> {
        self.turn.say(&std::mem::take(&mut self.doubtful))
    }

    /// Takes the answer to a prompt, which may hide a failure, and gives why the agent stopped.
    pub async fn conclude(&mut self, answer: Result<PromptAnswer>) -> Result<Option<String>> {
        if answer.as_ref().is_err_and(|fault| fault.message.contains(self.doubtful.trim())) {
            self.doubtful.clear();
        }
        self.say_doubtful()?;
        let PromptAnswer { mut stop_reason, usage, meta } = answer?;
        // One of its own commands may store no run.
        let history =
            self.own_history.clone().filter(|_| usage.input_tokens.is_some() && !self.turn.input().starts_with('/'));
        let stored = match history {
            Some(history) => history.last_run().await,
            None => None,
        };
        if stop_reason.as_deref() == Some("end_turn")
            && stored.as_ref().is_some_and(|run| run.status.as_deref() == Some(RunStatus::Error.as_str()))
        {
            stop_reason = Some("max_tokens".to_owned());
        }
        if let Some(stored) =
            stored.filter(|run| run.spent.input_tokens > spending(&usage, false).and_then(|told| told.input_tokens))
        {
            self.spent.add(&Spending { cost: None, model: None, ..stored.spent });
        } else if !self.counts_by_chunk {
            self.count(if usage.input_tokens.is_some() { &usage } else { &meta.quota.token_count });
        }
        self.spent.model =
            self.spent.model.take().or_else(|| meta.quota.model_usage.into_iter().find_map(|usage| usage.model));
        match self.failure.take() {
            Some(said) => {
                let reason = if said.trim().is_empty() {
                    "it gave no reason".to_owned()
                } else {
                    clip(&plain_reason(&said), 2000)
                };
                Err(Fault::new("EIO", format!("the agent failed: {reason}"))
                    .help("Check the agent's own settings, such as its model and key, or try again later."))
            }
            None => Ok(stop_reason),
        }
    }

    fn count_chunk(&mut self, chunk: &TextChunk) {
        self.counts_by_chunk |= chunk.meta.usage.input_tokens.is_some();
        self.count(&chunk.meta.usage);
    }

    fn count(&mut self, counts: &TokenCounts) {
        if let Some(spending) = spending(counts, self.counts_by_chunk) {
            self.spent.add(&spending);
        }
    }

    async fn tool_call(&mut self, update: CallUpdate, news: CallNews, time: SystemTime) -> Result<()> {
        self.say_doubtful()?;
        if let (Some(parent), CallNews::Start) = (&update.meta.claude_code.parent_tool_use_id, news) {
            self.calls.forget_sub_agent_message(parent);
        }
        let position = self.calls.track(update, news);
        let tracked = self.calls.call(position);
        if !self.calls.is_open(position) {
            return Ok(());
        }
        self.windows.reported(self.turn, position, &tracked.call, time);
        match tracked.call.status() {
            // Its arguments may be incomplete so far.
            Progress::Pending => return Ok(()),
            Progress::Completed => self.plan(tracked.call.common().todos)?,
            Progress::Failed => {}
            _ => return self.calls.announce(self.turn, position).map(drop),
        }
        let tracked = self.calls.call(position);
        let exit_code = match (tracked.call.exit_code(), &self.own_history) {
            (None, Some(history)) if tracked.call.is_command() => history.exit_code(&tracked.id).await,
            (stated, _) => stated,
        };
        self.calls.finish(self.turn, position, exit_code)
    }

    fn plan(&mut self, entries: Option<Vec<PlanEntry>>) -> Result<()> {
        let Some(entries) = entries else { return Ok(()) };
        let step = |entry: &PlanEntry| {
            let content = crate::text::one_line(&entry.content, 1000);
            match entry.status {
                Some(Progress::Completed) => format!("- [x] {content}\n"),
                Some(Progress::InProgress) => format!("- [ ] {content} (in progress)\n"),
                _ => format!("- [ ] {content}\n"),
            }
        };
        let text: String = entries.iter().map(step).collect();
        self.turn.session().map_or(Ok(()), |session| session.set_plan(&text))?;
        if std::mem::replace(&mut self.todo, text.clone()) != text && !text.is_empty() {
            self.turn.end_message()?;
            self.turn.record(&Event::Todo { text })?;
        }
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
        let plan = session.plan().map(|plan| item("todo", file::TODO, None, plan));
        let prompt = item("recent_messages", file::MESSAGES, Some(1), format!("user: {}", self.turn.input()));
        session.write_pack(0, &plan.into_iter().chain([prompt]).collect::<Vec<_>>())
    }
}

/// ACP counts cached tokens apart from the input, and thoughts apart from the output. Some agents count them in.
/// Only the total tells which, and `usually_within` decides where there is none.
fn spending(counts: &TokenCounts, usually_within: bool) -> Option<Spending> {
    let count = |tokens: Option<u32>| tokens.map_or(0, i64::from);
    let (input, output) = (i64::from(counts.input_tokens?), count(counts.output_tokens));
    let cache = count(counts.cached_read_tokens) + count(counts.cached_write_tokens);
    let thoughts = count(counts.thought_tokens);
    let total = counts.total_tokens.map(i64::from);
    let is_within = cache <= input
        && total.map_or(usually_within, |total| {
            total == input + output || total == input + output + thoughts && thoughts != cache
        });
    let input = if is_within { input } else { input + cache };
    let output = if total == Some(input + output + thoughts) { output + thoughts } else { output };
    Some(Spending {
        input_tokens: Some(input),
        cached_tokens: counts.cached_read_tokens.map(i64::from),
        cache_write_tokens: counts.cached_write_tokens.map(i64::from).filter(|count| *count > 0),
        output_tokens: Some(output),
        ..Spending::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_input_is_whole_however_an_agent_counts_its_cache() {
        for counts in [
            json!({"inputTokens": 4, "cachedReadTokens": 20000, "cachedWriteTokens": 500, "outputTokens": 10, "totalTokens": 20514}),
            json!({"inputTokens": 4, "cachedReadTokens": 20000, "cachedWriteTokens": 500, "outputTokens": 10}),
            json!({"inputTokens": 20504, "cachedReadTokens": 20000, "outputTokens": 10, "totalTokens": 20514}),
            json!({"inputTokens": 20504, "cachedReadTokens": 20000, "outputTokens": 7, "thoughtTokens": 3, "totalTokens": 20514}),
        ] {
            let spent = spending(&serde_json::from_value(counts.clone()).unwrap(), false).unwrap();
            assert_eq!(
                [spent.input_tokens, spent.cached_tokens, spent.output_tokens],
                [20504, 20000, 10].map(Some),
                "{counts}"
            );
        }
    }
}
