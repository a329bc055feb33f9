use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::lines::{CodexLines, Inherited, TurnsOf};
use crate::abi::Name;
use crate::history::entry::{Reading, TreeError};
use crate::history::programs::disk;
use crate::history::programs::disk::{PerFile, Walker, read_lines};
use crate::history::programs::format::{Catalog, Detail, Format, Heading, ProgramSession, TimedActivity, Variables};
use crate::history::programs::lazy::LazyObject;
use crate::jsonl;
use crate::parallel::in_parallel;
use crate::presets::launch::{folder_in, read_settings};

pub fn open(variable: &Variables) -> Option<Box<dyn Format>> {
    let home = variable("CODEX_HOME").or_else(|| Some(variable("HOME")?.join(".codex")))?;
    let configured =
        || Some(home.join(folder_in(&read_settings(&home.join("config.toml"))?["sqlite_home"], variable)?));
    let databases = configured().or_else(|| variable("CODEX_SQLITE_HOME")).unwrap_or_else(|| home.clone());
    Some(Box::new(CodexFormat {
        home,
        databases,
        names: OnceLock::new(),
        headers: PerFile::new(),
        turns: PerFile::new(),
    }))
}

struct CodexFormat {
    home: PathBuf,
    databases: PathBuf,
    names: OnceLock<HashMap<String, String>>,
    headers: PerFile<RolloutHeader>,
    turns: PerFile<TurnsOf>,
}

/// A rollout's first record.
#[derive(Default)]
struct RolloutHeader {
    id: Option<String>,
    cwd: Option<String>,
    branch: Option<String>,
    parent: Option<String>,
    forked_from: Option<String>,
    /// Where a sub-agent's own records start.
    first_own_ordinal: Option<i64>,
    /// How much of an earlier file it goes on from, without copying it.
    base_end: Option<i64>,
    is_begun_by_us: bool,
}

impl Format for CodexFormat {
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let mut walker = Walker::default();
        let archive = self.home.join("archived_sessions");
        // By name, which is by age. A plain file stands for its compressed twin.
        let mut rollouts = BTreeMap::new();
        for (name, path) in
            [walker.files_under(&self.home.join("sessions"), 3), walker.files_under(&archive, 3)].concat()
        {
            let stem = name.trim_end_matches(".zst").strip_suffix(".jsonl").filter(|stem| stem.starts_with("rollout-"));
            if let Some(stem) = stem {
                rollouts.entry(stem.to_owned()).or_insert(path);
            }
        }
        let read = |(stem, path): &(String, PathBuf)| {
            let header = self.headers.get(path, read_header);
            let is_archived = path.starts_with(&archive);
            // Asked to delete a `temp` run, Codex's adapter archives it.
            if is_archived && header.is_begun_by_us {
                return None;
            }
            let id = header.id.as_deref().or_else(|| stem.get(stem.len().checked_sub(36)?..)).unwrap_or(stem);
            let parent = header.parent.as_deref().and_then(|parent| Name::session(parent).ok());
            let stored = ProgramSession::in_file(id, path.clone())?;
            Some((ProgramSession { parent, is_archived, ..stored }, header.base_end.is_some()))
        };
        // A thread that was reverted goes on in a new file.
        let mut threads = BTreeMap::<Name, ProgramSession>::new();
        for (mut session, has_base) in in_parallel(&Vec::from_iter(rollouts), 16, read).into_iter().flatten() {
            if let Some(before) = threads.remove(&session.id).filter(|_| has_base) {
                session.earlier = before.files().map(Path::to_owned).collect();
            }
            threads.insert(session.id.clone(), session);
        }
        walker.finish(threads.into_values())
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let header = self.headers.get(&session.path, read_header);
        let tail = jsonl::file::tail(&session.path, session.size);
        Heading {
            title: self.names.get_or_init(|| self.read_names()).get(session.id.as_str()).cloned(),
            cwd: header.cwd.clone(),
            branch: header.branch.clone(),
            updated: tail.lines().rev().find_map(|line| LazyObject::parse(line).ok()?.get("timestamp").time()),
            size: None,
        }
    }

    fn activities(&self, session: &ProgramSession, catalog: &Catalog, detail: Detail) -> Reading<TimedActivity> {
        let headers: Vec<_> = session.files().map(|path| self.headers.get(path, read_header)).collect();
        let read = |(at, path): (usize, &Path)| {
            let end = headers.get(at + 1).and_then(|next| next.base_end);
            let inherited = self.inherited(session, &headers[at], catalog);
            read_lines([path], CodexLines::new(detail, session.parent.is_some(), inherited, end))
        };
        Box::new(session.files().enumerate().map(read).collect::<Vec<_>>().into_iter().flatten())
    }

    fn can_undo(&self) -> bool {
        true
    }
}

impl CodexFormat {
    fn inherited(&self, session: &ProgramSession, header: &RolloutHeader, catalog: &Catalog) -> Inherited {
        let origin = header.forked_from.as_ref().or(header.parent.as_ref()).filter(|_| header.base_end.is_none());
        match (header.first_own_ordinal, origin.and_then(|id| catalog.get(id))) {
            (Some(ordinal), _) => Inherited::Before(ordinal),
            (None, Some(origin)) if origin.id != session.id => {
                Inherited::Turns(self.turns.get(&origin.path, TurnsOf::read))
            }
            (None, None) if origin.is_some() && header.parent.is_some() => Inherited::OlderThan(session.id.to_string()),
            _ => Inherited::Nothing,
        }
    }

    /// The names that threads were given. They are not in the rollouts.
    fn read_names(&self) -> HashMap<String, String> {
        let mut names = HashMap::new();
        let is_state = |name: &str| name.starts_with("state_") && name.ends_with(".sqlite");
        for (_, path) in Walker::default().entries(&self.databases).into_iter().filter(|(name, _)| is_state(name)) {
            // Older databases have no names, and a session is whole without one.
            names.extend(names_in_database(&path).unwrap_or_default());
        }
        jsonl::file::for_each(&self.home.join("session_index.jsonl"), |line| {
            if let Ok(record) = LazyObject::parse(line) {
                names.extend(record.get("id").filled().zip(record.get("thread_name").filled()));
            }
        });
        names
    }
}

fn names_in_database(path: &Path) -> rusqlite::Result<Vec<(String, String)>> {
    let connection = disk::open(path)?;
    let mut query = connection.prepare("SELECT id, name FROM threads WHERE name != ''")?;
    query.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect()
}

fn read_header(path: &Path) -> RolloutHeader {
    let header = jsonl::file::find_map(path, |line| {
        let meta = LazyObject::parse(line).ok()?.get("payload").object();
        let spawned_by = meta.get("source").get("subagent").get("thread_spawn").get("parent_thread_id");
        Some(RolloutHeader {
            id: meta.get("id").filled(),
            cwd: meta.get("cwd").filled(),
            branch: meta.get("git").get("branch").filled(),
            parent: spawned_by.filled().or_else(|| meta.get("parent_thread_id").filled()),
            forked_from: meta.get("forked_from_id").filled(),
            first_own_ordinal: meta.get("subagent_history_start_ordinal").int(),
            base_end: meta.get("history_base").get("end_ordinal_exclusive").int(),
            is_begun_by_us: meta.get("originator").word() == env!("CARGO_PKG_NAME"),
        })
    });
    header.unwrap_or_default()
}
