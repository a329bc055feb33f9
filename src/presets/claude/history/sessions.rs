use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;
use regex::bytes::Regex;

use super::billing::ModelCalls;
use super::copies::{Elder, Relatives};
use super::inline;
use super::lines::{ClaudeLines, Speaker};
use super::record::ClaudeRecord;
use crate::abi::Name;
use crate::history::entry::{Reading, TreeError};
use crate::history::files;
use crate::history::programs::disk::{PerFile, Walker, read_lines};
use crate::history::programs::format::{
    Activity, Catalog, Detail, Format, Heading, ProgramSession, TimedActivity, Variables,
};
use crate::history::programs::lazy::LazyObject;
use crate::jsonl;
use crate::parallel::in_parallel;

pub fn open(variable: &Variables) -> Option<Box<dyn Format>> {
    let home = variable("CLAUDE_CONFIG_DIR").or_else(|| Some(variable("HOME")?.join(".claude")))?;
    Some(Box::new(ClaudeFormat {
        projects: home.join("projects"),
        relatives: Relatives::new(),
        inline: PerFile::new(),
    }))
}

/// The kinds of record that name a session, each with its field, best first.
const TITLES: [(&str, &str); 3] = [("custom-title", "customTitle"), ("ai-title", "aiTitle"), ("summary", "summary")];
/// The ids of the program's own side calls start with these.
const SIDE_CALLS: [&str; 3] = ["acompact-", "aprompt_suggestion-", "model-calls"];

struct ClaudeFormat {
    projects: PathBuf,
    relatives: Relatives,
    /// The sub-agents that stand in each file.
    inline: PerFile<Vec<Name>>,
}

impl ClaudeFormat {
    /// Version 2.0 kept sub-agents beside the sessions, without their prompts and among warm-up calls.
    fn is_old_sub_agent(&self, session: &ProgramSession) -> bool {
        session.parent.is_some()
            && !session.is_inline
            && session.path.parent().and_then(Path::parent) == Some(&self.projects)
    }

    /// A session that moves, as into a worktree, may leave a file in each project. Some hold no message.
    fn as_one(&self, mut files: Vec<ProgramSession>) -> Option<ProgramSession> {
        if files.len() > 1 {
            files.sort_by_cached_key(|file| (self.relatives.has_messages(&file.path), file.modified));
        }
        let (modified, size) = (files.iter().filter_map(|file| file.modified).max(), files.last()?.size);
        let newest = files.pop()?;
        Some(ProgramSession { earlier: files.into_iter().map(|file| file.path).collect(), modified, size, ..newest })
    }

    fn inline_sessions(&self, parent: &ProgramSession) -> Vec<ProgramSession> {
        if !self.relatives.may_have_inline_agents(&parent.path) {
            return Vec::new();
        }
        let read = |path: &Path| inline::agents_in(path).iter().filter_map(|id| Name::session(id).ok()).collect();
        let session = |id: &Name| ProgramSession {
            id: id.clone(),
            parent: Some(parent.id.clone()),
            is_inline: true,
            side_files: Vec::new(),
            ..parent.clone()
        };
        self.inline.get(&parent.path, read).iter().map(session).collect()
    }

    fn read(&self, session: &ProgramSession, catalog: &Catalog, detail: Detail) -> Reading<TimedActivity> {
        let speaker = match session.parent {
            None => Speaker::Main(Box::new(catalog.lookup())),
            Some(_) if session.is_inline => Speaker::Inline(session.id.to_string()),
            Some(_) => Speaker::SubAgent,
        };
        let elders = self.relatives.elders_of(session, catalog);
        let task = task_among(&elders, session).filter(|task| !task.is_empty());
        read_lines(session.files(), ClaudeLines::new(detail, speaker, elders, task))
    }

    fn is_warm_up(&self, session: &ProgramSession, catalog: &Catalog) -> bool {
        let is_call = |timed: TimedActivity| matches!(timed.activity, Activity::Call { .. });
        self.is_old_sub_agent(session)
            && task_among(&self.relatives.elders_of(session, catalog), session).is_none()
            && !self.read(session, catalog, Detail::Outline).flatten().any(is_call)
    }
}

