use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use regex::bytes::Regex;

use super::messages;
use super::storage::{OpencodeDatabase, OpencodeFiles, Storage};
use crate::history::entry::{Reading, TreeError};
use crate::history::programs::disk::{PerFile, Walker};
use crate::history::programs::format::{Catalog, Detail, Format, Heading, ProgramSession, TimedActivity, Variables};
use crate::sys::xdg;

pub fn open(variable: &Variables) -> Option<Box<dyn Format>> {
    let home = xdg::data_home(variable)?.join("opencode");
    // A relative path is from its own folder.
    let chosen = variable("OPENCODE_DB").map(|path| home.join(path));
    Some(Box::new(OpencodeFormat {
        files: Arc::new(OpencodeFiles(home.join("storage"))),
        home,
        chosen,
        databases: PerFile::new(),
    }))
}

/// How the titles of untitled sessions start.
const PLACEHOLDERS: [&str; 2] = ["New session - ", "Child session - "];

struct OpencodeFormat {
    home: PathBuf,
    chosen: Option<PathBuf>,
    databases: PerFile<OpencodeDatabase>,
    files: Arc<OpencodeFiles>,
}

impl OpencodeFormat {
    fn storage(&self, path: &std::path::Path) -> Arc<dyn Storage> {
        match path.starts_with(&self.files.0) {
            true => self.files.clone(),
            false => self.databases.get(path, |path| OpencodeDatabase::new(path.to_owned())),
        }
    }
}

impl Format for OpencodeFormat {
    fn list(&self) -> Vec<Result<ProgramSession, TreeError>> {
        let mut walker = Walker::default();
        // Each release channel has a database of its own.
        let is_database = |name: &str| name.starts_with("opencode") && name.ends_with(".db");
        let mut places: Vec<PathBuf> = match &self.chosen {
            Some(path) => vec![path.clone()],
            None => walker
                .entries(&self.home)
                .into_iter()
                .filter(|(name, _)| is_database(name))
                .map(|(_, path)| path)
                .collect(),
        };
        places.retain(|path| path.is_file());
        // The files were left behind when their sessions moved into a database.
        places.push(self.files.0.clone());
        let mut ids = HashSet::new();
        let mut found = walker.finish([]);
        found.extend(places.iter().flat_map(|place| self.storage(place).sessions()));
        found.retain(|found: &Result<ProgramSession, _>| {
            found.as_ref().map_or(true, |session| ids.insert(session.id.clone()))
        });
        found
    }

    fn heading(&self, session: &ProgramSession) -> Heading {
        let heading = self.storage(&session.path).heading(session);
        let title = heading.title.filter(|title| !PLACEHOLDERS.iter().any(|start| title.starts_with(start)));
        Heading { title, ..heading }
    }

    fn activities(&self, session: &ProgramSession, _: &Catalog, _: Detail) -> Reading<TimedActivity> {
        let (storage, session) = (self.storage(&session.path), session.clone());
        let ids = match storage.messages(&session) {
            Ok(ids) => ids,
            Err(problem) => return Box::new(std::iter::once(Err(problem))),
        };
        Box::new(ids.into_iter().flat_map(move |id| {
            match messages::read(storage.as_ref(), &session.path, &session.id, &id) {
                Ok(activities) => activities.told.into_iter().map(Ok).collect(),
                Err(problem) => vec![Err(problem)],
            }
        }))
    }

    fn may_hold(&self, _: &ProgramSession, _: &Regex) -> bool {
        true
    }
}
