//! What each line of a session tells.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use memchr::memmem::Finder;
use serde_json::Value;

use super::copies::Elder;
use super::record::{ClaudeBlock, ClaudeContent, ClaudeRecord, FORM, hash};
use crate::abi::{CallStatus, RunStatus};
use crate::history::entry::Spending;
use crate::history::programs::disk::LineReader;
use crate::history::programs::format::{Activities, Activity, BadRecord, CallEnding, Detail};
use crate::history::programs::lazy::{Lazy, with_short_strings};
use crate::history::programs::prompts;
use crate::history::programs::prompts::tagged;

/// Most of a file is in the lines of tool results, and an outline needs only how each result begins.
static RESULT_MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""tool_use_id""#));
const INTERRUPTED: &str = "[Request interrupted";
const NOT_TYPED: [&str; 11] = [
    "<command-name>",
    "<command-message>",
    "<local-command-",
    "<task-notification>",
    "<teammate-message",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<user-prompt-submit-hook>",
    "Stop hook feedback:",
    INTERRUPTED,
];
const REFUSALS: [&str; 4] =
    ["The user doesn't want to", "User refused permission", "Permission to use ", "Claude requested permissions to "];
/// A file may have these and no conversation.
const BOOKKEEPING: [&str; 12] = [
    "summary",
    "system",
    "file-history-snapshot",
    "queue-operation",
    "api-request-route",
    "custom-title",
    "ai-title",
    "agent-name",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
];

pub struct ClaudeLines {
    detail: Detail,
    is_sub_agent: bool,
    elders: Vec<Arc<Elder>>,
    /// A sub-agent's task, where its own file may lack it.
    task: Option<String>,
    seen: HashSet<u64, RandomState>,
    /// The tokens told so far for each answer. Every line of one repeats them, and the last is right.
    counted: HashMap<u64, [i64; 3], RandomState>,
    /// The id and text of a slash command, which is a run only if the model answers it.
    command: Option<(String, String)>,
    open_shell_calls: HashSet<String>,
    runs: usize,
    bill: Bill,
}

/// Claude Code stores a running total when it exits. Its rise is a run's cost if only that run lies between.
struct Bill {
    /// `None` where it includes an origin's, which is not known.
    total: Option<f64>,
    runs_billed: usize,
    is_for_one_run: bool,
}

impl LineReader for ClaudeLines {
    const FORM: &str = FORM;

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        let is_bulk = self.detail == Detail::Outline && RESULT_MARK.find(line.as_bytes()).is_some();
        let line = if is_bulk { &with_short_strings(line) } else { line };
        let record = ClaudeRecord::parse(line)?;
        match record.kind.word() {
            "user" | "assistant" | "attachment" if self.is_copy(&record) => {}
            "user" => self.user(&record, activities),
            "assistant" => self.assistant(&record, activities),
            "attachment" => queued_prompt(&record, activities),
            "cost-state" => self.cost(record.total_cost.float(), activities),
            other => return Ok(BOOKKEEPING.contains(&other)),
        }
        Ok(true)
    }
}

impl ClaudeLines {
    pub fn new(detail: Detail, is_sub_agent: bool, elders: Vec<Arc<Elder>>, task: Option<String>) -> Self {
        Self {
            bill: Bill { total: elders.is_empty().then_some(0.0), runs_billed: 0, is_for_one_run: false },
            detail,
            is_sub_agent,
            elders,
            task,
            seen: HashSet::default(),
            counted: HashMap::default(),
            command: None,
            open_shell_calls: HashSet::new(),
            runs: 0,
        }
    }

    fn is_copy(&mut self, record: &ClaudeRecord) -> bool {
        if record.uuid.exists() && !self.seen.insert(hash((record.uuid.word(), record.timestamp.word()))) {
            return true;
        }
        !self.elders.is_empty() && {
            let fingerprint = record.fingerprint();
            let is_marked = !self.is_sub_agent && record.forked_from.exists();
            is_marked || self.elders.iter().any(|elder| elder.fingerprints.contains(&fingerprint))
        }
    }

    /// The earliest versions kept a sub-agent's lines in its parent's file. Only their tokens count.
    fn is_stray(&self, record: &ClaudeRecord) -> bool {
        record.is_sidechain.is_true() && !self.is_sub_agent
    }

    fn user(&mut self, record: &ClaudeRecord, activities: &mut Activities) {
        if self.is_stray(record) {
            return;
        }
        activities.time = record.timestamp.time();
        let results = record.message.content.blocks().iter().filter(|block| block.kind.word() == "tool_result");
        for result in results {
            activities.tell(Activity::Returned(self.ending(record, result)));
        }
        let texts = record.message.content.texts();
        if texts.iter().any(|text| text.starts_with(INTERRUPTED)) && self.runs > 0 {
            activities.tell(Activity::Ended(RunStatus::Cancelled));
        }
        if record.is_meta.is_true() || record.is_compact_summary.is_true() {
            return;
        }
        match prompts::typed(&texts, &NOT_TYPED) {
            // Text beside a result was typed while the call ran.
            Some(text) if record.message.content.blocks().iter().any(|block| block.tool_use_id.exists()) => {
                activities.tell(Activity::Typed(text));
            }
            Some(text) => {
                (self.command, self.task, self.runs) = (None, None, self.runs + 1);
                activities.prompt(record.uuid.string(), text);
            }
            None => self.note_command(record, &texts.concat()),
        }
    }

