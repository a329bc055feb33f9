//! All that is on record, in order of time, and how much of it is undone.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::change_set::{ChangeOrigin, ChangeSet, ChangesError, FileChange, Mark, Standing};
use super::store::ChangeStore;
use crate::abi::Name;

#[derive(Clone)]
pub struct Recorded {
    pub store: ChangeStore,
    pub set: ChangeSet,
    /// One for each of its files.
    pub standings: Vec<Standing>,
}

impl Recorded {
    pub fn new(store: ChangeStore, set: ChangeSet) -> Self {
        Self { standings: vec![Standing::InPlace; set.files.len()], store, set }
    }

    pub fn whole(&self) -> Picked {
        Picked { positions: (0..self.set.files.len()).collect(), is_whole: true, of: self.clone() }
    }
}

/// Some or all of the files of a set.
#[derive(Clone)]
pub struct Picked {
    pub of: Recorded,
    pub positions: Vec<usize>,
    pub is_whole: bool,
}

impl Picked {
    pub fn files(&self) -> impl Iterator<Item = &FileChange> {
        self.positions.iter().map(|position| &self.of.set.files[*position])
    }

    pub fn narrowed(mut self, keeps: impl Fn(&FileChange, Standing) -> bool) -> Self {
        let count = self.positions.len();
        self.positions.retain(|position| keeps(&self.of.set.files[*position], self.of.standings[*position]));
        Self { is_whole: self.is_whole && self.positions.len() == count, ..self }
    }
}

pub struct Timeline {
    /// Oldest first.
    pub sets: Vec<Recorded>,
    positions: HashMap<Name, usize>,
    /// The undos and redos that have been taken back whole.
    reverted: HashSet<Name>,
    /// The records that can't be read, each with its time.
    pub damaged: Vec<(SystemTime, ChangesError)>,
}

impl Timeline {
    pub fn read(stores: &[ChangeStore]) -> Self {
        let mut entries: Vec<_> =
            stores.iter().flat_map(|store| store.sets().into_iter().map(move |entry| (store, entry))).collect();
        entries.sort_by_key(|(_, entry)| entry.nanoseconds);
        let mut timeline =
            Self { sets: Vec::new(), positions: HashMap::new(), reverted: HashSet::new(), damaged: Vec::new() };
        for (store, entry) in entries {
            match entry.read() {
                Ok(set) => timeline.add(store, set),
                Err(problem) => {
                    let time = SystemTime::UNIX_EPOCH + Duration::from_nanos(entry.nanoseconds as u64);
                    timeline.damaged.push((time, problem));
                }
            }
        }
        timeline
    }

    fn add(&mut self, store: &ChangeStore, mut set: ChangeSet) {
        if set.origin == ChangeOrigin::Undo && set.work.is_none() {
            set.marks = set.files.iter().flat_map(|file| self.implied_marks(&set.root, file)).collect();
        }
        for mark in &set.marks {
            let marked = self.positions.get(&mark.set).and_then(|at| self.sets[*at].standings.get_mut(mark.position));
            marked.into_iter().for_each(|standing| *standing = mark.now);
        }
        self.reverted.extend(set.reverts.iter().cloned());
        self.positions.insert(set.id.clone(), self.sets.len());
        self.sets.push(Recorded::new(store.clone(), set));
    }

    /// An undo that was stored with no marks took back the latest changes of its files, or brought one back.
    fn implied_marks(&self, root: &Path, file: &FileChange) -> Vec<Mark> {
        let work = self.sets.iter().rev().filter(|earlier| earlier.set.origin.is_work() && earlier.set.root == root);
        let changes: Vec<(&FileChange, Mark)> = work
            .filter_map(|earlier| {
                let position = earlier.set.files.iter().position(|change| change.path == file.path)?;
                let (set, path, was) = (earlier.set.id.clone(), file.path.clone(), earlier.standings[position]);
                let now = if was == Standing::Undone { Standing::InPlace } else { Standing::Undone };
                Some((&earlier.set.files[position], Mark { set, position, path, was, now }))
            })
            .collect();
        let (undone, in_place): (Vec<_>, Vec<_>) =
            changes.into_iter().partition(|(_, mark)| mark.was == Standing::Undone);
        if let Some((_, mark)) = undone.into_iter().find(|(change, _)| change.after == file.after) {
            return vec![mark];
        }
        let reach = in_place.iter().position(|(change, _)| change.before == file.after).unwrap_or(0);
        in_place.into_iter().take(reach + 1).map(|(_, mark)| mark).collect()
    }

    pub fn find(&self, id: &Name) -> Option<&Recorded> {
        self.positions.get(id).map(|position| &self.sets[*position])
    }

    /// Whether nothing has changed the standing that this mark gave.
    pub fn holds(&self, mark: &Mark) -> bool {
        self.find(&mark.set).is_some_and(|marked| marked.standings.get(mark.position) == Some(&mark.now))
    }

    pub fn can_be_redone(&self, set: &ChangeSet) -> bool {
        set.origin == ChangeOrigin::Undo
            && !self.reverted.contains(&set.id)
            && set.marks.iter().any(|mark| self.holds(mark))
    }

    /// The wanted sets of one project, grouped by the command that made them. The newest group is first, and in each
    /// the oldest set.
    pub fn pieces(&self, root: &Path, is_wanted: impl Fn(&Recorded) -> bool) -> Vec<Vec<&Recorded>> {
        let (mut pieces, mut places) = (Vec::<Vec<&Recorded>>::new(), HashMap::new());
        for recorded in self.sets.iter().rev().filter(|recorded| recorded.set.root == root && is_wanted(recorded)) {
            let place = *places.entry(recorded.set.work()).or_insert(pieces.len());
            pieces.resize_with(pieces.len().max(place + 1), Vec::new);
            pieces[place].insert(0, recorded);
        }
        pieces
    }
}
