use std::path::{Path, PathBuf};

use memchr::memmem;
use regex::bytes::Regex;

use super::copies::Relatives;
use super::lines::ClaudeLines;
use super::record::ClaudeRecord;
use crate::abi::Name;
use crate::history::entry::{Reading, TreeError};
use crate::history::files;
use crate::history::programs::disk::{Walker, read_lines};
use crate::history::programs::format::{
    Activity, Catalog, Detail, Format, Heading, ProgramSession, TimedActivity, Variables,
};
use crate::history::programs::lazy::LazyObject;
use crate::jsonl;

pub fn open(variable: &Variables) -> Option<Box<dyn Format>> {
    let home = variable("CLAUDE_CONFIG_DIR").or_else(|| Some(variable("HOME")?.join(".claude")))?;
    Some(Box::new(ClaudeFormat { projects: home.join("projects"), relatives: Relatives::new() }))
}

/// The kinds of record that name a session, each with its field, best first.
const TITLES: [(&str, &str); 3] = [("custom-title", "customTitle"), ("ai-title", "aiTitle"), ("summary", "summary")];
/// The ids of the program's own side calls start with these.
const SIDE_CALLS: [&str; 2] = ["acompact-", "aprompt_suggestion-"];

struct ClaudeFormat {
    projects: PathBuf,
    relatives: Relatives,
}

impl ClaudeFormat {
    /// Version 2.0 kept sub-agents beside the sessions, without their prompts and among warm-up calls.
    fn is_old_sub_agent(&self, session: &ProgramSession) -> bool {
        session.parent.is_some() && session.path.parent().and_then(Path::parent) == Some(&self.projects)
    }
}

impl Format for ClaudeFormat {
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let (mut walker, mut found) = (Walker::default(), Vec::new());
        for (_, project) in walker.entries(&self.projects) {
            for (name, path) in walker.entries(&project) {
                match name.strip_suffix(".jsonl") {
                    Some(id) if id.starts_with("agent-") => found.extend(sub_agent(&name, path, None)),
                    Some(id) => found.extend(ProgramSession::in_file(id, path)),
                    None => {
                        let files = walker.files_under(&path.join("subagents"), 3).into_iter();
                        found.extend(files.filter_map(|(file, path)| sub_agent(&file, path, Some(&name))));
                    }
                }
            }
        }
        walker.finish(found)
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let (mut heading, mut titles) = (Heading::default(), [const { None }; TITLES.len()]);
        let mut note_title = |line: &str| {
            let Ok(record) = LazyObject::parse(line) else { return };
            if let Some(rank) = TITLES.iter().position(|(kind, _)| record.get("type").word() == *kind) {
                titles[rank] = record.get(TITLES[rank].1).filled();
            }
        };
        jsonl::file::find_map(&session.path, |line| {
            note_title(line);
            let record = ClaudeRecord::parse(line).ok().filter(ClaudeRecord::is_message)?;
            (heading.cwd, heading.branch) = (record.cwd.filled(), record.git_branch.filled());
            Some(())
        });
        // The program repeats the title near the end, and looks for it only there.
        let tail = jsonl::file::tail(&session.path, session.size);
        let names = |word: &&str| memmem::find(tail.as_bytes(), word.as_bytes()).is_some();
        let words: Vec<&str> = ["-title\"", "\"summary\""].into_iter().filter(names).collect();
        tail.lines().filter(|line| words.iter().any(|word| line.contains(word))).for_each(note_title);
        if let Some(last) =
            tail.lines().rev().filter_map(|line| ClaudeRecord::parse(line).ok()).find(ClaudeRecord::is_message)
        {
            heading.updated = last.timestamp.time();
            heading.branch = last.git_branch.filled().or(heading.branch);
        }
        let description = || Some(sub_agent_notes(session)?["description"].as_str()?.to_owned());
        Heading { title: titles.into_iter().flatten().next().or_else(description), ..heading }
    }

    fn activities(&self, session: &ProgramSession, catalog: &Catalog, detail: Detail) -> Reading<TimedActivity> {
        let elders = self.relatives.elders_of(session, catalog);
        let task = elders.iter().find_map(|parent| parent.tasks.get(session.id.as_str()).cloned());
        let read = |detail| {
            let task = task.clone().filter(|task| !task.is_empty());
            read_lines(&session.path, ClaudeLines::new(detail, session.parent.is_some(), elders.clone(), task))
        };
        let is_call = |timed: TimedActivity| matches!(timed.activity, Activity::Call { .. });
        let is_warm_up =
            self.is_old_sub_agent(session) && task.is_none() && !read(Detail::Outline).flatten().any(is_call);
        if is_warm_up { Box::new(std::iter::empty()) } else { read(detail) }
    }

    fn may_hold(&self, session: &ProgramSession, words: &Regex) -> bool {
        self.is_old_sub_agent(session) || jsonl::file::may_hold(&session.path, words)
    }
}

/// `session` is the one whose folder it is in.
fn sub_agent(file: &str, path: PathBuf, session: Option<&str>) -> Option<ProgramSession> {
    let id = file.strip_prefix("agent-")?.strip_suffix(".jsonl")?;
    let stored = ProgramSession::in_file(id, path).filter(|_| !SIDE_CALLS.iter().any(|start| id.starts_with(start)))?;
    let parent = match session {
        Some(session) => session.to_owned(),
        None => jsonl::file::find_map(&stored.path, |line| ClaudeRecord::parse(line).ok()?.session_id.filled())?,
    };
    Some(ProgramSession { parent: Some(Name::session(&parent).ok()?), ..stored })
}

fn sub_agent_notes(session: &ProgramSession) -> Option<serde_json::Value> {
    session.parent.as_ref().and_then(|_| files::control_json(&session.path.with_extension("meta.json")))
}
