use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::PathBuf;

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::{Log, Tree, TreeError, files};
use crate::abi::{Layout, LineError, Name, Shelf, parse_json};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Session {
    pub agent: Name,
    pub name: Name,
    pub folder: PathBuf,
}

impl Tree {
    /// The folder of an agent's sessions. The runtime stores them under the agent's owner,
    /// whoever connects, so that home is used when the default one has none.
    pub fn sessions_folder(&self, shelf: &Shelf, agent: &Name) -> PathBuf {
        let own = self.layout.sessions(shelf, agent);
        if !self.home_is_default || own.is_dir() {
            return own;
        }
        let owner = self.agent(agent.clone()).control("owner").and_then(|uid| uid.parse().ok());
        let owners = owner.map(|uid| Layout::new(self.layout.root.clone(), uid).sessions(shelf, agent));
        owners.filter(|folder| folder.is_dir()).unwrap_or(own)
    }

    /// The session of that name, whether or not it exists.
    pub fn session(&self, shelf: &Shelf, agent: &Name, name: Name) -> Session {
        Session { agent: agent.clone(), folder: self.sessions_folder(shelf, agent).join(&name), name }
    }

    /// The session of the latest send that was stored.
    pub fn current_session(&self, shelf: &Shelf, agent: &Name) -> Option<Name> {
        Name::session(&files::control(&self.sessions_folder(shelf, agent).join("index/current"))?).ok()
    }

    /// The agents that may have sessions on a shelf, removed agents included.
    pub fn agents_with_history(&self, shelf: &Shelf) -> Result<Vec<Name>, TreeError> {
        let mut names = files::folders(&self.layout.shelf(shelf))?;
        names.extend(self.agents()?.into_iter().map(|agent| agent.name));
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The sessions of some agents, newest first.
    pub fn sessions(&self, shelf: &Shelf, agents: &[Name]) -> Result<Vec<Session>, TreeError> {
        let mut found = Vec::new();
        for agent in agents {
            let folder = self.sessions_folder(shelf, agent);
            // The index can miss sessions, so it only orders those updated in the same second.
            let index = files::control(&folder.join("index/list")).unwrap_or_default();
            let ranks: HashMap<&str, usize> = index.lines().zip(0..).collect();
            for name in files::folders(&folder)?.into_iter().filter(|name| name.as_str() != "index") {
                let rank = ranks.get(name.as_str()).copied().unwrap_or(usize::MAX);
                let session = Session { agent: agent.clone(), folder: folder.join(&name), name };
                found.push((Reverse(session.updated()), rank, session));
            }
        }
        found.sort_by_key(|(updated, rank, _)| (*updated, *rank));
        Ok(found.into_iter().map(|(.., session)| session).collect())
    }
}

impl Session {
    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    pub fn control(&self, file: &str) -> Option<String> {
        files::control(&self.folder.join(file))
    }

    pub fn meta(&self) -> Value {
        files::control_json(&self.folder.join("meta.json")).unwrap_or_default()
    }

    pub fn created(&self) -> Option<DateTime<FixedOffset>> {
        self.time("created_at")
    }

    pub fn updated(&self) -> Option<DateTime<FixedOffset>> {
        self.time("updated_at")
    }

    fn time(&self, file: &str) -> Option<DateTime<FixedOffset>> {
        let text = self.control(file)?;
        let unix = || Some(DateTime::from_timestamp(text.parse().ok()?, 0)?.fixed_offset());
        unix().or_else(|| DateTime::parse_from_rfc3339(&text).ok())
    }

    pub fn log_path(&self, log: Log) -> PathBuf {
        self.folder.join(log.file_name())
    }

    /// The last stored answer, without the newline that the runtime adds.
    pub fn latest(&self) -> Result<String, TreeError> {
        let text = files::text(&self.folder.join("latest.md"))?.unwrap_or_default();
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// The context pack as Markdown: the first of its three forms that says anything.
    pub fn pack(&self) -> Result<String, TreeError> {
        let context = |file| Ok(files::text(&self.folder.join("context").join(file))?.unwrap_or_default());
        let markdown: String = context("pack.md")?;
        if !markdown.trim().is_empty() {
            return Ok(markdown);
        }
        if !self.pack_items()?.is_empty() {
            return Ok(format!("```json\n{:#}\n```\n", self.pack_json()?));
        }
        context("summary.md")
    }

    pub fn pack_items(&self) -> Result<Vec<Value>, TreeError> {
        Ok(self.pack_json()?["items"].as_array().cloned().unwrap_or_default())
    }

    fn pack_json(&self) -> Result<Value, TreeError> {
        let path = self.folder.join("context/pack.json");
        match files::text(&path)?.filter(|text| !text.trim().is_empty()) {
            Some(text) => parse_json(text.as_bytes())
                .map_err(|error: LineError| TreeError::unreadable(path, std::io::Error::other(error))),
            None => Ok(Value::Null),
        }
    }
}
