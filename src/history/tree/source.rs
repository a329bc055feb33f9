use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use super::session;
use super::session::Session;
use crate::abi::extension::Announcement;
use crate::abi::{Name, file};
use crate::history::child::Child;
use crate::history::entry::{Log, Query, Reading, RunSummary, TreeError};
use crate::history::files;
use crate::history::source::{Entries, Listing, SessionSummary, Source};
use crate::parallel::in_batches;

/// An agent's sessions on one area of a tree.
#[derive(Clone)]
pub struct TreeSource {
    pub agent: Name,
    pub folder: PathBuf,
}

impl TreeSource {
    pub fn session(&self, name: &Name) -> Session {
        Session::within(&self.folder, &self.agent, name.clone())
    }
}

impl Source for TreeSource {
    fn sessions(&self) -> Result<Listing, TreeError> {
        Ok(Listing { sessions: session::list(&self.folder)?, problems: Vec::new() })
    }

    fn has(&self, session: &Name) -> bool {
        self.session(session).exists()
    }

    fn summary(&self, session: &Name) -> Result<Option<SessionSummary>, TreeError> {
        let session = self.session(session);
        let meta = session.meta();
        let is_local = meta["client"] == Announcement::FIELD;
        let prompts = Query::of_kind(Log::Messages, "user");
        Ok(Some(SessionSummary {
            source: if is_local { "local" } else { "cortexfs" },
            native_id: is_local.then(|| session.agent_ids().remove(&session.control(file::CWD)?)).flatten(),
            own_title: is_local.then(|| session.control(file::TITLE)).flatten(),
            first_prompt: session.scan(prompts).flatten().next().map(|prompt| prompt.text),
            branch: None,
            parent: None,
            state: session.control(file::STATE),
            scope: meta["scope"].as_str().map(str::to_owned),
            model: meta["model"].as_str().map(str::to_owned),
            cwd: session.control(file::CWD),
            size: files::size(&session.log_path(Log::Messages)).unwrap_or(0),
            created: session.created(),
            updated: session.updated(),
        }))
    }

    fn entries(&self, session: &Name, query: Arc<Query>) -> Box<dyn Entries> {
        Box::new(self.session(session).scan(query))
    }

    fn check(&self, session: &Name, log: Log) -> Result<(), TreeError> {
        self.session(session).check_log(log)
    }

    fn runs(&self, session: &Name) -> Reading<RunSummary> {
        let mut problems = Vec::new();
        let runs = self.session(session).runs(&mut problems);
        Box::new(problems.into_iter().map(Err).chain(runs.into_iter().map(Ok)))
    }

    fn version(&self, session: &Name) -> u64 {
        let Ok(log) = self.session(session).log_path(Log::Events).metadata() else { return 0 };
        log.len().wrapping_add_signed(log.mtime() * 1_000_000 + log.mtime_nsec() / 1000)
    }

    fn children(&self, session: &Name) -> Reading<Child> {
        let session = self.session(session);
        match session.child_names() {
            Ok(names) => Box::new(in_batches(names, 256, 32, move |name| session.child(name)).flatten().map(Ok)),
            Err(problem) => Box::new(std::iter::once(Err(problem))),
        }
    }

    fn latest(&self, session: &Name) -> Result<String, TreeError> {
        self.session(session).latest()
    }
}
