//! Qwen Code: `projects/<slug>/chats/<id>.jsonl`, with sub-agents under `subagents/<id>`.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use serde_json::Value;

use crate::abi::Name;
use crate::history::entry::{Reading, Spending, TreeError};
use crate::history::files;
use crate::history::programs::disk::{LineReader, Walker, read_lines};
use crate::history::programs::format::{
    Activities, Activity, BadRecord, Catalog, Detail, Format, Heading, ProgramSession, TimedActivity, Variables,
};
use crate::history::programs::lazy::{Lazy, LazyObject};
use crate::jsonl;
use crate::presets::gemini::history::parts;
use crate::presets::launch::{folder_in, read_settings};

pub fn open(variable: &Variables) -> Option<Box<dyn Format>> {
    let home = variable("QWEN_HOME").or_else(|| Some(variable("HOME")?.join(".qwen")));
    let here = variable("PWD").unwrap_or_default();
    let configured = |folder: &PathBuf| {
        let settings = read_settings(&folder.join("settings.json"))?;
        Some(here.join(folder_in(&settings["advanced"]["runtimeOutputDir"], variable)?))
    };
    // What it wrote before the setting was made stays where it was.
    let folders: BTreeSet<PathBuf> = match variable("QWEN_RUNTIME_DIR") {
        Some(folder) => [folder].into(),
        None => [here.join(".qwen"), home.clone()?].iter().filter_map(configured).chain(home).collect(),
    };
    Some(Box::new(QwenFormat { folders }))
}

struct QwenFormat {
    folders: BTreeSet<PathBuf>,
}

impl Format for QwenFormat {
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let (mut walker, mut found, mut ids) = (Walker::default(), Vec::new(), HashSet::new());
        let projects: Vec<_> =
            self.folders.iter().flat_map(|folder| walker.entries(&folder.join("projects"))).collect();
        for (_, project) in projects {
            for (name, path) in walker.files_under(&project.join("chats"), 1) {
                let is_archived = path.parent().is_some_and(|folder| folder.ends_with("archive"));
                let stored = name.strip_suffix(".jsonl").and_then(|id| ProgramSession::in_file(id, path));
                found.extend(stored.map(|stored| ProgramSession { is_archived, ..stored }));
            }
            for (parent, folder) in walker.entries(&project.join("subagents")) {
                for (name, path) in walker.entries(&folder) {
                    let Some(id) = name.strip_prefix("agent-").and_then(|rest| rest.strip_suffix(".jsonl")) else {
                        continue;
                    };
                    // It is made from a call's id, which some servers repeat, and which may be no valid name.
                    let is_usable = Name::session(id).is_ok() && ids.insert(id.to_owned());
                    let id = if is_usable { id.to_owned() } else { qualified(&parent, id) };
                    let parent = Name::session(&parent).ok();
                    found.extend(ProgramSession::in_file(&id, path).map(|stored| ProgramSession { parent, ..stored }));
                }
            }
        }
        walker.finish(found)
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let mut heading =
            Heading { title: notes(session)["description"].as_str().map(str::to_owned), ..Heading::default() };
        jsonl::file::for_each(&session.path, |line| {
            let Ok(record) = LazyObject::parse(line) else { return };
            heading.cwd = heading.cwd.take().or_else(|| record.get("cwd").filled());
            heading.branch = record.get("gitBranch").filled().or(heading.branch.take());
            heading.updated = record.get("timestamp").time().or(heading.updated);
            if record.get("subtype").word() == "custom_title" {
                heading.title = record.get("systemPayload").get("customTitle").filled();
            }
        });
        heading
    }

    fn activities(&self, session: &ProgramSession, catalog: &Catalog, _: Detail) -> Reading<TimedActivity> {
        let origin = |line: &str| {
            Some(
                LazyObject::parse(line)
                    .ok()
                    .filter(|record| record.has("message"))?
                    .get("forkedFrom")
                    .get("sessionId")
                    .string(),
            )
        };
        let lines = QwenLines {
            has_origin: jsonl::file::find_map(&session.path, origin)
                .is_some_and(|origin| catalog.get(&origin).is_some()),
            model: notes(session)["persistedCliFlags"]["model"].as_str().map(str::to_owned),
            before_prompts: Vec::new(),
        };
        read_lines(session.files(), lines)
    }

    /// Early versions kept no file for a sub-agent, and only their telemetry has its tokens.
    fn side_calls(&self, session: &ProgramSession, catalog: &Catalog) -> Reading<TimedActivity> {
        let has_files = catalog.sessions.iter().any(|other| other.parent.as_ref() == Some(&session.id));
        read_lines(session.files().filter(|_| !has_files), SubAgentTelemetry)
    }

    fn can_undo(&self) -> bool {
        true
    }
}

