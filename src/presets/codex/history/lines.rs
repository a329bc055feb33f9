//! What each line of a rollout tells.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::outputs;
use super::outputs::ItemEnding;
use crate::abi::{CallStatus, RunStatus};
use crate::history::entry::Spending;
use crate::history::programs::disk::LineReader;
use crate::history::programs::format::{Activities, Activity, BadRecord, COMPACTED, CallEnding, Detail, TimedActivity};
use crate::history::programs::lazy::{IMAGE, Lazy, LazyObject};
use crate::history::programs::prompts;
use crate::jsonl;
use crate::jsonl::parse_json;

const NOT_TYPED: [&str; 7] = [
    "<environment_context>",
    "<subagent_notification>",
    "<user_instructions>",
    "<turn_aborted>",
    "<INSTRUCTIONS>",
    "<skill>",
    "# AGENTS.md instructions",
];
/// An editor's extension puts its context before this.
const REQUEST_HEADING: &str = "\n## My request for Codex:\n";

/// How to tell where the copy of another thread ends.
pub enum Inherited {
    Nothing,
    Before(i64),
    Turns(Arc<TurnsOf>),
    /// The parent has gone, but ids sort by time.
    OlderThan(String),
}

/// A thread's turns. Early versions gave them no ids.
#[derive(Default)]
pub struct TurnsOf {
    ids: HashSet<String>,
    prompts: Vec<String>,
}

impl TurnsOf {
    pub fn read(path: &Path) -> Self {
        let mut turns = Self::default();
        jsonl::file::for_each(path, |line| {
            let Ok(payload) = LazyObject::parse(line).map(|record| record.get("payload").object()) else { return };
            match payload.get("type").word() {
                "task_started" => turns.ids.extend(payload.get("turn_id").filled()),
                "user_message" if turns.ids.is_empty() => turns.prompts.push(payload.get("message").string()),
                _ => {}
            }
        });
        turns
    }
}

/// The input, the parts of it that were read from a cache and written to one, and the output.
type Tokens = [i64; 4];

/// The two kinds of record that tell of the same response's tokens.
#[derive(Clone, Copy, PartialEq)]
enum UsageRecord {
    Count,
    PerResponse,
}

pub struct CodexLines {
    detail: Detail,
    is_sub_agent: bool,
    inherited: Inherited,
    copied_prompts: usize,
    /// The ordinal from which a later file replaces this one.
    end: Option<i64>,
    turn: CodexTurn,
    model: Option<String>,
    total: Option<Tokens>,
    last_usage: Option<(Tokens, UsageRecord)>,
    items: HashMap<String, ItemEnding>,
    /// The summary that a compaction makes is stored as an answer, and only the next record tells them apart.
    held_answer: Option<TimedActivity>,
}

#[derive(Default)]
struct CodexTurn {
    /// The id of a turn that has started, until something happens in it.
    unopened: Option<String>,
    is_running: bool,
    has_output: bool,
    /// Some versions store a prompt twice in a row.
    last_prompt: Option<String>,
}

impl LineReader for CodexLines {
    const FORM: &str = "Codex's history";

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        let record = LazyObject::parse(line)?;
        if !record.has("payload") {
            let is_early = record.has("role") || record.has("record_type");
            return if is_early {
                Err(BadRecord::Unknown("Codex's history from before September 2025"))
            } else {
                Ok(false)
            };
        }
        let (kind, payload) = (record.get("type").word(), record.get("payload").object());
        let ordinal = record.get("ordinal").int();
        activities.time = record.get("timestamp").time();
        if self.is_copy(ordinal, &payload) || self.end.is_some_and(|end| ordinal >= Some(end)) {
            self.total = tokens(payload.get("info").get("total_token_usage")).or(self.total);
            return Ok(true);
        }
        if kind == "compacted" {
            let is_summary = |held: &TimedActivity| matches!(&held.activity, Activity::Answer(text) if payload.get("message").string().ends_with(text));
            activities.told.extend(self.held_answer.take().filter(|held| !is_summary(held)));
        } else if kind != "token_usage_record" && payload.get("type").word() != "token_count" {
            self.end(activities);
        }
        match kind {
            "compacted" => self.tell(Activity::Notice(COMPACTED.to_owned()), activities),
            "turn_context" => self.model = payload.get("model").filled(),
            "token_usage_record" => self.spend(tokens(payload.get("usage")), UsageRecord::PerResponse, activities),
            "event_msg" => self.event(&payload, activities),
            "response_item" => self.item(&payload, activities),
            _ => return Ok(kind == "session_meta"),
        }
        Ok(true)
    }

    fn end(&mut self, activities: &mut Activities) {
        activities.told.extend(self.held_answer.take());
    }
}

