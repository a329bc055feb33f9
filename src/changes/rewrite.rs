//! Makes changes on a project that may have moved on since, without losing anything that is in it.
//!
//! Before a file is touched, its bytes and the intent are on the disk. Each file is then replaced
//! in one step. So after a kill every file is whole, and doing the same again finishes the job.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;
use std::{fs, io};

use super::blobs::{BlobReader, BlobStore, Durability, Progress};
use super::change_set::{AtPath, ChangeSet, FileChange, FileVersion, FolderModes, Result};
use super::disk;
use super::disk::{FileStamp, MAX_FILE_BYTES, NodeKind};
use super::path::ProjectPath;
use super::repository::Head;
use super::store::{StorePart, entries, load, make_folder, remove};
use crate::abi::{Name, fnv};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileResult {
    Written,
    Removed,
    /// Written, with the edits that were made since.
    Merged,
    /// Written, and what it replaced is at this path, as that was too large to store.
    SetAside(PathBuf),
    /// It may not be the run's, for this reason.
    Held(&'static str),
    /// It was as wanted already.
    Unchanged,
    /// It was left alone, for this reason.
    Conflict(String),
}

impl FileResult {
    pub fn is_change(&self) -> bool {
        matches!(self, Self::Written | Self::Removed | Self::Merged | Self::SetAside(_))
    }
}

#[derive(Clone, Debug)]
pub struct FileOutcome {
    pub path: ProjectPath,
    pub result: FileResult,
}

/// What an undo or an apply did. It is a change set of its own, so it can be undone.
pub struct Rewritten {
    pub agent: Name,
    pub id: Name,
    pub session: Name,
    pub files: Vec<FileOutcome>,
}

/// A file that is about to be replaced or removed.
struct FileEdit {
    change: FileChange,
    /// What must still be there.
    stamp: Option<FileStamp>,
    result: FileResult,
}

pub struct Rewrite<'a> {
    blobs: BlobStore<'a>,
    reader: BlobReader,
    pub set: ChangeSet,
    /// Each file that was changed, from its first state to its last.
    done: BTreeMap<ProjectPath, FileChange>,
    intent: PathBuf,
    _locks: [File; 2],
}

impl<'a> Rewrite<'a> {
    /// `set` is what it will be recorded as, with no files yet.
    pub fn begin(blobs: BlobStore<'a>, set: ChangeSet) -> Result<Self> {
        let locks = [blobs.store.hold()?, blobs.store.take_turn()?];
        set.root.metadata().at(&set.root)?;
        let mut rewrite = Self {
            reader: blobs.reader()?,
            intent: blobs.store.part(StorePart::Intents).join(&set.id),
            set: ChangeSet { head: Head::read(blobs.git, &set.root), ..set },
            done: BTreeMap::new(),
            blobs,
            _locks: locks,
        };
        rewrite.adopt_interrupted()?;
        Ok(rewrite)
    }

    /// Takes over what a killed rewrite of the same kind had done, so that undoing this one undoes both.
    fn adopt_interrupted(&mut self) -> Result<()> {
        for path in entries(&self.blobs.store.part(StorePart::Intents)) {
            let Ok(killed) = load::<ChangeSet>(&path) else { continue };
            if (killed.origin, &killed.session, &killed.root) == (self.set.origin, &self.set.session, &self.set.root) {
                let now = self.present(&killed.files.iter().collect::<Vec<_>>())?;
                let done = killed.files.into_iter().zip(now).filter(|(file, now)| file.after == now.1);
                done.for_each(|(file, _)| note(&mut self.done, file));
                self.set.made_folders.extend(killed.made_folders);
                self.set.removed_folders.extend(killed.removed_folders);
                self.intent = path;
                break;
            }
        }
        Ok(())
    }

