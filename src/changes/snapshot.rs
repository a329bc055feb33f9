//! A project's files at one moment.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::blobs::BlobStore;
use super::change_set::{FileVersion, FolderModes};
use super::disk::{FileStamp, MAX_FILE_BYTES, NodeKind};
use super::error::{ChangesError, Result};
use super::path::ProjectPath;
use super::store::{ChangeStore, StorePart, entries, load, wait_for_lock};
use super::survey::{Survey, has_more_entries, is_repository, unignored};
use crate::parallel::drop_later;

struct SizeLimit {
    files: usize,
    bytes: u64,
}

const REPOSITORY_LIMIT: SizeLimit = SizeLimit { files: 500_000, bytes: 4_000_000_000 };
const FOLDER_LIMIT: SizeLimit = SizeLimit { files: 20_000, bytes: 500_000_000 };
/// Ignored files count here, so that a home folder is refused before git has walked all of it.
const MAX_FOLDER_ENTRIES: usize = 100_000;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    pub stamp: FileStamp,
    pub blob: Option<String>,
}

impl SeenFile {
    pub fn version(&self) -> FileVersion {
        self.stamp.version(self.blob.clone())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    pub root: PathBuf,
    pub taken: SystemTime,
    pub files: BTreeMap<ProjectPath, SeenFile>,
    /// The folders that lead to those files.
    pub folders: FolderModes,
    /// What else those folders hold: what is ignored, and empty folders.
    pub left_out: BTreeSet<ProjectPath>,
}

impl Snapshot {
    /// The caller holds the store until what it needs of the snapshot is saved.
    pub fn first(blobs: BlobStore, root: &Path) -> Result<Self> {
        if !is_repository(root) && has_more_entries(root, MAX_FOLDER_ENTRIES) {
            return Err(too_large(root, format!("{} files", FOLDER_LIMIT.files)));
        }
        Self::take(blobs, root, None, if is_repository(root) { REPOSITORY_LIMIT } else { FOLDER_LIMIT })
    }

    /// The same project now. It keeps the files of this snapshot in sight, even if they have become ignored.
    pub fn again(&self, blobs: BlobStore) -> Result<Self> {
        Self::take(blobs, &self.root, Some(self), REPOSITORY_LIMIT)
    }

    pub fn empty(root: &Path) -> Self {
        let (files, folders, left_out) = (BTreeMap::new(), FolderModes::new(), BTreeSet::new());
        Self { root: root.to_owned(), taken: SystemTime::UNIX_EPOCH, files, folders, left_out }
    }

    fn take(blobs: BlobStore, root: &Path, before: Option<&Self>, limit: SizeLimit) -> Result<Self> {
        let cache = cache_of(blobs.store, root);
        // Runs that start together then read the files once, and not once each.
        let _turn = wait_for_lock(&cache.with_extension("lock"))?;
        let taken = SystemTime::now();
        let mut cached = None;
        // Git lists the names while the folders that are already known are read here.
        let (listed, known, survey) = thread::scope(|scope| {
            let listing = scope.spawn(|| unignored(blobs, root, &ProjectPath::default()));
            let known = before.unwrap_or_else(|| cached.insert(load(&cache).unwrap_or_else(|_| Self::empty(root))));
            let survey = known.survey(root);
            (listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), known, survey)
        });
        let mut survey = survey?;
        let paths = with_nested(blobs, root, &mut survey, listed?)?;
        let paths = paths.iter().chain(before.into_iter().flat_map(|before| before.files.keys()));
        let mut snapshot = Self { taken, ..Self::of_paths(root, paths, survey, known) };
        snapshot.check_size(limit)?;
        if snapshot.fill_blobs(blobs, known)? || snapshot.files.len() != known.files.len() {
            blobs.store.save(&cache, &snapshot)?;
        }
        if let Some(cached) = cached {
            drop_later(cached);
        }
        Ok(snapshot)
    }

