//! Which changes a call means.

use std::collections::BTreeSet;

use crate::abi::{Name, Shelf};
use crate::app::runtime::Runtime;
use crate::app::select::{self, RunAddress};
use crate::app::tasks::{ChildAddress, ChildRef};
use crate::app::{Caller, Error, Given, Place, Result, error};
use crate::changes::{ChangeOrigin, ChangeSet, ChangeStore, ChangesError, SetEntry, UserGit, checkout, settle};
use crate::history::Tree;
use crate::host::Fault;
use crate::text::scrub;

/// The default is the last run that changed something, in this project if there is one.
#[derive(Default)]
pub struct ChangesRequest {
    pub agent: Option<Given<Name>>,
    pub all: bool,
    pub named: Option<Vec<ChangeAddress>>,
}

pub enum ChangeAddress {
    /// All that a run changed, or one file of that.
    Run(RunAddress, Option<String>),
    Child(ChildAddress),
}

pub struct ChosenSet {
    pub store: ChangeStore,
    pub set: ChangeSet,
    /// Some of its files were left out.
    pub is_partial: bool,
}

/// The stored changes of the agents that a call may mean.
pub struct StoredChanges {
    pub git: UserGit,
    pub tree: Tree,
    /// Oldest first.
    entries: Vec<(ChangeStore, SetEntry)>,
    /// The runs that have not ended.
    pub going: Vec<ChangeSet>,
}

impl From<ChangesError> for Error {
    fn from(problem: ChangesError) -> Self {
        Fault::from(problem).into()
    }
}

impl StoredChanges {
    pub fn open(caller: &dyn Caller, agent: Option<&Given<Name>>) -> Result<Self> {
        let tree = select::existing_tree(caller)?;
        if Runtime::of_tree(caller, &tree) == Runtime::CortexFs {
            let next_step = "Only the local host records what a run changes. For CortexFS, use `git diff`.";
            return Err(error(
                "CortexFS keeps no record of changes",
                "needs the local host",
                Place::Command,
                next_step,
            ));
        }
        let agent = agent.map(|_| select::agent_with_history(caller, &tree, &Shelf::Own, agent)).transpose()?;
        let git = UserGit::find(&caller.exported_env()?)?;
        let (mut entries, mut going) = (Vec::new(), Vec::new());
        for store in ChangeStore::all(&tree.layout.root) {
            going.extend(settle(&store, &git)?);
            if agent.as_ref().is_none_or(|agent| *agent == store.agent) {
                entries.extend(store.sets().into_iter().map(|entry| (store.clone(), entry)));
            }
        }
        entries.sort_by_key(|(_, entry)| entry.nanoseconds);
        Ok(Self { git, tree, entries, going })
    }

    fn read(
        &self,
        is_wanted: impl Fn(&ChangeStore, &SetEntry) -> bool,
    ) -> impl DoubleEndedIterator<Item = Result<ChosenSet>> {
        let wanted = self.entries.iter().filter(move |(store, entry)| is_wanted(store, entry));
        wanted.map(|(store, entry)| Ok(ChosenSet { store: store.clone(), set: entry.read()?, is_partial: false }))
    }

    /// Oldest first.
    pub fn chosen(&self, caller: &dyn Caller, request: &ChangesRequest) -> Result<Vec<ChosenSet>> {
        match &request.named {
            Some(addresses) => self.named(caller, addresses),
            None if request.all => {
                self.read(|_, _| true).filter(|chosen| chosen.as_ref().map_or(true, is_work)).collect()
            }
            None => Ok(self.last(caller)?.into_iter().collect()),
        }
    }

    fn last(&self, caller: &dyn Caller) -> Result<Option<ChosenSet>> {
        let cwd = caller.cwd()?;
        let (cwd, mut newest) = (cwd.canonicalize().unwrap_or(cwd), None);
        for chosen in self.read(|_, _| true).rev() {
            match chosen? {
                chosen if !is_work(&chosen) => {}
                chosen if cwd.starts_with(&chosen.set.root) => return Ok(Some(chosen)),
                chosen => newest = newest.or(Some(chosen)),
            }
        }
        newest.iter().for_each(|elsewhere| {
            crate::ui::warn(&format!("the last changes were made in {}.", elsewhere.set.root.display()))
        });
        Ok(newest)
    }

