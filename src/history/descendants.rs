use std::collections::HashSet;
use std::sync::Arc;

use super::child::Child;
use super::library::Library;
use super::problem::{Reading, TreeError};
use super::source::Conversation;

pub struct Descendant {
    pub child: Child,
    pub parent: Arc<Conversation>,
    /// 0 for a child of one of the first sessions.
    pub depth: usize,
}

/// The children of some sessions, each followed by its own if the walk is recursive.
/// A session is entered once, so a cycle ends.
pub struct Descendants {
    library: Arc<Library>,
    is_recursive: bool,
    entered: HashSet<Conversation>,
    stack: Vec<Generation>,
}

struct Generation {
    parent: Arc<Conversation>,
    depth: usize,
    /// `None` until the first is asked for.
    children: Option<Reading<Child>>,
}

impl Generation {
    fn new(parent: Conversation, depth: usize) -> Self {
        Self { parent: Arc::new(parent), depth, children: None }
    }
}

impl Descendants {
    pub fn new(library: Arc<Library>, sessions: Vec<Conversation>, is_recursive: bool) -> Self {
        Self {
            library,
            is_recursive,
            entered: sessions.iter().cloned().collect(),
            stack: sessions.into_iter().rev().map(|session| Generation::new(session, 0)).collect(),
        }
    }
}

impl Iterator for Descendants {
    type Item = Result<Descendant, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        let found = loop {
            let Generation { parent, depth, children } = self.stack.last_mut()?;
            match children.get_or_insert_with(|| parent.source.children(&parent.name)).next() {
                Some(Ok(child)) => break Descendant { child, parent: parent.clone(), depth: *depth },
                Some(Err(problem)) => return Some(Err(problem)),
                None => drop(self.stack.pop()),
            }
        };
        if let Some((agent, name)) = self.is_recursive.then(|| found.child.own_session()).flatten() {
            let session = self.library.conversation(&found.parent.shelf, &agent, name);
            if self.entered.insert(session.clone()) {
                self.stack.push(Generation::new(session, found.depth + 1));
            }
        }
        Some(Ok(found))
    }
}
