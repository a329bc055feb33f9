//! The project that a directory's usage is put down to.

use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

use crate::abi::extension::Batch;
use crate::changes::ChangeStore;
use crate::history::Tree;
use crate::host::store::Root;
use crate::project::main_checkout;

pub struct Projects {
    root: Root,
    /// The directory of each spawn, by its id. Unlike a checkout, that outlasts an apply.
    spawns: OnceLock<HashMap<String, String>>,
}

impl Projects {
    pub fn in_tree(tree: &Tree) -> Self {
        Self { root: Root::new(tree.layout.root.clone()), spawns: OnceLock::new() }
    }

    /// A child's checkout belongs to the project that it is a copy of. No directory gives an empty name.
    pub fn of(&self, cwd: &str) -> String {
        // The limit ends a cycle.
        let cwd = std::iter::successors(Some(cwd), |cwd| self.spawned_from(cwd)).take(16).last().unwrap_or(cwd);
        if cwd.is_empty() { String::new() } else { main_checkout(Path::new(cwd)).to_string_lossy().into_owned() }
    }

    fn spawned_from(&self, cwd: &str) -> Option<&str> {
        let child = ChangeStore::child_at(cwd)?;
        let spawns = self.spawns.get_or_init(|| {
            self.root
                .sessions()
                .flat_map(|session| session.spawns())
                .map(|spawn| (spawn.id.to_string(), spawn.cwd))
                .collect()
        });
        spawns.get(Batch::id_of(&child)).map(String::as_str)
    }
}
