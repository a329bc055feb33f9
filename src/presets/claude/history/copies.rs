//! Forks copy the lines of their origin, and some sub-agents those of their parent. A line counts in the
//! eldest file that has it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use chrono::{DateTime, FixedOffset};
use regex::bytes::Regex;

use super::inline;
use super::record::ClaudeRecord;
use crate::history::programs::disk::PerFile;
use crate::history::programs::format::{Catalog, ProgramSession};
use crate::jsonl;
use crate::parallel::in_parallel;

/// What a session's relatives need to know of it.
#[derive(Default)]
pub struct Elder {
    pub fingerprints: HashSet<u64>,
    /// The task that it gave to each sub-agent.
    pub tasks: HashMap<String, String>,
}

/// A file up to its first message.
#[derive(Clone)]
struct FirstMessage {
    fingerprint: u64,
    uuid: String,
    time: Option<DateTime<FixedOffset>>,
    /// The time of the first record of any kind. A fork writes some of its own before the copies.
    file_began: Option<DateTime<FixedOffset>>,
    /// It takes up a conversation from the middle.
    is_continued: bool,
    /// A fork made by the SDK names its origin on every line.
    origin: Option<String>,
    may_have_inline_agents: bool,
}

pub struct Relatives {
    /// The sessions that open with each message.
    families: OnceLock<HashMap<u64, Vec<PathBuf>>>,
    first_messages: PerFile<Option<FirstMessage>>,
    elders: PerFile<Elder>,
}

impl Relatives {
    pub fn new() -> Self {
        Self { families: OnceLock::new(), first_messages: PerFile::new(), elders: PerFile::new() }
    }

    /// The sessions whose lines this one may repeat.
    pub fn elders_of(&self, session: &ProgramSession, catalog: &Catalog) -> Vec<Arc<Elder>> {
        let paths = match &session.parent {
            Some(_) if session.is_inline => Vec::new(),
            Some(parent) => {
                catalog.get(parent).into_iter().flat_map(ProgramSession::files).map(Path::to_owned).collect()
            }
            None => self.origins_of(session, catalog),
        };
        paths.iter().map(|path| self.elder(path)).collect()
    }

    pub fn elder(&self, path: &Path) -> Arc<Elder> {
        self.elders.get(path, read_elder)
    }

    pub fn may_have_inline_agents(&self, path: &Path) -> bool {
        self.first_message(path).is_some_and(|first| first.may_have_inline_agents)
    }

    pub fn has_messages(&self, path: &Path) -> bool {
        self.first_message(path).is_some()
    }

    fn origins_of(&self, session: &ProgramSession, catalog: &Catalog) -> Vec<PathBuf> {
        let Some(first) = self.first_message(&session.path) else { return Vec::new() };
        let mut origins = self.families(catalog).get(&first.fingerprint).cloned().unwrap_or_default();
        origins.retain(|other| *other != session.path);
        if !origins.is_empty() {
            let own = self.seniority(&session.path);
            origins.retain(|other| self.seniority(other) < own);
        }
        if first.is_continued || first.origin.is_some() {
            match named_origin(&session.path).and_then(|id| catalog.get(&id)) {
                Some(origin) => origins.push(origin.path.clone()),
                None => origins.extend(self.continued_from(session, &first, catalog)),
            }
        }
        origins.retain(|other| *other != session.path);
        origins
    }

    /// The sessions of the same project that have this one's first message in their middle.
    fn continued_from(&self, session: &ProgramSession, first: &FirstMessage, catalog: &Catalog) -> Vec<PathBuf> {
        let Ok(uuid) = Regex::new(&regex::escape(&first.uuid)) else { return Vec::new() };
        let is_origin = |other: &&ProgramSession| {
            other.path.parent() == session.path.parent()
                && other.modified >= first.time
                && self.first_message(&other.path).is_some_and(|theirs| theirs.time < first.time)
                && jsonl::file::may_hold(&other.path, &uuid)
        };
        catalog.sessions.iter().filter(is_origin).map(|other| other.path.clone()).collect()
    }

    fn families(&self, catalog: &Catalog) -> &HashMap<u64, Vec<PathBuf>> {
        self.families.get_or_init(|| {
            let mains: Vec<_> = catalog.sessions.iter().filter(|session| session.parent.is_none()).collect();
            let mut families = HashMap::<u64, Vec<PathBuf>>::new();
            for (first, session) in
                in_parallel(&mains, 16, |session| self.first_message(&session.path)).iter().zip(&mains)
            {
                if let Some(first) = first {
                    families.entry(first.fingerprint).or_default().push(session.path.clone());
                }
            }
            families
        })
    }

    /// Least for the eldest. Old copies name no origin, and then the age of the file decides.
    fn seniority(&self, path: &Path) -> impl Ord + use<> {
        let made = path.metadata().and_then(|metadata| metadata.created().or_else(|_| metadata.modified())).ok();
        (
            named_origin(path).is_some(),
            self.first_message(path).and_then(|first| first.file_began),
            made,
            path.to_owned(),
        )
    }

    fn first_message(&self, path: &Path) -> Option<FirstMessage> {
        Option::clone(&self.first_messages.get(path, read_first_message))
    }
}

fn read_first_message(path: &Path) -> Option<FirstMessage> {
    let mut file_began = None;
    jsonl::file::find_map(path, |line| {
        let record = ClaudeRecord::parse(line).ok()?;
        let time = record.timestamp.time();
        file_began = file_began.or(time);
        record.is_message().then(|| FirstMessage {
            fingerprint: record.fingerprint(),
            uuid: record.uuid.string(),
            time,
            file_began,
            may_have_inline_agents: inline::is_written_by(record.version.word()),
            is_continued: record.is_compact_summary.is_true(),
            origin: record.origin().map(str::to_owned),
        })
    })
}

/// The origin that the first answer names.
fn named_origin(path: &Path) -> Option<String> {
    jsonl::file::find_map(path, |line| {
        let record = ClaudeRecord::parse(line).ok()?;
        (record.kind.word() == "assistant").then(|| record.origin().map(str::to_owned))
    })?
}

fn read_elder(path: &Path) -> Elder {
    let mut elder = Elder::default();
    jsonl::file::for_each(path, |line| {
        let may_be_copied =
            |record: &ClaudeRecord| record.uuid.exists() || record.is_message() || record.operation.exists();
        let Some(record) = ClaudeRecord::parse(line).ok().filter(may_be_copied) else {
            return;
        };
        elder.fingerprints.insert(record.fingerprint());
        if record.tool_use_result.json().contains("\"agentId\"") {
            let result = record.tool_use_result.object();
            elder.tasks.entry(result.get("agentId").string()).or_insert_with(|| result.get("prompt").string());
        }
    });
    elder
}