    fn note_command(&mut self, record: &ClaudeRecord, text: &str) {
        if let Some(name) = tagged(text, "command-name") {
            let line = format!("{name} {}", tagged(text, "command-args").unwrap_or_default());
            self.command = Some((record.uuid.string(), line.trim_end().to_owned()));
        } else if text.starts_with("<local-command-std") {
            self.command = None;
        }
    }

    fn ending(&mut self, record: &ClaudeRecord, result: &ClaudeBlock) -> CallEnding {
        let (id, is_error) = (result.tool_use_id.string(), result.is_error.is_true());
        let is_shell = self.open_shell_calls.remove(&id);
        if is_error {
            let text = result.content.prose();
            let is_refused = matches!(record.permission_decision.get("decision").word(), "reject" | "deny")
                || REFUSALS.iter().any(|refusal| text.starts_with(refusal));
            let exit_code = text.strip_prefix("Exit code ").and_then(|rest| rest.lines().next()?.parse().ok());
            return CallEnding::new(
                id,
                text,
                if is_refused { CallStatus::Denied } else { CallStatus::Error },
                exit_code,
            );
        }
        if self.detail == Detail::Outline {
            return CallEnding::new(id, String::new(), CallStatus::Ok, None);
        }
        let more = record.tool_use_result.object();
        // A sub-agent's answer is wrapped in boilerplate, and stands clean beside it.
        let content = if more.has("agentId") && more.has("content") { more.get("content") } else { result.content };
        let has_exited = is_shell && !more.has("backgroundTaskId") && !more.get("interrupted").is_true();
        // Claude Code explains the 1 of `grep` or `diff`, and does not call it an error.
        let exit_code = has_exited.then(|| more.has("returnCodeInterpretation").into());
        CallEnding::new(id, content.prose(), CallStatus::Ok, exit_code)
    }

    fn assistant(&mut self, record: &ClaudeRecord, activities: &mut Activities) {
        activities.time = record.timestamp.time();
        let message = &record.message;
        let is_made_up = message.model.word() == "<synthetic>";
        if is_made_up && !record.is_api_error_message.is_true() && message.content.texts() == ["No response requested."]
        {
            return;
        }
        if let Some((run, line)) = self.command.take() {
            self.runs += 1;
            activities.tell(Activity::Began { run, cause: Some(line) });
        } else if let Some(task) = self.task.take() {
            self.runs += 1;
            activities.prompt(record.uuid.string(), task);
        }
        if is_made_up {
            return activities.tell(Activity::Failed(message.content.texts().join("\n")));
        }
        if !self.is_stray(record) {
            if let ClaudeContent::Text(text) = &message.content {
                activities.answer(text.clone());
            }
            message.content.blocks().iter().for_each(|block| self.block(block, activities));
        }
        if let Some(tokens) = message.usage.as_ref().map(|usage| usage.tokens()) {
            let before = message.id.exists().then(|| self.counted.insert(hash(message.id.word()), tokens)).flatten();
            if before != Some(tokens) {
                let [input, cached, output] = [0, 1, 2].map(|at| tokens[at] - before.unwrap_or_default()[at]);
                activities.tell(Activity::Spent(Spending::tokens(input, cached, output, message.model.filled())));
            }
        }
    }

    fn block(&mut self, block: &ClaudeBlock, activities: &mut Activities) {
        let is_whole = self.detail == Detail::Whole;
        match block.kind.word() {
            "text" if is_whole => activities.answer(block.text.string()),
            "text" => activities.tell(Activity::Answer(String::new())),
            "thinking" if is_whole => activities.reasoning(block.thinking.string()),
            "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                let (id, tool) = (block.id.string(), block.name.string());
                if is_whole && tool == "Bash" {
                    self.open_shell_calls.insert(id.clone());
                }
                let arguments = if is_whole { block.input.value() } else { Value::Null };
                activities.tell(Activity::Call { id, tool, arguments });
            }
            // The API ran this tool itself.
            kind if kind.ends_with("_tool_result") => {
                let has_failed = block.is_error.is_true() || block.content.get("error_code").exists();
                let status = if has_failed { CallStatus::Error } else { CallStatus::Ok };
                let ending = CallEnding::new(block.tool_use_id.string(), block.content.prose(), status, None);
                activities.tell(Activity::Returned(ending));
            }
            _ => {}
        }
    }

    fn cost(&mut self, total: Option<f64>, activities: &mut Activities) {
        let bill = &mut self.bill;
        let new_runs = self.runs - std::mem::replace(&mut bill.runs_billed, self.runs);
        let rise = std::mem::replace(&mut bill.total, total).zip(total).map(|(before, now)| now - before);
        bill.is_for_one_run = (new_runs == 1 || new_runs == 0 && bill.is_for_one_run) && rise >= Some(0.0);
        if bill.is_for_one_run {
            activities.tell(Activity::Spent(Spending { cost: rise, ..Spending::default() }));
        }
    }
}

/// A prompt that was typed during a turn.
fn queued_prompt(record: &ClaudeRecord, activities: &mut Activities) {
    if !record.attachment.json().contains("queued_command") {
        return;
    }
    let attachment = record.attachment.object();
    let [kind, mode] = ["type", "commandMode"].map(|key| attachment.get(key)).map(Lazy::word);
    let is_typed = kind == "queued_command" && matches!(mode, "" | "prompt") && !attachment.get("isMeta").is_true();
    if let Some(text) = prompts::typed([attachment.get("prompt").prose()], &NOT_TYPED).filter(|_| is_typed) {
        activities.time = record.timestamp.time();
        activities.tell(Activity::Typed(text));
    }
}
