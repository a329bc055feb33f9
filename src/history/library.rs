use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use super::entry::TreeError;
use super::files;
use super::joined::JoinedSource;
use super::programs::ProgramSource;
use super::programs::format::Format;
use super::source::{Conversation, Source};
use super::tree::{Session, Tree, TreeSource};
use crate::abi::{Name, SessionArea};
use crate::parallel::in_parallel;

/// Gives a preset's name, and the reader of the history that its program keeps.
type OpenFormat = dyn Fn(&str) -> Option<(&'static str, Box<dyn Format>)> + Send + Sync;

/// Knows the source of each agent's history.
pub struct Library {
    pub tree: Tree,
    open_format: Box<OpenFormat>,
    sources: Mutex<HashMap<(SessionArea, Name), Arc<dyn Source>>>,
}

#[derive(Default)]
pub struct Conversations {
    /// Newest first.
    pub found: Vec<Conversation>,
    /// What hid some of them.
    pub problems: Vec<TreeError>,
}

impl Library {
    pub fn new(tree: Tree, open_format: Box<OpenFormat>) -> Self {
        Self { tree, open_format, sources: Mutex::default() }
    }

    /// The history that an agent's own program keeps, if the agent was added with such a preset.
    pub fn program(&self, area: &SessionArea, agent: &Name) -> Option<ProgramSource> {
        let preset = self.tree.agent(agent.clone()).announcement()?.preset?;
        let (preset, format) = (self.open_format)(&preset).filter(|_| !matches!(area, SessionArea::Shared(_)))?;
        Some(ProgramSource::new(agent, preset, format, *area == SessionArea::Archived))
    }

    pub fn source(&self, area: &SessionArea, agent: &Name) -> Arc<dyn Source> {
        let open = || -> Arc<dyn Source> {
            let ours = TreeSource { agent: agent.clone(), folder: self.tree.sessions_folder(area, agent) };
            match self.program(area, agent) {
                Some(theirs) => Arc::new(JoinedSource::new(ours, theirs)),
                None => Arc::new(ours),
            }
        };
        let mut sources = self.sources.lock().unwrap_or_else(PoisonError::into_inner);
        sources.entry((area.clone(), agent.clone())).or_insert_with(open).clone()
    }

    /// The session of that name, whether or not it exists.
    pub fn conversation(&self, area: &SessionArea, agent: &Name, name: Name) -> Conversation {
        Conversation { agent: agent.clone(), name, area: area.clone(), source: self.source(area, agent) }
    }

    /// The sessions of some agents. One that a program keeps is given once, though several agents run that program.
    pub fn conversations(&self, area: &SessionArea, agents: &[Name]) -> Result<Conversations, TreeError> {
        let (mut found, mut problems, mut given) = (Vec::new(), Vec::new(), HashSet::new());
        let mut holders = None;
        let mut agents = agents.to_vec();
        agents.sort_by_cached_key(|agent| {
            self.tree.agent(agent.clone()).announcement().and_then(|own| own.preset).as_deref() != Some(agent)
        });
        for agent in &agents {
            let source = self.source(area, agent);
            let mut listing = source.sessions()?;
            problems.append(&mut listing.problems);
            for listed in listing.sessions {
                if let Some(root) = &listed.program_root {
                    let holder = holders.get_or_insert_with(|| self.holders(&agents)).get(root);
                    if holder.is_some_and(|held| held.agent != *agent) || !given.insert(listed.name.clone()) {
                        continue;
                    }
                }
                let (agent, area, source) = (agent.clone(), area.clone(), source.clone());
                found.push((listed.updated, Conversation { agent, name: listed.name, area, source }));
            }
        }
        found.sort_by_key(|(updated, _)| Reverse(*updated));
        Ok(Conversations { found: found.into_iter().map(|(_, conversation)| conversation).collect(), problems })
    }

    /// For each id of a program's, the session of ours that holds that conversation.
    pub fn holders(&self, agents: &[Name]) -> HashMap<Name, Session> {
        let sessions = self.unordered(&SessionArea::Own, agents);
        let ids = in_parallel(&sessions, 64, Session::agent_ids);
        sessions.iter().zip(ids).flat_map(|(session, ids)| ids.into_values().map(|id| (id, session.clone()))).collect()
    }

    /// For the agent and session of each child in the tree, the session that started it.
    pub fn parents(&self, area: &SessionArea) -> HashMap<(Name, Name), Name> {
        let sessions = self.unordered(area, &self.tree.agents_with_history(area).unwrap_or_default());
        let children = in_parallel(&sessions, 64, Session::sessions_of_children);
        sessions
            .iter()
            .zip(children)
            .flat_map(|(parent, children)| children.into_iter().map(|child| (child, parent.name.clone())))
            .collect()
    }

    fn unordered(&self, area: &SessionArea, agents: &[Name]) -> Vec<Session> {
        let of_agent = |agent: &Name| {
            let source = TreeSource { agent: agent.clone(), folder: self.tree.sessions_folder(area, agent) };
            files::folders(&source.folder).unwrap_or_default().into_iter().map(move |name| source.session(&name))
        };
        agents.iter().flat_map(of_agent).collect()
    }
}