impl Format for ClaudeFormat {
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let (mut walker, mut sub_agents) = (Walker::default(), BTreeMap::new());
        let (mut mains, mut side_files) = (BTreeMap::<String, Vec<_>>::new(), HashMap::<Name, Vec<_>>::new());
        let mut add_sub_agent = |file: &str, path, session| match sub_agent(file, path, session) {
            Some(ProgramSession { id, parent: Some(parent), path, .. }) if is_side_call(&id) => {
                side_files.entry(parent).or_default().push(path)
            }
            found => sub_agents.extend(found.map(|found| (found.id.clone(), found))),
        };
        for (_, project) in walker.entries(&self.projects) {
            for (name, path) in walker.entries(&project) {
                match name.strip_suffix(".jsonl") {
                    Some(id) if id.starts_with("agent-") => add_sub_agent(&name, path, None),
                    Some(id) => mains.entry(id.to_owned()).or_default().extend(ProgramSession::in_file(id, path)),
                    None => {
                        for (file, path) in walker.files_under(&path.join("subagents"), 3) {
                            add_sub_agent(&file, path, Some(name.clone()));
                        }
                    }
                }
            }
        }
        let mut mains: Vec<_> = mains.into_values().filter_map(|files| self.as_one(files)).collect();
        mains.iter_mut().for_each(|main| main.side_files = side_files.remove(&main.id).unwrap_or_default());
        for inline in in_parallel(&mains, 32, |main| self.inline_sessions(main)).into_iter().flatten() {
            sub_agents.entry(inline.id.clone()).or_insert(inline);
        }
        walker.finish(mains.into_iter().chain(sub_agents.into_values()))
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let (mut heading, mut titles) = (Heading::default(), [const { None }; TITLES.len()]);
        let mut note_title = |line: &str| {
            let Ok(record) = LazyObject::parse(line) else { return };
            if let Some(rank) = TITLES.iter().position(|(kind, _)| record.get("type").word() == *kind) {
                titles[rank] = record.get(TITLES[rank].1).filled();
            }
        };
        for path in session.files() {
            jsonl::file::find_map(path, |line| {
                note_title(line);
                let record = ClaudeRecord::parse(line).ok().filter(ClaudeRecord::is_message)?;
                (heading.cwd, heading.branch) = (record.cwd.filled(), record.git_branch.filled());
                Some(())
            });
        }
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
            heading.cwd = folder_now(heading.cwd, last.cwd.filled(), &session.path);
        }
        if session.is_inline {
            return Heading { size: Some(0), ..heading };
        }
        let description = || Some(sub_agent_notes(session)?["description"].as_str()?.to_owned());
        Heading { title: titles.into_iter().flatten().next().or_else(description), ..heading }
    }

    fn activities(&self, session: &ProgramSession, catalog: &Catalog, detail: Detail) -> Reading<TimedActivity> {
        if self.is_warm_up(session, catalog) {
            Box::new(std::iter::empty())
        } else {
            self.read(session, catalog, detail)
        }
    }

    fn side_calls(&self, session: &ProgramSession, catalog: &Catalog) -> Reading<TimedActivity> {
        if self.is_warm_up(session, catalog) {
            return self.read(session, catalog, Detail::Outline);
        }
        let read = |path: &PathBuf| match path.ends_with(ModelCalls::FILE) {
            true => read_lines([path.as_path()], ModelCalls::default()),
            false => {
                let parent = session.files().map(|path| self.relatives.elder(path)).collect();
                read_lines([path.as_path()], ClaudeLines::new(Detail::Outline, Speaker::SubAgent, parent, None))
            }
        };
        Box::new(Vec::from_iter(session.side_files.iter().map(read)).into_iter().flatten())
    }

    fn may_hold(&self, session: &ProgramSession, words: &Regex) -> bool {
        self.is_old_sub_agent(session) || session.files().any(|path| jsonl::file::may_hold(path, words))
    }
}

/// The shell's directory is recorded too, so a folder inside the first is no move unless the session now belongs to it.
fn folder_now(first: Option<String>, last: Option<String>, file: &Path) -> Option<String> {
    let (Some(first), Some(last)) = (&first, &last) else { return first.or(last) };
    let project = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let is_its_own = |folder: &&Path| {
        folder.parent().is_some_and(|parent| parent.ends_with(".claude/worktrees"))
            || folder.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-") == project
    };
    let usual = if Path::new(last).starts_with(first) { first } else { last };
    Some(Path::new(last).ancestors().find(is_its_own).map_or(usual.clone(), |own| own.to_string_lossy().into_owned()))
}

/// The task that a sub-agent's parent gave it.
fn task_among(elders: &[Arc<Elder>], session: &ProgramSession) -> Option<String> {
    elders.iter().find_map(|parent| parent.tasks.get(session.id.as_str()).cloned())
}

fn is_side_call(id: &str) -> bool {
    SIDE_CALLS.iter().any(|start| id.starts_with(start))
}

/// `session` is the one whose folder it is in.
fn sub_agent(file: &str, path: PathBuf, session: Option<String>) -> Option<ProgramSession> {
    let id =
        if file == ModelCalls::FILE { "model-calls" } else { file.strip_prefix("agent-")?.strip_suffix(".jsonl")? };
    let stored = ProgramSession::in_file(id, path)?;
    let parent = match session {
        Some(session) => session,
        None => jsonl::file::find_map(&stored.path, |line| ClaudeRecord::parse(line).ok()?.session_id.filled())?,
    };
    Some(ProgramSession { parent: Some(Name::session(&parent).ok()?), ..stored })
}

fn sub_agent_notes(session: &ProgramSession) -> Option<serde_json::Value> {
    session.parent.as_ref().and_then(|_| files::control_json(&session.path.with_extension("meta.json")))
}