    /// The latest undo, if all of `run` has been undone since it was made.
    pub fn undo_of(&self, run: &ChosenSet) -> Result<Option<ChosenSet>> {
        let later = self
            .entries
            .iter()
            .skip_while(|(_, entry)| entry.id != run.set.id)
            .map(|(_, entry)| &entry.id)
            .collect::<Vec<_>>();
        let mut undos = self.read(|_, entry| later.contains(&&entry.id)).collect::<Result<Vec<_>>>()?;
        undos.retain(|undo| undo.set.origin == ChangeOrigin::Undo && undo.set.root == run.set.root);
        let undone: BTreeSet<_> = undos.iter().flat_map(|undo| &undo.set.files).map(|file| &file.path).collect();
        let is_undone = run.set.files.iter().all(|file| undone.contains(&file.path));
        Ok(undos.pop().filter(|_| is_undone))
    }

    fn named(&self, caller: &dyn Caller, addresses: &[ChangeAddress]) -> Result<Vec<ChosenSet>> {
        // With each set, the paths that were named. `None` stands for all of them.
        let mut found: Vec<(ChosenSet, BTreeSet<Option<&str>>)> = Vec::new();
        for address in addresses {
            let (sets, path) = match address {
                ChangeAddress::Run(run, path) if found.iter().any(|(known, _)| known.set.id == run.run.item) => {
                    found
                        .iter_mut()
                        .filter(|(known, _)| known.set.id == run.run.item)
                        .for_each(|(_, paths)| _ = paths.insert(path.as_deref()));
                    continue;
                }
                ChangeAddress::Run(run, path) => (self.of_run(caller, run)?, path.as_deref()),
                ChangeAddress::Child(child) => (self.of_child(child)?, None),
            };
            for set in sets {
                found.retain(|(known, _)| known.set.id != set.set.id);
                found.push((set, [path].into()));
            }
        }
        let narrowed = |(mut chosen, paths): (ChosenSet, BTreeSet<Option<&str>>)| {
            let count = chosen.set.files.len();
            chosen.set.files.retain(|file| paths.contains(&None) || paths.contains(&Some(&scrub(file.path.text()))));
            ChosenSet { is_partial: chosen.set.files.len() < count, ..chosen }
        };
        Ok(found.into_iter().map(narrowed).collect())
    }

    fn of_run(&self, caller: &dyn Caller, address: &RunAddress) -> Result<Vec<ChosenSet>> {
        let RunAddress { agent, run } = address;
        if self.going.iter().any(|going| going.id == run.item) {
            let next_step = "Wait for it with `agent wait`, or end it with `agent cancel`.";
            return Err(error(format!("The run `{}` is still going", run.item), "has not ended", run.place, next_step));
        }
        let sets = self.read(|_, entry| entry.id == run.item).collect::<Result<Vec<_>>>()?;
        if sets.is_empty() {
            // A run that changed nothing has no set, and one that never was is an error.
            select::conversation_of_run(
                caller,
                &select::library(caller, self.tree.clone()),
                &RunAddress { agent: agent.clone(), run: run.clone() },
            )?;
        }
        Ok(sets)
    }

    fn of_child(&self, address: &ChildAddress) -> Result<Vec<ChosenSet>> {
        let Some((agent, session)) = ChildRef::at(&self.tree, address.clone()).read()?.own_session() else {
            return Ok(Vec::new());
        };
        let store = ChangeStore::new(&self.tree.layout.root, &agent);
        match checkout::work(&store, &self.git, &session)? {
            Some(set) => Ok(vec![ChosenSet { store, set, is_partial: false }]),
            None => self
                .read(|of, entry| *of == store && entry.session == session)
                .filter(|chosen| !chosen.as_ref().is_ok_and(|chosen| chosen.set.origin == ChangeOrigin::Undo))
                .collect(),
        }
    }
}

/// Whether an agent's work changed the user's own files, as an undo and a child's checkout did not.
fn is_work(chosen: &ChosenSet) -> bool {
    matches!(chosen.set.origin, ChangeOrigin::Run | ChangeOrigin::Apply)
}
