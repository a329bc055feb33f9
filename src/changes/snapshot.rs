//! A project's files at one moment.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::blobs::{BlobStore, Durability, Progress};
use super::change_set::{ChangesError, FileVersion, FolderModes, Result};
use super::disk::{FileStamp, MAX_FILE_BYTES, NodeKind};
use super::path::ProjectPath;
use super::store::{ChangeStore, StorePart, entries, load, wait_for_lock};
use super::survey::{Survey, has_more_entries, ignored, is_repository, unignored};
use crate::parallel::drop_later;

struct SizeLimit {
    files: usize,
    bytes: u64,
}

const REPOSITORY_LIMIT: SizeLimit = SizeLimit { files: 500_000, bytes: 4_000_000_000 };
const FOLDER_LIMIT: SizeLimit = SizeLimit { files: 20_000, bytes: 500_000_000 };
/// Ignored files count here, so that a huge folder is refused before git has walked all of it.
const MAX_FOLDER_ENTRIES: usize = 100_000;
const MAX_IGNORED_BYTES: u64 = 1_000_000;
/// More ignored files of one extension than this were generated.
const MOST_IGNORED_ALIKE: usize = 100;
const BUILD_EXTENSIONS: &str =
    "o obj a so d lo la ko gch pch gcda gcno class pyc pyo beam elc hi dll exe rlib map DS_Store";
/// A folder counts as ignored if a file of any name in it would be.
const ANY_NAME: &[u8] = b"0any0";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SeenFile {
    pub stamp: FileStamp,
    pub blob: Option<String>,
    #[serde(default)]
    pub is_ignored: bool,
}

impl SeenFile {
    pub fn version(&self) -> FileVersion {
        self.stamp.version(self.blob.clone())
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        match (&self.blob, &other.blob) {
            (Some(_), Some(_)) => self.version() != other.version(),
            _ => self.stamp != other.stamp,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Snapshot {
    pub root: PathBuf,
    pub taken: SystemTime,
    /// What git does not ignore, and the small ignored files beside that.
    pub files: BTreeMap<ProjectPath, SeenFile>,
    /// The folders that were read.
    pub folders: FolderModes,
    /// What else those folders hold: ignored folders, and large or generated ignored files.
    pub left_out: BTreeSet<ProjectPath>,
}

impl Snapshot {
    /// The caller holds the store until what it needs of the snapshot is saved.
    pub fn first(blobs: BlobStore, root: &Path, progress: &Progress) -> Result<Self> {
        if !is_repository(root) && has_more_entries(root, MAX_FOLDER_ENTRIES) {
            return Err(too_large(root, format!("{} files", FOLDER_LIMIT.files)));
        }
        let cache = cache_of(blobs.store, root);
        // Runs that start together then read the files once, and not once each.
        let _turn = wait_for_lock(&cache.with_extension("lock"))?;
        let taken = SystemTime::now();
        // Git lists the names while the folders that are already known are read here.
        let (listed, survey, cached) = thread::scope(|scope| {
            let listing = scope.spawn(|| unignored(blobs, root, &ProjectPath::default()));
            let cached = load(&cache).unwrap_or_else(|_| Self::empty(root));
            let survey = cached.survey(root);
            (listing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), survey, cached)
        });
        let mut survey = survey?;
        let listed = with_nested(blobs, root, &mut survey, listed?)?;
        let mut snapshot = Self { taken, ..Self::empty(root) };
        snapshot.take_files(listed.iter().map(|path| (path, false)), &mut survey, &cached);
        snapshot.take_the_rest(blobs, survey)?;
        snapshot.check_size(if is_repository(root) { REPOSITORY_LIMIT } else { FOLDER_LIMIT })?;
        if snapshot.fill_blobs(blobs, &cached, Some(progress))? || snapshot.files.len() != cached.files.len() {
            blobs.store.save(&cache, &snapshot)?;
        }
        drop_later(cached);
        Ok(snapshot)
    }

    /// The same project now, unless nothing has changed. It keeps the files of this snapshot in sight, even if they
    /// have become ignored. With no `storing`, a changed file gets a stamp and no blob.
    pub fn again(&self, blobs: BlobStore, storing: Option<&Progress>) -> Result<Option<Self>> {
        let (root, taken) = (&self.root, SystemTime::now());
        if !root.exists() {
            return Ok(Some(Self { taken, ..Self::empty(root) }));
        }
        let mut survey = self.survey(root)?;
        let (mut known, mut is_same, mut has_new_rules) = (0, true, false);
        for (path, file) in &self.files {
            let now = survey.found.get(path).filter(|now| now.has_content());
            let is_as_it_was = now == Some(&file.stamp) && file.stamp.was_settled_at(self.taken);
            known += usize::from(now.is_some());
            is_same &= is_as_it_was && (file.blob.is_some() || storing.is_none() || file.stamp.size > MAX_FILE_BYTES);
            has_new_rules |= !is_as_it_was && path.name() == b".gitignore";
        }
        known += self.folders.keys().filter(|folder| survey.is_folder(folder.bytes())).count();
        known += self.left_out.iter().filter(|path| survey.found.contains_key(*path)).count();
        let has_new_names = known < survey.found.len();
        if is_same && !has_new_names && known == self.files.len() + self.folders.len() + self.left_out.len() {
            drop_later(survey.found);
            return Ok(None);
        }

        let mut snapshot = Self { taken, ..Self::empty(root) };
        let in_sight = self.files.iter().map(|(path, file)| (path, file.is_ignored));
        if has_new_names || has_new_rules {
            let listed = with_nested(blobs, root, &mut survey, unignored(blobs, root, &ProjectPath::default())?)?;
            snapshot.take_files(in_sight.chain(listed.iter().map(|path| (path, false))), &mut survey, self);
            snapshot.take_the_rest(blobs, survey)?;
        } else {
            snapshot.take_files(in_sight, &mut survey, self);
            self.folders.keys().for_each(|folder| snapshot.take_folder(folder.bytes(), &mut survey));
            snapshot.left_out = survey.found.into_keys().collect();
        }
        snapshot.check_size(REPOSITORY_LIMIT)?;
        snapshot.fill_blobs(blobs, self, storing)?;
        Ok(Some(snapshot))
    }

    /// Spares the next run reading what this one has stored.
    pub fn keep_as_cache(&self, store: &ChangeStore) -> Result<()> {
        store.save(&cache_of(store, &self.root), self)
    }

    pub fn empty(root: &Path) -> Self {
        let (files, folders, left_out) = (BTreeMap::new(), FolderModes::new(), BTreeSet::new());
        Self { root: root.to_owned(), taken: SystemTime::UNIX_EPOCH, files, folders, left_out }
    }

    fn survey<'a>(&self, root: &'a Path) -> Result<Survey<'a>> {
        let mut survey = Survey::new(root, self.files.len() + self.folders.len() + self.left_out.len())?;
        survey.read_folders(&Vec::from_iter(self.folders.keys()))?;
        Ok(survey)
    }