    fn survey<'a>(&self, root: &'a Path) -> Result<Survey<'a>> {
        let mut survey = Survey::new(root, self.files.len() + self.folders.len() + self.left_out.len())?;
        survey.read_folders(&Vec::from_iter(self.folders.keys()))?;
        Ok(survey)
    }

    /// A snapshot that has no blobs yet.
    fn of_paths<'a>(
        root: &Path,
        paths: impl Iterator<Item = &'a ProjectPath>,
        mut survey: Survey,
        known: &Self,
    ) -> Self {
        let mut files = Vec::with_capacity(known.files.len());
        for path in paths {
            match survey.found.remove_entry(path) {
                Some((path, stamp)) if stamp.has_content() => files.push((path, SeenFile { stamp, blob: None })),
                other => survey.found.extend(other),
            }
        }
        // What can't be seen any more has not been deleted.
        let is_hidden = |path: &ProjectPath| survey.forbidden.iter().any(|folder| path.is_inside(folder));
        files.extend(
            known.files.iter().filter(|(path, _)| is_hidden(path)).map(|(path, file)| (path.clone(), file.clone())),
        );
        let mut folders = FolderModes::new();
        for (path, _) in &files {
            let new = path.folders().rev().map_while(|folder| survey.found.remove_entry(folder));
            folders.extend(
                new.filter(|(_, stamp)| stamp.kind == NodeKind::Folder).map(|(path, stamp)| (path, stamp.permissions)),
            );
        }
        let left_out = survey.found.into_keys().collect();
        Self { files: files.into_iter().collect(), folders, left_out, ..Self::empty(root) }
    }

    fn check_size(&self, limit: SizeLimit) -> Result<()> {
        let sizes = self.files.values().map(|file| file.stamp.size).filter(|size| *size <= MAX_FILE_BYTES);
        if self.files.len() > limit.files {
            Err(too_large(&self.root, format!("{} files", limit.files)))
        } else if sizes.sum::<u64>() > limit.bytes {
            Err(too_large(&self.root, format!("{} MB", limit.bytes / 1_000_000)))
        } else {
            Ok(())
        }
    }

    /// Stores the files that may differ from `known`, and says whether there were any.
    fn fill_blobs(&mut self, blobs: BlobStore, known: &Self) -> Result<bool> {
        let (mut unknown, mut slots) = (Vec::new(), Vec::new());
        let mut known_files = known.files.iter().peekable();
        for (path, file) in &mut self.files {
            while known_files.next_if(|(earlier, _)| *earlier < path).is_some() {}
            match known_files.peek().filter(|(same, seen)| *same == path && seen.stamp == file.stamp) {
                Some((_, seen)) if seen.stamp.was_settled_at(known.taken) => file.blob = seen.blob.clone(),
                _ => {
                    unknown.push((path, file.stamp));
                    slots.push(&mut file.blob);
                }
            }
        }
        slots.into_iter().zip(blobs.put_files(&self.root, &unknown)?).for_each(|(slot, blob)| *slot = blob);
        Ok(!unknown.is_empty())
    }

    pub fn blobs(self) -> impl Iterator<Item = String> {
        self.files.into_values().filter_map(|file| file.blob)
    }
}

/// The listed paths, and those in each submodule or nested repository among them. The local root is left out.
fn with_nested(
    blobs: BlobStore,
    root: &Path,
    survey: &mut Survey,
    mut paths: Vec<ProjectPath>,
) -> Result<Vec<ProjectPath>> {
    let own = blobs.store.local_root.canonicalize().ok().and_then(|own| ProjectPath::within(root, &own));
    let mut next = 0;
    while let Some(path) = paths.get(next) {
        if own.as_ref().is_some_and(|own| path.is_inside(own)) {
            paths.swap_remove(next);
            continue;
        }
        survey.reach(path)?;
        next += 1;
        let was_file = || paths.iter().any(|other| other.is_inside(path));
        if survey.is_folder(path.bytes()) && !entries(&path.under(root)).is_empty() && !was_file() {
            let nested = unignored(blobs, root, path)?;
            paths.extend(nested);
        }
    }
    Ok(paths)
}

fn cache_of(store: &ChangeStore, root: &Path) -> PathBuf {
    let mut hasher = DefaultHasher::new();
    root.hash(&mut hasher);
    store.part(StorePart::Projects).join(format!("{:016x}", hasher.finish()))
}

fn too_large(root: &Path, limit: String) -> ChangesError {
    ChangesError::TooLarge { folder: root.to_owned(), limit }
}
