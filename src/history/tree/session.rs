use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;
use std::path::{Path, PathBuf};

use chrono::{DateTime, FixedOffset};
use serde_json::Value;

use super::agent::Tree;
use crate::abi::{Layout, Name, SessionArea, file};
use crate::history::entry::{Log, Query, TreeError};
use crate::history::files;
use crate::history::source::Listed;
use crate::jsonl::{LineError, parse_json, parse_time};
use crate::parallel::in_parallel;
use crate::project::{project_key, shell_key};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Session {
    pub agent: Name,
    pub name: Name,
    pub folder: PathBuf,
}

impl Tree {
    /// The folder of an agent's sessions. The runtime stores them under the agent's owner,
    /// whoever connects, so that home is used when the default one has none.
    pub fn sessions_folder(&self, area: &SessionArea, agent: &Name) -> PathBuf {
        let own = self.layout.sessions(area, agent);
        if !self.home_is_default || own.is_dir() {
            return own;
        }
        let owner = self.agent(agent.clone()).control(file::OWNER).and_then(|uid| uid.parse().ok());
        let owners = owner.map(|uid| Layout::new(self.layout.root.clone(), uid).sessions(area, agent));
        owners.filter(|folder| folder.is_dir()).unwrap_or(own)
    }

    /// The session of that name, whether or not it exists.
    pub fn session(&self, area: &SessionArea, agent: &Name, name: Name) -> Session {
        Session::within(&self.sessions_folder(area, agent), agent, name)
    }

    /// The session of the latest send that was stored.
    pub fn current_session(&self, area: &SessionArea, agent: &Name) -> Option<Name> {
        Name::session(&files::control(&self.sessions_folder(area, agent).join(file::INDEX_CURRENT))?).ok()
    }

    /// The current session of an agent that has one for each project.
    pub fn project_session(&self, agent: &Name, cwd: &Path) -> Option<Name> {
        let pointer =
            self.sessions_folder(&SessionArea::Own, agent).join(file::INDEX_BY_PROJECT).join(project_key(cwd));
        Name::session(&files::control(&pointer)?).ok()
    }

    /// The session that a shell last used: in the project of `cwd`, or else anywhere.
    pub fn shell_session(&self, agent: &Name, shell: &Name, cwd: Option<&Path>) -> Option<Name> {
        let pointer =
            self.sessions_folder(&SessionArea::Own, agent).join(file::INDEX_BY_SHELL).join(shell_key(shell, cwd));
        Name::session(&files::control(&pointer)?).ok()
    }

    /// The session that the local host gave a run to, which may not have begun.
    pub fn session_of_run(&self, agent: &Name, run: &Name) -> Option<Session> {
        let index = files::open(&self.sessions_folder(&SessionArea::Own, agent).join(file::INDEX_RUNS)).ok()??;
        let session_in =
            |line: String| Name::session(line.strip_prefix(run.as_str())?.strip_prefix(' ')?.split(' ').next()?).ok();
        let name = std::io::BufReader::new(index.file).lines().map_while(Result::ok).filter_map(session_in).last()?;
        Some(self.session(&SessionArea::Own, agent, name)).filter(Session::exists)
    }

    /// The session of that name, if it is a child's. A child's first run has the child's name.
    pub fn session_of_child(&self, agent: &Name, name: &Name) -> Option<Session> {
        let session = self.session(&SessionArea::Own, agent, name.clone());
        let first = session.scan(Query::events()).next()?.ok()?;
        (first.run.as_deref() == Some(name)).then_some(session)
    }

