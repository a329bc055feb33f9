//! Keeps a store within its age and size.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::blobs::BlobStore;
use super::change_set::{ChangeSet, FileChange, Result};
use super::git::{RunGit, UserGit, ids};
use super::snapshot::Snapshot;
use super::store::{ChangeStore, StorePart, entries, load, remove};
use super::{checkout, recording};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
pub(super) const MAX_AGE: Duration = DAY.saturating_mul(14);
/// For the files of all change sets together. The newest set stays, whatever its size.
const MAX_SET_BYTES: u64 = 1_000_000_000;
const BYTES_BETWEEN_SWEEPS: u64 = 250_000_000;

/// Sweeps every agent's store that is due, so that one ages out even if its agent is never used again.
pub fn sweep_all(local_root: &Path, git: &UserGit) -> Result<()> {
    let swept: Vec<_> = ChangeStore::all(local_root).iter().map(|store| sweep_if_due(store, git)).collect();
    swept.into_iter().collect()
}

/// Sweeps once a day, and whenever much has been written. A store that is in use is left for next time.
fn sweep_if_due(store: &ChangeStore, git: &UserGit) -> Result<()> {
    let tally = fs::read_to_string(store.tally()).unwrap_or_default();
    let mut numbers = tally.lines().filter_map(|line| line.parse::<u64>().ok());
    let swept = SystemTime::UNIX_EPOCH + Duration::from_secs(numbers.next().unwrap_or(0));
    if swept.elapsed().is_ok_and(|age| age < DAY) && numbers.sum::<u64>() < BYTES_BETWEEN_SWEEPS {
        return Ok(());
    }
    sweep(store, git, SystemTime::now(), MAX_SET_BYTES)
}

pub(super) fn sweep(store: &ChangeStore, git: &UserGit, now: SystemTime, max_bytes: u64) -> Result<()> {
    checkout::remove_old(store, git, now)?;
    let lock = store.lock()?;
    if lock.try_lock().is_err() {
        return Ok(());
    }
    let is_old = |time: SystemTime| time + MAX_AGE < now;
    let mut needed: HashSet<String> = HashSet::new();
    let mut bytes = 0;
    for entry in store.sets().iter().rev() {
        let set = match entry.read() {
            Err(_) if is_old(SystemTime::UNIX_EPOCH + Duration::from_nanos(entry.nanoseconds as u64)) => {
                remove(&entry.path)?;
                continue;
            }
            read => read?,
        };
        let is_newest = bytes == 0;
        bytes += kept_versions(&set).map(|(_, size)| size).sum::<u64>().max(1);
        if is_old(set.time) || bytes > max_bytes && !is_newest {
            remove(&entry.path)?;
        } else {
            needed.extend(kept_versions(&set).map(|(blob, _)| blob));
        }
    }
    let is_stale = |path: &Path| path.metadata().and_then(|found| found.modified()).is_ok_and(is_old);
    let sweep_part = |part, goes: &dyn Fn(&Path) -> bool| -> Result<Vec<PathBuf>> {
        let (gone, kept): (Vec<_>, Vec<_>) = entries(&store.part(part)).into_iter().partition(|path| goes(path));
        gone.iter().try_for_each(|path| remove(path)).map(|()| kept)
    };
    sweep_part(StorePart::Drafts, &|_| true)?;
    sweep_part(StorePart::Notes, &is_stale)?;
    sweep_part(StorePart::Aside, &is_stale)?;
    for intent in sweep_part(StorePart::Intents, &is_stale)? {
        needed.extend(kept_versions(&load(&intent)?).map(|(blob, _)| blob));
    }
    let is_of_no_project = |path: &Path| !load::<Snapshot>(path).is_ok_and(|snapshot| snapshot.root.exists());
    let mut snapshots = sweep_part(StorePart::Projects, &|path| is_stale(path) || is_of_no_project(path))?;
    for run in sweep_part(StorePart::Running, &is_stale)? {
        needed.extend(recording::journal_blobs(&run));
        snapshots.push(run.join(recording::BEFORE));
    }
    snapshots.extend(sweep_part(StorePart::Bases, &is_stale)?.iter().map(|base| base.join(checkout::SNAPSHOT)));
    let checkouts = sweep_part(StorePart::Checkouts, &|path| !checkout::is_whole(path))?;
    needed.extend(checkouts.iter().flat_map(|folder| checkout::applied_blobs(folder)));
    snapshots.extend(checkouts.iter().map(|folder| folder.join(checkout::SNAPSHOT)));
    for path in snapshots.iter().filter(|path| path.exists()) {
        needed.extend(load::<Snapshot>(path)?.blobs());
    }
    keep_only(BlobStore { store, git }, &needed)?;
    let seconds = now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
    store.write(&store.tally(), format!("{seconds}\n").as_bytes())
}

fn kept_versions(set: &ChangeSet) -> impl Iterator<Item = (String, u64)> {
    set.files.iter().flat_map(FileChange::versions).filter_map(|version| Some((version.blob.clone()?, version.size)))
}

/// Packs the blobs that are needed, and only then deletes all else.
fn keep_only(blobs: BlobStore, needed: &HashSet<String>) -> Result<()> {
    let stored = ids(&blobs.command().task("cat-file --batch-all-objects --batch-check=%(objectname)").read()?);
    let kept: Vec<&String> = stored.iter().filter(|blob| needed.contains(*blob)).collect();
    if kept.len() == stored.len() {
        return Ok(());
    }
    let mut command = blobs.command();
    let pack = command.task("pack-objects --quiet --window=0 objects/pack/pack");
    let packs = ids(&pack.feed(|input| kept.iter().try_for_each(|blob| writeln!(input, "{blob}")))?);
    let is_new = |path: &PathBuf| packs.iter().any(|pack| path.to_string_lossy().contains(pack.as_str()));
    let objects = blobs.folder().join("objects");
    let mut files: Vec<PathBuf> = entries(&objects).iter().flat_map(|folder| entries(folder)).collect();
    files.retain(|path| !is_new(path));
    files.iter().try_for_each(|path| remove(path))
}