impl CodexLines {
    pub fn new(detail: Detail, is_sub_agent: bool, inherited: Inherited, end: Option<i64>) -> Self {
        let (turn, items) = (CodexTurn::default(), HashMap::new());
        Self {
            detail,
            is_sub_agent,
            inherited,
            copied_prompts: 0,
            end,
            turn,
            model: None,
            total: None,
            last_usage: None,
            items,
            held_answer: None,
        }
    }

    fn is_copy(&mut self, ordinal: Option<i64>, payload: &LazyObject) -> bool {
        let (kind, turn) = (payload.get("type").word(), payload.get("turn_id").word());
        let is_own = match &self.inherited {
            Inherited::Nothing => true,
            Inherited::Before(first) => ordinal >= Some(*first),
            Inherited::Turns(origin) if kind == "user_message" && origin.ids.is_empty() => {
                self.copied_prompts += 1;
                origin.prompts.get(self.copied_prompts - 1) != Some(&payload.get("message").string())
            }
            Inherited::Turns(origin) => kind == "task_started" && !origin.ids.contains(turn),
            Inherited::OlderThan(thread) => kind == "task_started" && turn.get(..13) >= thread.get(..13),
        };
        if is_own {
            self.inherited = Inherited::Nothing;
        } else if kind.is_empty() && payload.has("model") {
            self.model = payload.get("model").filled();
        }
        !is_own
    }

    fn event(&mut self, event: &LazyObject, activities: &mut Activities) {
        match event.get("type").word() {
            "task_started" => {
                let unopened = Some(event.get("turn_id").string());
                self.turn = CodexTurn { unopened, is_running: true, ..CodexTurn::default() };
            }
            "task_complete" if event.has("error") => {
                let error = event.get("error");
                self.tell(
                    Activity::Failed(error.filled().unwrap_or_else(|| error.get("message").string())),
                    activities,
                );
                self.finish(RunStatus::Error, activities);
            }
            "task_complete" => self.finish(RunStatus::Ok, activities),
            "turn_aborted" => self.finish(RunStatus::Cancelled, activities),
            "error" => self.tell(Activity::Failed(event.get("message").string()), activities),
            "thread_rolled_back" => activities.tell(Activity::Undone(event.get("num_turns").count() as usize)),
            "user_message" => {
                let images = ["images", "local_images"].map(|key| event.get(key).items().len());
                let images = std::iter::repeat_n(IMAGE.to_owned(), images.iter().sum());
                self.prompt(std::iter::once(event.get("message").string()).chain(images), activities);
            }
            "item_completed" => {
                let item = event.get("item").object();
                if item.get("type").word() == "UserMessage" {
                    self.prompt([item.get("content").prose()], activities);
                } else if item.has("status") {
                    self.items.insert(item.get("id").string(), ItemEnding::of(&item));
                }
            }
            "token_count" => self.count(&event.get("info").object(), activities),
            _ => {}
        }
    }

    fn finish(&mut self, status: RunStatus, activities: &mut Activities) {
        if std::mem::take(&mut self.turn).unopened.is_none() {
            activities.tell(Activity::Ended(status));
        }
        self.items.clear();
    }

    fn prompt(&mut self, parts: impl IntoIterator<Item = String>, activities: &mut Activities) {
        let Some(text) = prompts::typed(parts, &NOT_TYPED) else { return };
        let text = text.split_once(REQUEST_HEADING).map_or(text.as_str(), |(_, request)| request).to_owned();
        if self.turn.last_prompt.replace(text.clone()).is_some_and(|last| last == text) {
            return;
        }
        match self.turn.unopened.take() {
            None if self.turn.is_running => activities.tell(Activity::Typed(text)),
            run => activities.prompt(run.unwrap_or_default(), text),
        }
    }

    fn tell(&mut self, activity: Activity, activities: &mut Activities) {
        if let Some(run) = self.turn.unopened.take() {
            activities.tell(Activity::Began { run, cause: None });
        }
        (self.turn.last_prompt, self.turn.has_output) = (None, true);
        match activity {
            Activity::Answer(_) => self.held_answer = Some(TimedActivity { time: activities.time, activity }),
            _ => activities.tell(activity),
        }
    }

