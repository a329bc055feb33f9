//! What each line of a session tells.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use foldhash::fast::RandomState;
use memchr::memmem::Finder;
use serde_json::Value;

use super::billing::{Bill, TokenCounter};
use super::copies::Elder;
use super::inline::{InlineAgents, InlineLine};
use super::queue::PromptQueue;
use super::record::{ClaudeBlock, ClaudeContent, ClaudeRecord, FORM, hash};
use crate::abi::{CallStatus, RunStatus};

use crate::history::programs::disk::LineReader;
use crate::history::programs::format::{Activities, Activity, BadRecord, COMPACTED, CallEnding, Detail};
use crate::history::programs::lazy::{Lazy, with_short_strings};
use crate::history::programs::prompts;
use crate::history::programs::prompts::tagged;

/// Most of a file is in the lines of tool results, and an outline needs only how each result begins.
static RESULT_MARK: LazyLock<Finder> = LazyLock::new(|| Finder::new(r#""tool_use_id""#));
const INTERRUPTED: &str = "[Request interrupted";
const STOPPED_BY_HOOK: [&str; 2] = ["Operation stopped by hook", "UserPromptSubmit operation blocked by hook"];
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
const BOOKKEEPING: [&str; 13] = [
    "summary",
    "system",
    "file-history-snapshot",
    "worktree-state",
    "relocated",
    "api-request-route",
    "custom-title",
    "ai-title",
    "agent-name",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
];

/// Whose lines a reading is after.
pub enum Speaker {
    /// With a test of whether a sub-agent is listed as a session, and so is read by itself.
    Main(Box<dyn Fn(&str) -> bool + Send>),
    SubAgent,
    Inline(String),
}

pub struct ClaudeLines {
    detail: Detail,
    speaker: Speaker,
    elders: Vec<Arc<Elder>>,
    /// A sub-agent's task, where its own file may lack it.
    task: Option<String>,
    seen: HashSet<u64, RandomState>,
    /// A slash command, until it shows whether it is a prompt or is for the program itself.
    command: Option<Activities>,
    open_shell_calls: HashSet<String>,
    runs: usize,
    inline: InlineAgents,
    queue: PromptQueue,
    tokens: TokenCounter,
    bill: Bill,
}

impl LineReader for ClaudeLines {
    const FORM: &str = FORM;

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        let is_bulk = self.detail == Detail::Outline && RESULT_MARK.find(line.as_bytes()).is_some();
        if is_bulk && self.is_plain_success(line) {
            return Ok(true);
        }
        let line = if is_bulk { &with_short_strings(line) } else { line };
        let record = ClaudeRecord::parse(line)?;
        let inline = if matches!(self.speaker, Speaker::SubAgent) { None } else { self.inline.line(&record) };
        match (inline, &self.speaker) {
            (Some(inline), _) => self.inline_line(&record, inline, activities),
            (None, Speaker::Inline(_)) => self.inline_answer(&record, activities),
            (None, _) => return Ok(self.own_line(&record, activities)),
        }
        Ok(true)
    }
}

impl ClaudeLines {
    pub fn new(detail: Detail, speaker: Speaker, elders: Vec<Arc<Elder>>, task: Option<String>) -> Self {
        Self {
            bill: Bill::new(!elders.is_empty()),
            detail,
            speaker,
            elders,
            task,
            seen: HashSet::default(),
            command: None,
            open_shell_calls: HashSet::new(),
            runs: 0,
            inline: InlineAgents::default(),
            queue: PromptQueue::default(),
            tokens: TokenCounter::default(),
        }
    }

    /// Whether a line of results has no failure and no typed text, and so nothing for an outline. No mark can be
    /// found inside a string, where a quote is escaped.
    fn is_plain_success(&self, line: &str) -> bool {
        static MARKS: LazyLock<[Finder; 5]> = LazyLock::new(|| {
            [r#""isSidechain":false"#, r#""role":"user""#, r#"error":true"#, r#"text":"#, r#","toolUseResult":"#]
                .map(Finder::new)
        });
        let [main, user, failure, text, repeat] = &*MARKS;
        // From here on, the results are only repeated.
        let message = &line.as_bytes()[..repeat.find(line.as_bytes()).unwrap_or(line.len())];
        let has = |mark: &Finder| mark.find(message).is_some();
        let is_own = match self.speaker {
            Speaker::Main(_) => has(main),
            Speaker::SubAgent => true,
            Speaker::Inline(_) => false,
        };
        is_own && has(user) && !has(failure) && !has(text) && line.ends_with('}')
    }

    /// Gives whether its kind is known.
    fn own_line(&mut self, record: &ClaudeRecord, activities: &mut Activities) -> bool {
        activities.time = record.timestamp.time();
        match (record.kind.word(), record.subtype.word()) {
            ("user" | "assistant" | "attachment" | "queue-operation" | "system", _) if self.is_copy(record) => {}
            ("user", _) => self.user(record, activities),
            ("assistant", _) => self.assistant(record, activities),
            ("attachment", _) => self.attachment(record, activities),
            ("queue-operation", _) => {
                let taken = self.queue.operate(record.operation.word(), record.content.prose());
                if let Some(text) = prompts::typed(taken, &NOT_TYPED) {
                    self.queue.note_told(&text);
                    activities.tell(Activity::Typed(text));
                }
            }
            ("system", "compact_boundary") => {
                self.bill.share(self.runs, activities);
                self.notice(COMPACTED.to_owned(), activities);
            }
            ("system", _) if is_hook_stop(record.content.word()) => self.notice(record.content.string(), activities),
            ("cost-state", _) => self.bill.settle(record, self.runs, activities),
            (other, _) => return BOOKKEEPING.contains(&other),
        }
        true
    }

    fn inline_line(&mut self, record: &ClaudeRecord, inline: InlineLine, activities: &mut Activities) {
        let repeated = inline.repeated.map(|(line, _)| ClaudeRecord::parse(line));
        let line = match &repeated {
            Some(Ok(line)) => line,
            Some(Err(_)) => return,
            None => record,
        };
        match &self.speaker {
            Speaker::Inline(agent) if *agent == inline.agent => {
                self.task = inline.repeated.filter(|_| self.runs == 0).and_then(|(_, task)| task.filled());
                self.own_line(line, activities);
            }
            Speaker::Main(is_listed) if !is_listed(&inline.agent) => {
                activities.time = record.timestamp.time();
                if !self.is_copy(record) {
                    self.tokens.count(line, activities);
                }
            }
            _ => {}
        }
    }

    /// `progress` lines leave out a sub-agent's last answer, which its parent's call has.
    fn inline_answer(&mut self, record: &ClaudeRecord, activities: &mut Activities) {
        let result = record.tool_use_result.object();
        if matches!(&self.speaker, Speaker::Inline(agent) if result.get("agentId").word() == agent) && self.runs > 0 {
            activities.time = record.timestamp.time();
            activities.answer(result.get("content").prose());
        }
    }

    /// Before the first prompt there is no conversation for it to be in.
    fn notice(&self, text: String, activities: &mut Activities) {
        if self.runs > 0 {
            activities.tell(Activity::Notice(text));
        }
    }

    fn is_copy(&mut self, record: &ClaudeRecord) -> bool {
        if record.uuid.exists() && !self.seen.insert(hash((record.uuid.word(), record.timestamp.word()))) {
            return true;
        }
        !self.elders.is_empty() && {
            let fingerprint = record.fingerprint();
            let is_marked = matches!(self.speaker, Speaker::Main(_)) && record.forked_from.exists();
            is_marked || self.elders.iter().any(|elder| elder.fingerprints.contains(&fingerprint))
        }
    }

    fn user(&mut self, record: &ClaudeRecord, activities: &mut Activities) {
        let results = record.message.content.blocks().iter().filter(|block| block.kind.word() == "tool_result");
        for result in results {
            activities.tell(Activity::Returned(self.ending(record, result)));
        }
        let texts = record.message.content.texts();
        if texts.iter().any(|text| text.starts_with(INTERRUPTED)) && self.runs > 0 {
            activities.tell(Activity::Ended(RunStatus::Cancelled));
        }
        if record.is_meta.is_true() || record.is_compact_summary.is_true() {
            // A command that is a prompt is followed by what it expands to.
            if record.is_meta.is_true() && !texts.concat().contains("Caveat: The messages below") {
                self.take_command_as_prompt(activities);
            }
            return;
        }
        match prompts::typed(&texts, &NOT_TYPED) {
            Some(text) if is_hook_stop(&text) => self.notice(text, activities),
            Some(text) if !self.queue.is_new(&text) => {}
            // Text beside a result was typed while the call ran.
            Some(text) if record.message.content.blocks().iter().any(|block| block.tool_use_id.exists()) => {
                activities.tell(Activity::Typed(text));
            }
            Some(text) => {
                (self.command, self.task, self.runs) = (None, None, self.runs + 1);
                self.queue.note_prompt();
                activities.prompt(record.uuid.string(), text);
            }
            None => self.untyped(record, &texts.concat(), activities),
        }
    }

    fn untyped(&mut self, record: &ClaudeRecord, text: &str, activities: &mut Activities) {
        if text.starts_with("<task-notification>") {
            self.bill.share(self.runs, activities);
        } else if let Some(name) = tagged(text, "command-name") {
            let line = format!("{name} {}", tagged(text, "command-args").unwrap_or_default());
            let command = self.command.insert(Activities { time: activities.time, ..Activities::default() });
            command.prompt(record.uuid.string(), line.trim_end().to_owned());
        } else if text.starts_with("<local-command-std") {
            self.command = None;
        }
    }

    fn take_command_as_prompt(&mut self, activities: &mut Activities) {
        if let Some(command) = self.command.take() {
            self.runs += 1;
            self.queue.note_prompt();
            activities.told.extend(command.told);
        }
    }

    /// A prompt that was typed during a turn.
    fn attachment(&mut self, record: &ClaudeRecord, activities: &mut Activities) {
        if !record.attachment.json().contains("queued_command") {
            return;
        }
        let attachment = record.attachment.object();
        let [kind, mode] = ["type", "commandMode"].map(|key| attachment.get(key)).map(Lazy::word);
        let is_typed = kind == "queued_command" && matches!(mode, "" | "prompt") && !attachment.get("isMeta").is_true();
        let text = prompts::typed([attachment.get("prompt").prose()], &NOT_TYPED).filter(|_| is_typed);
        self.queue.note_attachment();
        if let Some(text) = text.filter(|text| self.queue.is_new(text)) {
            activities.tell(Activity::Typed(text));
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
        let message = &record.message;
        let is_made_up = message.model.word() == "<synthetic>";
        if is_made_up && !record.is_api_error_message.is_true() && message.content.texts() == ["No response requested."]
        {
            return;
        }
        self.take_command_as_prompt(activities);
        self.queue.note_answer();
        if let Some(task) = self.task.take() {
            self.runs += 1;
            activities.prompt(record.uuid.string(), task);
        }
        if is_made_up {
            return activities.tell(Activity::Failed(message.content.texts().join("\n")));
        }
        if let ClaudeContent::Text(text) = &message.content {
            activities.answer(text.clone());
        }
        message.content.blocks().iter().for_each(|block| self.block(block, activities));
        self.tokens.count(record, activities);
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
                if tool == "Agent" || tool == "Task" {
                    self.bill.share(self.runs, activities);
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
}

fn is_hook_stop(text: &str) -> bool {
    STOPPED_BY_HOOK.iter().any(|start| text.starts_with(start))
}
