use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use tokio::sync::Semaphore;

use super::agent::ServedAgent;
use super::recorder::Recorders;
use super::store::Root;
use crate::abi::Name;

/// For the host's own sockets, its clients, and the files that it opens for a moment.
const RESERVED_FILES: usize = 48;
/// A connection or an agent's three pipes, and a snapshot's lock.
const FILES_PER_CHILD: usize = 5;

/// The agents that this host has been asked about.
pub struct Roster {
    pub root: Root,
    /// A permit for each child that may run now. The others wait their turn, rather than run out of open files.
    pub child_slots: Rc<Semaphore>,
    agents: RefCell<HashMap<Name, Rc<ServedAgent>>>,
    recorders: Recorders,
}

impl Roster {
    pub fn new(root: Root) -> Self {
        let slots =
            (crate::sys::process::raise_open_file_limit().saturating_sub(RESERVED_FILES) / FILES_PER_CHILD).max(1);
        Self {
            root,
            child_slots: Rc::new(Semaphore::new(slots)),
            agents: RefCell::default(),
            recorders: Recorders::default(),
        }
    }

    pub fn agent(&self, name: &Name) -> Rc<ServedAgent> {
        let new = || Rc::new(ServedAgent::new(self.root.clone(), name.clone(), self.recorders.clone()));
        self.agents.borrow_mut().entry(name.clone()).or_insert_with(new).clone()
    }

    pub fn all(&self) -> Vec<Rc<ServedAgent>> {
        self.agents.borrow().values().cloned().collect()
    }
}