fn qualified(parent: &str, id: &str) -> String {
    let id: Vec<char> = id.chars().filter(|c| c.is_ascii_alphanumeric() || "-_".contains(*c)).collect();
    parent.chars().take(8).chain(['-']).chain(id[id.len().saturating_sub(55)..].iter().copied()).collect()
}

/// What is kept beside a sub-agent's file.
fn notes(session: &ProgramSession) -> Value {
    session
        .parent
        .as_ref()
        .and_then(|_| files::control_json(&session.path.with_extension("meta.json")))
        .unwrap_or_default()
}

struct QwenLines {
    /// It is a fork, and what it copied is still in its origin.
    has_origin: bool,
    /// A sub-agent's records name none.
    model: Option<String>,
    /// The record before each prompt that stands. A rewind goes back to one of them.
    before_prompts: Vec<String>,
}

impl LineReader for QwenLines {
    const FORM: &str = "Qwen Code's history";

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        let record = LazyObject::parse(line)?;
        let (kind, parts) = (record.get("type").word(), record.get("message").get("parts"));
        activities.time = record.get("timestamp").time();
        match kind {
            _ if self.has_origin && record.has("forkedFrom") => {}
            "user" if !parts.exists() => return Err(BadRecord::Unknown(Self::FORM)),
            "user" => self.prompt(&record, parts, activities),
            "assistant" => self.response(&record, parts, activities),
            "tool_result" => results(&record, parts, activities),
            "system" if record.get("subtype").word() == "rewind" => {
                if let Some(kept) = self.before_prompts.iter().rposition(|id| id == record.get("parentUuid").word()) {
                    activities.tell(Activity::Undone(self.before_prompts.drain(kept..).count()));
                }
            }
            _ => return Ok(kind == "system"),
        }
        Ok(true)
    }
}

impl QwenLines {
    fn prompt(&mut self, record: &LazyObject, parts: Lazy, activities: &mut Activities) {
        let is_typed = matches!(record.get("provenance").word(), "" | "real_user");
        let Some(text) = parts::typed(parts).filter(|_| is_typed) else { return };
        match record.get("subtype").word() {
            "" => {
                self.before_prompts.push(record.get("parentUuid").string());
                activities.prompt(record.get("uuid").string(), text);
            }
            "mid_turn_user_message" => activities.tell(Activity::Typed(text)),
            _ => {}
        }
    }

    fn response(&self, record: &LazyObject, parts: Lazy, activities: &mut Activities) {
        parts::tell_text(parts, activities);
        for call in parts.items().into_iter().map(|part| part.get("functionCall")).filter(|call| call.exists()) {
            activities.tell(parts::call(call));
        }
        if record.has("usageMetadata") {
            let usage = record.get("usageMetadata").object();
            let count = |key| usage.get(key).count();
            let (input, total) = (count("promptTokenCount"), count("totalTokenCount"));
            // Whether reasoning is inside the output count depends on the provider.
            let output = if total > input { total - input } else { count("candidatesTokenCount") };
            let model = record.get("model").filled().or_else(|| self.model.clone());
            let spent = Spending::of_request(input, count("cachedContentTokenCount"), output, model);
            activities.tell(Activity::spent_on(record.get("uuid").word(), spent));
        }
    }
}

fn results(record: &LazyObject, parts: Lazy, activities: &mut Activities) {
    let outcome = record.get("toolCallResult").object();
    for result in parts.items().into_iter().map(|part| part.get("functionResponse")).filter(|result| result.exists()) {
        let result = result.object();
        let (id, tool, status) = (result.get("id").string(), result.get("name").word(), outcome.get("status").word());
        let ending = parts::ending(id, tool, status, result.get("response"), outcome.get("resultDisplay"));
        activities.tell(Activity::Returned(ending));
    }
}

struct SubAgentTelemetry;

impl LineReader for SubAgentTelemetry {
    const FORM: &str = QwenLines::FORM;

    fn line(&mut self, line: &str, activities: &mut Activities) -> Result<bool, BadRecord> {
        if !line.contains("\"subagent_name\"") {
            return Ok(true);
        }
        let record = LazyObject::parse(line)?;
        let event = record.get("systemPayload").get("uiEvent").object();
        if event.has("subagent_name") && event.has("input_token_count") && !record.has("forkedFrom") {
            let [input, cached, total] = ["input_token_count", "cached_content_token_count", "total_token_count"]
                .map(|key| event.get(key).count());
            let spent = Spending::of_request(input, cached, (total - input).max(0), event.get("model").filled());
            activities.time = record.get("timestamp").time();
            activities.tell(Activity::spent_on(record.get("uuid").word(), spent));
        }
        Ok(true)
    }
}
