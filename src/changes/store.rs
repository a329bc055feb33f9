//! One agent's snapshots, change sets and checkouts, under the local root.

use std::fs::{DirBuilder, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::change_set::{AtPath, ChangeOrigin, ChangeSet, Result};
use crate::abi::Name;
use crate::sys::file::swap_in;

/// The number is that of the format.
const FOLDER: &str = ".host/changes-1";

#[derive(Clone, Copy)]
pub(super) enum StorePart {
    /// The bytes of files.
    Git,
    Sets,
    /// The latest snapshot of each project, which spares reading the files that have not changed.
    Projects,
    /// The snapshot from before each run that has not ended.
    Running,
    /// What an undo or an apply is about to do.
    Intents,
    /// What each session's agent has yet to be told.
    Notes,
    /// The snapshots that checkouts are made from.
    Bases,
    Checkouts,
    /// The files that an undo replaced, and that are too large to be blobs.
    Aside,
    Drafts,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangeStore {
    pub agent: Name,
    pub(super) local_root: PathBuf,
    folder: PathBuf,
}

/// A stored change set, as its file's name tells of it.
#[derive(Clone, Debug)]
pub struct SetEntry {
    pub nanoseconds: u128,
    pub session: Name,
    pub id: Name,
    pub(super) path: PathBuf,
}

impl SetEntry {
    pub fn read(&self) -> Result<ChangeSet> {
        load(&self.path)
    }
}

impl ChangeStore {
    pub fn new(local_root: &Path, agent: &Name) -> Self {
        Self { agent: agent.clone(), local_root: local_root.to_owned(), folder: local_root.join(FOLDER).join(agent) }
    }

    /// The child whose checkout a path is in, or was while there was one.
    pub fn child_at(path: &str) -> Option<Name> {
        let (_, within) = path.split_once(FOLDER)?.1.split_once("/checkouts/")?;
        Name::new(within.split('/').next()?).ok()
    }

    /// The stores of all agents that have one.
    pub fn all(local_root: &Path) -> Vec<Self> {
        let agents = entries(&local_root.join(FOLDER));
        agents.iter().filter_map(|folder| Some(Self::new(local_root, &name_of(folder)?))).collect()
    }

    pub(super) fn part(&self, part: StorePart) -> PathBuf {
        self.folder.join(match part {
            StorePart::Git => "git",
            StorePart::Sets => "sets",
            StorePart::Projects => "projects",
            StorePart::Running => "running",
            StorePart::Intents => "intents",
            StorePart::Notes => "notes",
            StorePart::Bases => "bases",
            StorePart::Checkouts => "checkouts",
            StorePart::Aside => "aside",
            StorePart::Drafts => "drafts",
        })
    }

    /// While this is held, no blob is swept away. It makes the store if there is none.
    pub(super) fn hold(&self) -> Result<File> {
        let head = self.part(StorePart::Git).join("HEAD");
        if !head.exists() {
            // `git init` would copy the user's templates, and so their hooks.
            make_folder(&self.part(StorePart::Drafts))?;
            make_folder(&head.with_file_name("objects"))?;
            make_folder(&head.with_file_name("refs"))?;
            self.write(&head, b"ref: refs/heads/none\n")?;
        }
        let lock = self.lock()?;
        lock.lock_shared().at(&self.folder)?;
        Ok(lock)
    }

    pub(super) fn lock(&self) -> Result<File> {
        open_lock(&self.folder.join("lock"))
    }

    /// Undos and applies take turns, whichever agent's they are.
    pub(super) fn take_turn(&self) -> Result<File> {
        wait_for_lock(&self.folder.with_file_name(".rewrite.lock"))
    }

    /// Makes or replaces a file in one step.
    pub(super) fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(self.part(StorePart::Drafts)).at(path)?;
        path.parent().map_or(Ok(()), make_folder)?;
        draft.write_all(bytes).and_then(|()| swap_in(draft.path(), path)).at(path)
    }

    pub(super) fn save(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.write(path, &rmp_serde::to_vec(value).map_err(io::Error::other).at(path)?)
    }

    /// As `save`, for a record that must outlive a power cut.
    pub(super) fn save_synced(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        self.save(path, value)?;
        sync(path)?;
        path.parent().map_or(Ok(()), sync)
    }

    pub(super) fn add_set(&self, set: &ChangeSet) -> Result<()> {
        let time = set.time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let path = self.part(StorePart::Sets).join(format!("{time},{},{}", set.session, set.id));
        match set.origin {
            ChangeOrigin::Run => self.save(&path, set),
            ChangeOrigin::Checkout => {
                let earlier = self.sets();
                self.save(&path, set)?;
                earlier.iter().filter(|entry| entry.id == set.id).try_for_each(|entry| remove(&entry.path))
            }
            ChangeOrigin::Undo | ChangeOrigin::Redo | ChangeOrigin::Apply => self.save_synced(&path, set),
        }
    }

    /// Oldest first.
    pub fn sets(&self) -> Vec<SetEntry> {
        let entry = |path: PathBuf| {
            let mut fields = path.file_name()?.to_str()?.split(',');
            let nanoseconds = fields.next()?.parse().ok()?;
            let (session, id) = (Name::new(fields.next()?).ok()?, Name::new(fields.next()?).ok()?);
            Some(SetEntry { nanoseconds, session, id, path })
        };
        let mut sets: Vec<SetEntry> = entries(&self.part(StorePart::Sets)).into_iter().filter_map(entry).collect();
        sets.sort_by_key(|entry| entry.nanoseconds);
        sets
    }

    /// Deletes a session's change sets, and its checkout if it is a child's.
    pub fn forget_session(&self, session: &Name) -> Result<()> {
        self.sets().iter().filter(|entry| entry.session == *session).try_for_each(|entry| remove(&entry.path))?;
        remove(&self.part(StorePart::Notes).join(session))?;
        remove(&self.part(StorePart::Checkouts).join(session))?;
        // Without it, a sweep is due.
        remove(&self.tally())
    }

    pub fn purge(&self) -> Result<()> {
        remove(&self.folder)
    }

    /// The time of the last sweep, and then a line for each batch of blobs since, with its bytes.
    pub(super) fn tally(&self) -> PathBuf {
        self.folder.join("written")
    }
}

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T> {
    rmp_serde::from_slice(&fs::read(path).at(path)?).map_err(io::Error::other).at(path)
}

/// What a folder holds, sorted. One that is not there holds nothing.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Has a file, or a folder's entries, written to the disk.
pub fn sync(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).at(path)
}

pub fn name_of(path: &Path) -> Option<Name> {
    Name::new(path.file_name()?.to_str()?).ok()
}

pub fn make_folder(path: &Path) -> Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at(path)
}

pub fn open_lock(path: &Path) -> Result<File> {
    File::options().append(true).create(true).mode(0o600).open(path).at(path)
}

pub fn wait_for_lock(path: &Path) -> Result<File> {
    path.parent().map_or(Ok(()), make_folder)?;
    let lock = open_lock(path)?;
    lock.lock().at(path)?;
    Ok(lock)
}

/// Deletes a file or a folder of ours, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            allow_writing(path);
            fs::remove_dir_all(path)
        }),
        _ => {
            fs::remove_file(path).or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
        }
    }
    .at(path)
}

/// Some build tools leave read-only folders in a checkout.
fn allow_writing(folder: &Path) {
    let _ = fs::set_permissions(folder, fs::Permissions::from_mode(0o700));
    let is_folder = |path: &&PathBuf| path.symlink_metadata().is_ok_and(|found| found.is_dir());
    entries(folder).iter().filter(is_folder).for_each(|inner| allow_writing(inner));
}
