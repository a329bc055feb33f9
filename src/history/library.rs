use std::cmp::Reverse;
use std::sync::Arc;

use super::problem::TreeError;
use super::source::{Conversation, Source};
use super::tree::{Tree, TreeSource};
use crate::abi::{Name, Shelf};

/// Knows the source of each agent's history.
pub struct Library {
    pub tree: Tree,
}

impl Library {
    pub fn new(tree: Tree) -> Self {
        Self { tree }
    }

    fn source(&self, shelf: &Shelf, agent: &Name) -> Arc<dyn Source> {
        Arc::new(TreeSource { agent: agent.clone(), folder: self.tree.sessions_folder(shelf, agent) })
    }

    /// The session of that name, whether or not it exists.
    pub fn conversation(&self, shelf: &Shelf, agent: &Name, name: Name) -> Conversation {
        Conversation { agent: agent.clone(), name, shelf: shelf.clone(), source: self.source(shelf, agent) }
    }

    /// The sessions of some agents, newest first.
    pub fn conversations(&self, shelf: &Shelf, agents: &[Name]) -> Result<Vec<Conversation>, TreeError> {
        let mut found = Vec::new();
        for agent in agents {
            let source = self.source(shelf, agent);
            for listed in source.sessions()? {
                let (agent, shelf, source) = (agent.clone(), shelf.clone(), source.clone());
                found.push((listed.updated, Conversation { agent, name: listed.name, shelf, source }));
            }
        }
        found.sort_by_key(|(updated, _)| Reverse(*updated));
        Ok(found.into_iter().map(|(_, conversation)| conversation).collect())
    }
}
