use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use super::{Child, Session, Tree, TreeError};
use crate::abi::{Name, Shelf};

/// How many children are read at once.
const BATCH: usize = 256;

pub struct Descendant {
    pub child: Child,
    pub parent: Arc<Session>,
    /// 0 for a child of one of the first sessions.
    pub depth: usize,
}

/// The children of some sessions, each followed by its own if the walk is recursive.
/// A session is entered once, so a cycle ends.
pub struct Descendants {
    tree: Tree,
    shelf: Shelf,
    is_recursive: bool,
    entered: HashSet<Session>,
    stack: Vec<Level>,
}

struct Level {
    session: Arc<Session>,
    depth: usize,
    /// `None` until the folder has been listed.
    unread: Option<VecDeque<Name>>,
    read: VecDeque<Child>,
}

impl Level {
    fn new(session: Session, depth: usize) -> Self {
        Self { session: Arc::new(session), depth, unread: None, read: VecDeque::new() }
    }

    fn next(&mut self) -> Result<Option<Child>, TreeError> {
        let unread = match &mut self.unread {
            Some(unread) => unread,
            empty => {
                *empty = Some(VecDeque::new());
                empty.insert(self.session.child_names()?.into())
            }
        };
        while self.read.is_empty() && !unread.is_empty() {
            let names: Vec<Name> = unread.drain(..BATCH.min(unread.len())).collect();
            self.read = self.session.children(&names).into();
        }
        Ok(self.read.pop_front())
    }
}

impl Descendants {
    pub fn new(tree: &Tree, shelf: &Shelf, sessions: Vec<Session>, is_recursive: bool) -> Self {
        Self {
            tree: tree.clone(),
            shelf: shelf.clone(),
            is_recursive,
            entered: sessions.iter().cloned().collect(),
            stack: sessions.into_iter().rev().map(|session| Level::new(session, 0)).collect(),
        }
    }
}

impl Iterator for Descendants {
    type Item = Result<Descendant, TreeError>;

    fn next(&mut self) -> Option<Self::Item> {
        let found = loop {
            let level = self.stack.last_mut()?;
            match level.next() {
                Ok(Some(child)) => break Descendant { child, parent: level.session.clone(), depth: level.depth },
                Ok(None) => drop(self.stack.pop()),
                Err(problem) => return Some(Err(problem)),
            }
        };
        if let Some((agent, name)) = self.is_recursive.then(|| found.child.own_session()).flatten() {
            let session = self.tree.session(&self.shelf, &agent, name);
            if self.entered.insert(session.clone()) {
                self.stack.push(Level::new(session, found.depth + 1));
            }
        }
        Some(Ok(found))
    }
}