    /// Leads each file, whose paths all differ, from its `before` to its `after`. The results are in the same order.
    pub fn make(&mut self, files: &[FileChange], made: &FolderModes, removed: &FolderModes) -> Result<Vec<FileResult>> {
        // Removals come first, since a file may take the place of a folder, or the reverse.
        let (removals, writes): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.after.is_none());
        let mut results = self.make_files(&removals, made)?;
        for (folder, mode) in removed.iter().rev() {
            // An empty folder goes with the files around it.
            let is_concerned = |file: &&FileChange| {
                let top = folder.folders().find(|above| removed.contains_key(*above)).unwrap_or(folder.bytes());
                file.path.is_inside(&ProjectPath::new(top))
            };
            let is_real = || matches!(FileStamp::find(&self.set.root, folder), Ok(Some(_)));
            if removals.iter().any(is_concerned) && is_real() && fs::remove_dir(folder.under(&self.set.root)).is_ok() {
                self.set.removed_folders.insert(folder.clone(), *mode);
            }
        }
        results.extend(self.make_files(&writes, made)?);
        Ok(files.iter().filter_map(|file| results.remove(&file.path)).collect())
    }

    pub fn finish(mut self, files: Vec<FileOutcome>) -> Result<Rewritten> {
        self.set.files = self.done.into_values().filter(|file| file.before != file.after).collect();
        self.set.time = SystemTime::now();
        if !(self.set.files.is_empty() && self.set.marks.is_empty() && self.set.reverts.is_empty()) {
            self.blobs.store.add_set(&self.set)?;
        }
        remove(&self.intent)?;
        Ok(Rewritten { agent: self.blobs.store.agent.clone(), id: self.set.id, session: self.set.session, files })
    }

    fn make_files(
        &mut self,
        files: &[&FileChange],
        folders: &FolderModes,
    ) -> Result<BTreeMap<ProjectPath, FileResult>> {
        let (mut edits, mut results) = (Vec::new(), BTreeMap::new());
        for (file, (stamp, now)) in files.iter().zip(self.present(files)?) {
            match self.plan(file, now.as_ref())? {
                (result, after) if result.is_change() => {
                    edits.push(FileEdit {
                        change: FileChange { before: now, after, ..(*file).clone() },
                        stamp,
                        result,
                    });
                }
                (result, _) => drop(results.insert(file.path.clone(), result)),
            }
        }
        if !edits.is_empty() {
            let mut intended = self.done.clone();
            edits.iter().for_each(|edit| note(&mut intended, edit.change.clone()));
            let intent = ChangeSet { files: intended.into_values().collect(), ..self.set.clone() };
            self.blobs.store.save_synced(&self.intent, &intent)?;
        }
        for edit in edits {
            let result =
                self.carry_out(&edit, folders).map_or_else(|error| conflict(&error.to_string()), |()| edit.result);
            results.insert(edit.change.path.clone(), result.clone());
            if result.is_change() {
                note(&mut self.done, edit.change);
            }
        }
        Ok(results)
    }

    /// Where a version that is too large for a blob is kept while another is in its place.
    fn aside(&self, path: &ProjectPath, version: &FileVersion) -> Option<PathBuf> {
        let place = path.under(&self.set.root);
        let folder = format!("{:016x}-{}", fnv(&place.to_string_lossy()), version.size);
        let aside = self.blobs.store.part(StorePart::Aside).join(folder).join(place.file_name()?);
        (version.size > MAX_FILE_BYTES).then_some(aside)
    }

    /// What is at each path now, with its bytes stored.
    fn present(&self, files: &[&FileChange]) -> Result<Vec<(Option<FileStamp>, Option<FileVersion>)>> {
        let root = &self.set.root;
        // A path that can't be looked at can't be written either, and is reported then.
        let stamps: Vec<_> = files.iter().map(|file| FileStamp::find(root, &file.path).unwrap_or_default()).collect();
        let with_content = |stamp: Option<FileStamp>| stamp.filter(FileStamp::has_content);
        let readable: Vec<_> =
            files.iter().zip(&stamps).filter_map(|(file, stamp)| Some((&file.path, with_content(*stamp)?))).collect();
        let mut blobs = self.blobs.put_files(root, &readable, Durability::Synced, &Progress::default())?.into_iter();
        let mut version = |stamp| with_content(stamp).map(|stamp| stamp.version(blobs.next().flatten()));
        Ok(stamps.into_iter().map(|stamp| (stamp, version(stamp))).collect())
    }

    /// What to do with a file, and what it should then be.
    fn plan(&mut self, file: &FileChange, now: Option<&FileVersion>) -> Result<(FileResult, Option<FileVersion>)> {
        let is_stored = |version: &Option<FileVersion>| version.as_ref().is_some_and(|version| version.blob.is_some());
        let aside = |version: &Option<FileVersion>| self.aside(&file.path, version.as_ref()?);
        let is_as_before = now == file.before.as_ref();
        if let Some(aside) =
            aside(&file.before).filter(|aside| is_as_before && is_stored(&file.after) && !aside.exists())
        {
            return Ok((FileResult::SetAside(aside), file.after.clone()));
        }
        let result = match (&file.before, now, &file.after) {
            (_, None, None) => FileResult::Unchanged,
            _ if is_as_before && is_stored(&file.before) && aside(&file.after).is_some_and(|aside| aside.exists()) => {
                FileResult::Written
            }
            _ if !file.is_kept() => conflict("it was too large to keep, or could not be read"),
            (_, now, after) if now == after.as_ref() => FileResult::Unchanged,
            (before, now, None) if now == before.as_ref() => FileResult::Removed,
            (before, now, _) if now == before.as_ref() => FileResult::Written,
            (Some(before), Some(now), Some(after)) => {
                return Ok(match self.merge(before, now, after)? {
                    Some(merged) if merged == *now => (FileResult::Unchanged, None),
                    Some(merged) => (FileResult::Merged, Some(merged)),
                    None => (conflict("it has been edited since, and the edits can't be merged"), None),
                });
            }
            (None, ..) => conflict("another file has been made in its place"),
            (_, None, _) => conflict("it has been deleted since"),
            (_, _, None) => conflict("it has been edited since, so it is not deleted"),
        };
        Ok((result, file.after.clone()))
    }

    fn merge(&mut self, before: &FileVersion, now: &FileVersion, after: &FileVersion) -> Result<Option<FileVersion>> {
        if now.blob.is_none() || before.is_link || now.is_link || after.is_link {
            return Ok(None);
        }
        let permissions = if now.permissions == before.permissions { after.permissions } else { now.permissions };
        if now.blob == before.blob || now.blob == after.blob {
            return Ok(Some(FileVersion { permissions, ..after.clone() }));
        }
        if before.blob == after.blob {
            return Ok(Some(FileVersion { permissions, ..now.clone() }));
        }
        let [Ok(ours), Ok(base), Ok(theirs)] = [now, before, after].map(|side| self.reader.get(side.blob.as_deref()))
        else {
            return Ok(None);
        };
        let Some(merged) = self.blobs.merge([&ours, &base, &theirs])? else { return Ok(None) };
        let size = merged.len() as u64;
        let blob = self.blobs.put(std::iter::once(Ok(Some(merged))), Durability::Cached)?.pop().flatten();
        Ok(Some(FileVersion { permissions, size, blob, ..now.clone() }))
    }

    fn carry_out(&mut self, edit: &FileEdit, folders: &FolderModes) -> io::Result<()> {
        let (root, path) = (&self.set.root, &edit.change.path);
        let place = path.under(root);
        let from_aside = edit.change.after.as_ref().and_then(|after| self.aside(path, after));
        let stored = edit.change.after.as_ref().filter(|_| from_aside.is_none());
        let bytes = stored.map(|after| self.reader.get(after.blob.as_deref())).transpose()?;
        let found = FileStamp::find(root, path)?;
        // Writing or removing one name of a file that has two changes the stamp of the other.
        let is_same = |(now, then): (FileStamp, FileStamp)| now.has_same_content(&then);
        if found != edit.stamp && !found.zip(edit.stamp).is_some_and(is_same) {
            let now =
                found.filter(FileStamp::has_content).map(|stamp| disk::read(&place, &stamp)).transpose()?.flatten();
            return if now.is_some() && now == bytes { Ok(()) } else { Err(io::Error::other("it is being edited")) };
        }
        if let Some(aside) = from_aside {
            return disk::relocate(&aside, &place);
        }
        if let FileResult::SetAside(aside) = &edit.result {
            aside.parent().map_or(Ok(()), make_folder).map_err(io::Error::other)?;
            disk::relocate(&place, aside)?;
        }
        let (Some(after), Some(bytes)) = (&edit.change.after, bytes) else { return fs::remove_file(place) };
        match found.map(|found| found.kind) {
            Some(NodeKind::Folder) => {
                fs::remove_dir(&place).map_err(|_| io::Error::other("a folder is in its place"))?
            }
            Some(NodeKind::Special) => return Err(io::Error::other("something that is no file is in its place")),
            Some(_) => {}
            None => disk::make_way(root, path, folders, &mut self.set.made_folders)?,
        }
        disk::replace(&place, after, &bytes, &self.blobs.store.part(StorePart::Drafts))
    }
}

fn conflict(reason: &str) -> FileResult {
    FileResult::Conflict(reason.to_owned())
}

fn note(done: &mut BTreeMap<ProjectPath, FileChange>, change: FileChange) {
    match done.get_mut(&change.path) {
        Some(earlier) => earlier.after = change.after,
        None => drop(done.insert(change.path.clone(), change)),
    }
}
