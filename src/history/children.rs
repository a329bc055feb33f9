use std::path::PathBuf;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::files::{self, Folder};
use super::{Session, TreeError, in_parallel};
use crate::abi::{Name, parse_json};

/// An entry of a session's `context/child`.
#[derive(Clone, Debug)]
pub struct Child {
    pub name: Name,
    pub folder: PathBuf,
    pub status: Option<String>,
    /// The child's own agent and session, as written. They may not be valid names.
    pub agent: Option<String>,
    pub session: Option<String>,
    pub handoff: String,
    /// Empty until the child has ended.
    pub result: String,
    /// Why `handoff.md` or `result.md` could not be read.
    pub problem: Option<String>,
}

impl Session {
    fn children_folder(&self) -> PathBuf {
        self.folder.join("context/child")
    }

    /// The children's names, with trailing numbers in numeric order.
    pub fn child_names(&self) -> Result<Vec<Name>, TreeError> {
        let mut names = files::folders(&self.children_folder())?;
        names.sort_by_cached_key(|name| (name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned(), name.len()));
        Ok(names)
    }

    /// The child of that name, if it exists.
    pub fn child(&self, name: &Name) -> Option<Child> {
        let path = self.children_folder().join(name);
        let folder = Folder::open(&path)?;
        let mut problem = None;
        let mut text = |file: &str| {
            let unreadable = |error| problem = Some(TreeError::unreadable(path.join(file), error).to_string());
            let mut text = folder.text(file).map_err(unreadable).unwrap_or_default();
            text.truncate(text.trim_end_matches('\n').len());
            text
        };
        Some(Child {
            name: name.clone(),
            status: folder.control("status"),
            agent: folder.control("agent"),
            session: folder.control("session"),
            handoff: text("handoff.md"),
            result: text("result.md"),
            problem,
            folder: path,
        })
    }

    /// Those of the named children that exist, in order.
    pub fn children(&self, names: &[Name]) -> Vec<Child> {
        in_parallel(names, 32, |name| self.child(name)).into_iter().flatten().collect()
    }

    pub fn child_status(&self, name: &Name) -> Option<String> {
        files::control(&self.children_folder().join(name).join("status"))
    }
}

impl Child {
    pub fn has_ended(&self) -> bool {
        matches!(self.status.as_deref(), Some("done" | "error" | "cancelled"))
    }

    /// The agent and session that hold the child's own history, if both names are valid.
    pub fn own_session(&self) -> Option<(Name, Name)> {
        Some((Name::new(self.agent.as_ref()?).ok()?, Name::session(self.session.as_ref()?).ok()?))
    }

    pub fn control(&self, file: &str) -> Option<String> {
        files::control(&self.folder.join(file))
    }

    /// `started_at` or `finished_at`, which only the local host writes.
    pub fn time(&self, file: &str) -> Option<DateTime<FixedOffset>> {
        DateTime::parse_from_rfc3339(&self.control(file)?).ok()
    }

    /// Each line of `refs.jsonl`, or its damage.
    pub fn refs(&self) -> Vec<Result<Value, TreeError>> {
        let path = self.folder.join("refs.jsonl");
        let text = match files::text(&path) {
            Ok(text) => text.unwrap_or_default(),
            Err(error) => return vec![Err(error)],
        };
        let parse = |(text, line): (&str, u64)| {
            parse_json(text.as_bytes()).map_err(|error| TreeError::Damaged { path: path.clone(), line, error })
        };
        text.lines().zip(1..).filter(|(text, _)| !text.trim().is_empty()).map(parse).collect()
    }

    pub fn artifacts(&self) -> Result<Vec<PathBuf>, TreeError> {
        Ok(files::entries(&self.folder.join("artifact"))?.into_iter().map(|(_, entry)| entry.path()).collect())
    }
}