    /// The agents that may have sessions on a area, removed agents included.
    pub fn agents_with_history(&self, area: &SessionArea) -> Result<Vec<Name>, TreeError> {
        let mut names = files::folders(&self.layout.area(area))?;
        names.extend(self.agents()?.into_iter().map(|agent| agent.name));
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// The sessions of some agents, each agent's newest first.
    pub fn sessions(&self, area: &SessionArea, agents: &[Name]) -> Result<Vec<Session>, TreeError> {
        let mut sessions = Vec::new();
        for agent in agents {
            let folder = self.sessions_folder(area, agent);
            sessions.extend(list(&folder)?.into_iter().map(|listed| Session::within(&folder, agent, listed.name)));
        }
        Ok(sessions)
    }
}

/// The sessions in an agent's folder, newest first.
pub(super) fn list(folder: &Path) -> Result<Vec<Listed>, TreeError> {
    let mut names = files::folders(folder)?;
    names.retain(|name| name.as_str() != file::INDEX);
    let list = |name: &Name| Listed {
        name: name.clone(),
        updated: time(&folder.join(name).join(file::UPDATED_AT)),
        program_root: None,
    };
    let mut listed = in_parallel(&names, 64, list);
    // The index can miss sessions, so it only orders those updated in the same second.
    let index = files::control(&folder.join(file::INDEX_LIST)).unwrap_or_default();
    let ranks: HashMap<&str, usize> = index.lines().zip(0..).collect();
    let rank = |name: &Name| ranks.get(name.as_str()).copied().unwrap_or(usize::MAX);
    listed.sort_by_cached_key(|listed| (Reverse(listed.updated), rank(&listed.name)));
    Ok(listed)
}

fn time(path: &Path) -> Option<DateTime<FixedOffset>> {
    parse_time(&files::control(path)?)
}

impl Session {
    pub(super) fn within(folder: &Path, agent: &Name, name: Name) -> Self {
        Self { agent: agent.clone(), folder: folder.join(&name), name }
    }

    pub fn exists(&self) -> bool {
        self.folder.is_dir()
    }

    pub fn control(&self, file: &str) -> Option<String> {
        files::control(&self.folder.join(file))
    }

    pub fn meta(&self) -> Value {
        files::control_json(&self.folder.join(file::META)).unwrap_or_default()
    }

    pub fn created(&self) -> Option<DateTime<FixedOffset>> {
        time(&self.folder.join(file::CREATED_AT))
    }

    pub fn updated(&self) -> Option<DateTime<FixedOffset>> {
        time(&self.folder.join(file::UPDATED_AT))
    }

    /// An ACP agent's own ids for it, by directory.
    pub fn agent_ids(&self) -> BTreeMap<String, Name> {
        files::control_json(&self.folder.join(file::ACP_SESSIONS))
            .and_then(|ids| serde_json::from_value(ids).ok())
            .unwrap_or_default()
    }

    pub fn log_path(&self, log: Log) -> PathBuf {
        self.folder.join(log.file_name())
    }

    /// The last stored answer, without the newline that the runtime adds.
    pub fn latest(&self) -> Result<String, TreeError> {
        let text = files::text(&self.folder.join(file::LATEST))?.unwrap_or_default();
        Ok(text.strip_suffix('\n').unwrap_or(&text).to_owned())
    }

    /// The context pack as Markdown: the first of its three forms that says anything.
    pub fn pack(&self) -> Result<String, TreeError> {
        let context = |file| Ok(files::text(&self.folder.join(file))?.unwrap_or_default());
        let markdown: String = context(file::PACK_MD)?;
        if !markdown.trim().is_empty() {
            return Ok(markdown);
        }
        if !self.pack_items()?.is_empty() {
            return Ok(format!("```json\n{:#}\n```\n", self.pack_json()?));
        }
        context(file::SUMMARY)
    }

    pub fn pack_items(&self) -> Result<Vec<Value>, TreeError> {
        Ok(self.pack_json()?["items"].as_array().cloned().unwrap_or_default())
    }

    fn pack_json(&self) -> Result<Value, TreeError> {
        let path = self.folder.join(file::PACK_JSON);
        match files::text(&path)?.filter(|text| !text.trim().is_empty()) {
            Some(text) => {
                parse_json(&text).map_err(|error: LineError| TreeError::unreadable(path, std::io::Error::other(error)))
            }
            None => Ok(Value::Null),
        }
    }
}