    /// Moves these files, each with whether it is ignored, and their folders out of the survey. They get no blobs yet.
    fn take_files<'a>(
        &mut self,
        paths: impl Iterator<Item = (&'a ProjectPath, bool)>,
        survey: &mut Survey,
        known: &Self,
    ) {
        let mut files = Vec::with_capacity(known.files.len());
        for (path, is_ignored) in paths {
            match survey.found.remove_entry(path) {
                Some((path, stamp)) if stamp.has_content() => {
                    files.push((path, SeenFile { stamp, blob: None, is_ignored }))
                }
                other => survey.found.extend(other),
            }
        }
        // What can't be seen any more has not been deleted.
        let is_hidden = |path: &ProjectPath| survey.forbidden.iter().any(|folder| path.is_inside(folder));
        files.extend(
            known.files.iter().filter(|(path, _)| is_hidden(path)).map(|(path, file)| (path.clone(), file.clone())),
        );
        for (path, _) in &files {
            let new: Vec<_> = path.folders().rev().take_while(|folder| survey.is_folder(folder)).collect();
            new.into_iter().for_each(|folder| self.take_folder(folder, survey));
        }
        self.files = files.into_iter().collect();
    }

    fn take_folder(&mut self, folder: &[u8], survey: &mut Survey) {
        if survey.is_folder(folder) {
            self.folders.extend(survey.found.remove_entry(folder).map(|(path, stamp)| (path, stamp.permissions)));
        }
    }