    /// Counts are repeated, so only a new total tells of a new response.
    fn count(&mut self, info: &LazyObject, activities: &mut Activities) {
        let Some(total) = tokens(info.get("total_token_usage")) else { return };
        let before = self.total.replace(total);
        let last = tokens(info.get("last_token_usage"));
        // A fork starts from its origin's total.
        let is_carried_over = before.is_none() && last.is_some_and(|last| last != total) && !self.turn.has_output;
        if before != Some(total) && !is_carried_over {
            let rise = || [0, 1, 2, 3].map(|at| (total[at] - before.unwrap_or_default()[at]).max(0));
            self.spend(last.or_else(|| Some(rise())), UsageRecord::Count, activities);
        }
    }

    fn spend(&mut self, tokens: Option<Tokens>, record: UsageRecord, activities: &mut Activities) {
        let Some(tokens @ [input, cached, written, output]) = tokens.filter(|tokens| *tokens != [0; 4]) else { return };
        if self.last_usage.take().is_none_or(|(last, told_by)| last != tokens || told_by == record) {
            self.last_usage = Some((tokens, record));
            let spent = Spending::of_request(input, cached, output, self.model.clone());
            let spent = Spending { cache_write_tokens: (written > 0).then_some(written), ..spent };
            self.tell(Activity::Spent { request: None, spent }, activities);
        }
    }

    fn item(&mut self, item: &LazyObject, activities: &mut Activities) {
        let id = item.get("call_id").filled().unwrap_or_else(|| item.get("id").string());
        let call = |tool: String, arguments| Activity::Call { id: id.clone(), tool, arguments };
        let activity = match item.get("type").word() {
            "message" if item.get("role").word() == "assistant" => {
                Some(item.get("content").prose()).filter(|text| !text.trim().is_empty()).map(Activity::Answer)
            }
            "reasoning" => Some(item.get("summary").prose()).filter(|text| !text.is_empty()).map(Activity::Reasoning),
            "function_call" => Some(call(item.get("name").string(), self.arguments(item.get("arguments")))),
            "custom_tool_call" => Some(call(item.get("name").string(), item.get("input").value())),
            "local_shell_call" => Some(call("local_shell".to_owned(), item.get("action").value())),
            "function_call_output" | "custom_tool_call_output" => {
                let said = self.items.remove(&id).unwrap_or_default();
                Some(Activity::Returned(outputs::ending(id, item.get("output"), said)))
            }
            // The API runs these itself, so they have no output record.
            kind @ ("web_search_call" | "image_generation_call") => {
                let arguments = if item.has("action") { item.get("action") } else { item.get("revised_prompt") };
                self.tell(call(kind.trim_end_matches("_call").to_owned(), arguments.value()), activities);
                let status = if item.get("status").word() == "failed" { CallStatus::Error } else { CallStatus::Ok };
                Some(Activity::Returned(CallEnding::new(id, String::new(), status, None)))
            }
            "agent_message" if self.is_sub_agent && self.turn.unopened.is_some() => {
                return self.prompt([task(item.get("content"))], activities);
            }
            _ => None,
        };
        if let Some(activity) = activity {
            self.tell(activity, activities);
        }
    }

    /// They are JSON inside a string.
    fn arguments(&self, stored: Lazy) -> Value {
        match stored.text() {
            _ if self.detail == Detail::Outline => Value::Null,
            Some(text) => parse_json(&text).unwrap_or_else(|_| text.into()),
            None => stored.value(),
        }
    }
}

/// The task in a message from a sub-agent's parent.
fn task(content: Lazy) -> String {
    let envelope = content.prose();
    let open = envelope.split_once("Payload:\n").map_or(envelope.as_str(), |(_, payload)| payload);
    let sealed = content.items().into_iter().filter_map(|part| part.get("encrypted_content").filled());
    // The API's ciphertexts start this way.
    let readable = sealed.map(|text| if text.starts_with("gAAAA") { "[encrypted]".to_owned() } else { text });
    std::iter::once(open.to_owned()).chain(readable).collect()
}

fn tokens(usage: Lazy) -> Option<Tokens> {
    let fields = usage.exists().then(|| usage.object())?;
    Some(
        ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"]
            .map(|key| fields.get(key).count()),
    )
}
