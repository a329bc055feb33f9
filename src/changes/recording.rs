//! The two snapshots around a run, and what becomes of the first if the host is killed.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::blobs::BlobStore;
use super::change_set::{ChangeOrigin, ChangeSet, FileChange};
use super::compare::compare;
use super::error::{AtPath, ChangesError, Result};
use super::git::UserGit;
use super::snapshot::Snapshot;
use super::store::{ChangeStore, StorePart, entries, load, remove, wait_for_lock};
use super::survey::project_root;
use crate::abi::Name;
use crate::parallel::drop_later;

/// A run has a folder with these three. The lock is held while it lives, and its time is the last heartbeat.
const LOCK: &str = "lock";
const SET: &str = "set";
pub(super) const BEFORE: &str = "before";

/// How long an agent may outlive the last heartbeat of its host.
const AFTERLIFE: Duration = Duration::from_secs(3);

/// A run whose first snapshot has been taken.
pub struct Recording {
    store: ChangeStore,
    git: UserGit,
    set: ChangeSet,
    before: Snapshot,
    folder: PathBuf,
    lock: File,
}

impl Recording {
    pub const HEARTBEAT: Duration = Duration::from_secs(1);

    pub fn begin(store: ChangeStore, git: UserGit, cwd: &Path, session: Name, run: Name) -> Result<Self> {
        let _held = store.hold()?;
        settle(&store, &git)?;
        let root = project_root(&git, cwd)?;
        let before = Snapshot::first(BlobStore { store: &store, git: &git }, &root)?;
        let folder = store.part(StorePart::Running).join(&run);
        let lock = wait_for_lock(&folder.join(LOCK))?;
        let set = ChangeSet::empty(run, ChangeOrigin::Run, session, root);
        store.save(&folder.join(BEFORE), &before)?;
        store.save(&folder.join(SET), &set)?;
        Ok(Self { store, git, set, before, folder, lock })
    }

    /// Notes that the run is still going.
    pub fn beat(&self) {
        let _ = self.lock.set_modified(SystemTime::now());
    }

    /// If this fails, the first snapshot stays for [`settle`] to try again.
    pub fn finish(self) -> Result<Vec<FileChange>> {
        self.beat();
        self.record(None)
    }

    /// Files that were written after `end` are not the run's.
    fn record(self, end: Option<SystemTime>) -> Result<Vec<FileChange>> {
        // The agent may have been purged meanwhile, and its store must not come back.
        if !self.folder.exists() {
            return Ok(Vec::new());
        }
        let _held = self.store.hold()?;
        let after = if self.set.root.exists() {
            self.before.again(BlobStore { store: &self.store, git: &self.git })?
        } else {
            Snapshot::empty(&self.set.root)
        };
        let mut set = compare(&self.before, &after, self.set);
        set.time = end.unwrap_or_else(SystemTime::now);
        if let Some(end) = end {
            set.files
                .retain(|file| after.files.get(&file.path).is_none_or(|now| now.stamp.changed() <= end + AFTERLIFE));
        }
        if !set.files.is_empty() {
            self.store.add_set(&set)?;
        }
        remove(&self.folder)?;
        drop_later((self.before, after));
        Ok(set.files)
    }
}

/// Records the runs that lost their host. It gives those that are still going, with no files yet.
pub fn settle(store: &ChangeStore, git: &UserGit) -> Result<Vec<ChangeSet>> {
    let mut going = Vec::new();
    for folder in entries(&store.part(StorePart::Running)) {
        let (Ok(set), Ok(lock)) = (load::<ChangeSet>(&folder.join(SET)), File::open(folder.join(LOCK))) else {
            continue;
        };
        if lock.try_lock().is_err() {
            going.push(set);
            continue;
        }
        let end = lock.metadata().and_then(|lock| lock.modified()).at(&folder)?;
        let is_recorded = store.sets().iter().any(|entry| entry.id == set.id);
        let Some(before) = load(&folder.join(BEFORE)).ok().filter(|_| !is_recorded) else {
            remove(&folder)?;
            continue;
        };
        let orphan = Recording { store: store.clone(), git: git.clone(), set, before, folder: folder.clone(), lock };
        // One project that can't be read must not stop the others. Only a size does not mend itself.
        if let Err(ChangesError::TooLarge { .. }) = orphan.record(Some(end)) {
            remove(&folder)?;
        }
    }
    Ok(going)
}
