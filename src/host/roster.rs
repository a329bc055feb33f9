use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::agent::ServedAgent;
use super::store::Root;
use crate::abi::Name;

/// The agents that this host has been asked about.
pub struct Roster {
    pub root: Root,
    agents: RefCell<HashMap<Name, Rc<ServedAgent>>>,
}

impl Roster {
    pub fn new(root: Root) -> Self {
        Self { root, agents: RefCell::default() }
    }

    pub fn agent(&self, name: &Name) -> Rc<ServedAgent> {
        let new = || Rc::new(ServedAgent::new(self.root.clone(), name.clone()));
        self.agents.borrow_mut().entry(name.clone()).or_insert_with(new).clone()
    }

    pub fn all(&self) -> Vec<Rc<ServedAgent>> {
        self.agents.borrow().values().cloned().collect()
    }
}