    /// Sorts out what git did not list. Git is asked about each, since it lists a file under the name in its index,
    /// which may differ in case or accents, and since a file may be newer than the list.
    fn take_the_rest(&mut self, blobs: BlobStore, mut survey: Survey) -> Result<()> {
        let own = own_folder(blobs.store, &self.root);
        let mut small = Vec::new();
        loop {
            let is_in_sight =
                |path: &ProjectPath| path.folders().next_back().is_none_or(|parent| self.folders.contains_key(parent));
            let unsorted: Vec<(ProjectPath, FileStamp)> = (survey.found.iter())
                .filter(|(path, _)| is_in_sight(path) && !self.left_out.contains(*path))
                .map(|(path, stamp)| (path.clone(), *stamp))
                .collect();
            if unsorted.is_empty() {
                break;
            }
            let (excluded, doubtful): (Vec<_>, Vec<_>) = unsorted.into_iter().partition(|(path, stamp)| {
                let is_built = stamp.has_content() && is_build_output(path);
                path.is_in_git_folder() || stamp.kind == NodeKind::Special || Some(path) == own.as_ref() || is_built
            });
            self.left_out.extend(excluded.into_iter().map(|(path, _)| path));
            let probe = |(path, stamp): &(ProjectPath, FileStamp)| {
                if stamp.has_content() { path.clone() } else { path.join(ANY_NAME) }
            };
            let ignored = self.ignored_among(blobs, doubtful.iter().map(probe))?;
            for (is_ignored, (path, stamp)) in
                doubtful.iter().map(|found| (ignored.contains(&probe(found)), found.clone()))
            {
                if !is_ignored && stamp.kind == NodeKind::Folder {
                    survey.read_folder(path.bytes())?;
                    self.take_folder(path.bytes(), &mut survey);
                } else if is_ignored && (stamp.kind == NodeKind::Folder || stamp.size > MAX_IGNORED_BYTES) {
                    self.left_out.insert(path);
                } else {
                    survey.found.remove(&path);
                    small.push((path, SeenFile { stamp, blob: None, is_ignored }));
                }
            }
        }
        let generated =
            many_alike(small.iter().filter(|(_, file)| file.is_ignored).map(|(path, _)| path), MOST_IGNORED_ALIKE);
        for (path, file) in small {
            match generated.contains(&path) {
                true => drop(self.left_out.insert(path)),
                false => drop(self.files.insert(path, file)),
            }
        }
        Ok(())
    }

    /// Each path is judged by the innermost repository that holds it.
    fn ignored_among(
        &self,
        blobs: BlobStore,
        paths: impl Iterator<Item = ProjectPath>,
    ) -> Result<HashSet<ProjectPath>> {
        let repositories: Vec<ProjectPath> = self.repositories().collect();
        let mut groups = BTreeMap::<ProjectPath, Vec<ProjectPath>>::new();
        for path in paths {
            let innermost = repositories.iter().filter(|folder| path.is_inside(folder)).max();
            groups.entry(innermost.cloned().unwrap_or_default()).or_default().push(path);
        }
        let answers = groups.iter().map(|(folder, paths)| ignored(blobs, &self.root, folder, paths));
        Ok(answers.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The folders that are repositories: the root, submodules and nested ones.
    pub fn repositories(&self) -> impl Iterator<Item = ProjectPath> {
        self.left_out.iter().filter(|path| path.name() == b".git").map(ProjectPath::parent)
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
    fn fill_blobs(&mut self, blobs: BlobStore, known: &Self, storing: Option<&Progress>) -> Result<bool> {
        let (mut unknown, mut slots) = (Vec::new(), Vec::new());
        let mut known_files = known.files.iter().peekable();
        for (path, file) in &mut self.files {
            while known_files.next_if(|(earlier, _)| *earlier < path).is_some() {}
            match known_files.peek().filter(|(same, seen)| *same == path && seen.stamp == file.stamp) {
                Some((_, seen)) if seen.blob.is_some() && seen.stamp.was_settled_at(known.taken) => {
                    file.blob = seen.blob.clone()
                }
                _ if file.stamp.size > MAX_FILE_BYTES => {}
                _ => {
                    unknown.push((path, file.stamp));
                    slots.push(&mut file.blob);
                }
            }
        }
        if let Some(progress) = storing {
            let stored = blobs.put_files(&self.root, &unknown, Durability::Cached, progress)?;
            slots.into_iter().zip(stored).for_each(|(slot, blob)| *slot = blob);
        }
        Ok(!unknown.is_empty())
    }

    pub fn blobs(self) -> impl Iterator<Item = String> {
        self.files.into_values().filter_map(|file| file.blob)
    }
}

fn is_build_output(path: &ProjectPath) -> bool {
    let ending = path.name().rsplit(|byte| *byte == b'.').next().filter(|ending| *ending != path.name());
    ending.is_some_and(|ending| BUILD_EXTENSIONS.split(' ').any(|known| known.as_bytes() == ending))
}

/// Those of the paths that share their extension with more than `most` others. Dotfiles are settings, and never count.
pub fn many_alike<'a>(paths: impl Iterator<Item = &'a ProjectPath>, most: usize) -> HashSet<ProjectPath> {
    let mut alike = HashMap::<&[u8], Vec<&ProjectPath>>::new();
    paths
        .filter(|path| !path.name().starts_with(b"."))
        .for_each(|path| alike.entry(path.extension()).or_default().push(path));
    alike.into_values().filter(|paths| paths.len() > most).flatten().cloned().collect()
}

/// The local root, if the project holds it.
pub fn own_folder(store: &ChangeStore, root: &Path) -> Option<ProjectPath> {
    ProjectPath::within(root, &store.local_root.canonicalize().ok()?)
}

/// The listed paths, and those in each submodule or nested repository among them. The local root is left out.
fn with_nested(
    blobs: BlobStore,
    root: &Path,
    survey: &mut Survey,
    mut paths: Vec<ProjectPath>,
) -> Result<Vec<ProjectPath>> {
    let own = own_folder(blobs.store, root);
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
