//! A run's record: a snapshot before it, a look at the project whenever that may have changed, and the calls that
//! were open meanwhile. If the host is killed, the next reader finishes it from what was saved.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::authorship::{CallKind, CallWindow, Evidence, FileHistory, Step};
use super::blobs::{BlobStore, Durability, Progress};
use super::change_set::{AtPath, ChangeSet, ChangesError, FileChange, Result};
use super::compare::{Difference, differences, note_folders, was_there_unseen};
use super::disk::FileStamp;
use super::git::UserGit;
use super::patch;
use super::path::ProjectPath;
use super::repository::RepositoryState;
use super::snapshot::{SeenFile, Snapshot, many_alike, own_folder};
use super::store::{ChangeStore, StorePart, entries, load, remove, wait_for_lock};
use crate::abi::ChangedFile;
use crate::parallel::drop_later;
use crate::text::listed;

/// A run has a folder with these. The lock is held while it lives, and its time is that of the last look.
const LOCK: &str = "lock";
const SET: &str = "set";
pub(super) const BEFORE: &str = "before";
const JOURNAL: &str = "journal";
/// It is there while the run waits for the user.
const WAITING: &str = "waiting";
/// Past this, only the last look stores bytes, so that a busy log does not fill the disk.
const MAX_INTERIM_BYTES: u64 = 100_000_000;
/// If a run changes more ignored files of one extension than this, and names none of them, they are build output.
const MOST_CHANGED_ALIKE: usize = 5;
/// Past this many, a run's changed files are only counted.
const MOST_LISTED: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
struct Journal {
    /// The project is the home folder, so it has no snapshots.
    is_edits_only: bool,
    calls: Vec<CallWindow>,
    histories: BTreeMap<ProjectPath, FileHistory>,
    /// The files that calls have named and that no snapshot holds, as they were last seen.
    named: BTreeMap<ProjectPath, Option<SeenFile>>,
}

/// What an edit says that it replaced, for a file that was written before it could be read.
pub struct ReportedEdit {
    pub path: PathBuf,
    pub old: String,
    pub new: String,
}

/// A run whose first snapshot has been taken.
pub struct Recording {
    store: ChangeStore,
    git: UserGit,
    set: ChangeSet,
    first: Snapshot,
    /// None until something has changed.
    latest: Option<Snapshot>,
    repository: Option<RepositoryState>,
    journal: Journal,
    stored: Progress,
    last_look: SystemTime,
    folder: PathBuf,
    lock: File,
}

impl Recording {
    /// `set` is the run's, with no files yet.
    pub fn begin(
        store: ChangeStore,
        git: UserGit,
        mut set: ChangeSet,
        is_edits_only: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let _held = store.hold()?;
        settle(&store, &git)?;
        let (first, repository) = match is_edits_only {
            true => (Snapshot { taken: SystemTime::now(), ..Snapshot::empty(&set.root) }, None),
            false => std::thread::scope(|scope| {
                let repository = scope.spawn(|| RepositoryState::read(&git, &set.root));
                let first = Snapshot::first(BlobStore { store: &store, git: &git }, &set.root, progress)?;
                Ok::<_, ChangesError>((first, repository.join().ok().flatten()))
            })?,
        };
        set.head = repository.as_ref().map(|state| state.head.clone());
        if progress.is_cancelled.load(Relaxed) {
            return Err(std::io::Error::other("it was cancelled")).at(&set.root);
        }
        let (folder, journal) =
            (store.part(StorePart::Running).join(&set.id), Journal { is_edits_only, ..Journal::default() });
        let saved = wait_for_lock(&folder.join(LOCK)).and_then(|lock| {
            store.save(&folder.join(BEFORE), &first)?;
            store.save(&folder.join(JOURNAL), &journal)?;
            store.save(&folder.join(SET), &set).map(|()| lock)
        });
        let lock = saved.inspect_err(|_| drop(remove(&folder)))?;
        let (last_look, stored) = (first.taken, Progress::default());
        Ok(Self { store, git, set, first, latest: None, repository, journal, stored, last_look, folder, lock })
    }

    pub fn file_count(&self) -> usize {
        self.first.files.len()
    }

    /// Notes what has changed since the last look. It gives false if there was nothing to read.
    pub fn look(&mut self, calls: Vec<CallWindow>, edits: &[ReportedEdit]) -> Result<bool> {
        // The agent may have been purged meanwhile, and its store must not come back.
        if !self.folder.exists() {
            return Ok(false);
        }
        let _held = self.store.hold()?;
        let has_news = self.journal.calls != calls;
        self.journal.calls = calls;
        let has_changed = self.take_in(self.stored.total.load(Relaxed) < MAX_INTERIM_BYTES, edits)?;
        if has_changed || has_news {
            self.store.save(&self.folder.join(JOURNAL), &self.journal)?;
        }
        let _ = self.lock.set_modified(self.last_look);
        Ok(has_changed)
    }

    /// Gives how many files changed, and a summary of each of the first. If they can't be recorded, the run's folder
    /// stays for [`settle`] to try again.
    pub fn finish(mut self, calls: Vec<CallWindow>, edits: &[ReportedEdit]) -> Result<(usize, Vec<ChangedFile>)> {
        // The agent may have been purged meanwhile.
        if !self.folder.exists() {
            return Ok((0, Vec::new()));
        }
        let _held = self.store.hold()?;
        self.journal.calls = calls;
        self.record(edits, None)?;
        let listed = Vec::from_iter(self.set.files.iter().take(MOST_LISTED));
        let summaries = std::thread::scope(|scope| {
            // Without it, the next run only has more to read.
            scope.spawn(|| self.latest.as_ref().map(|last| last.keep_as_cache(&self.store)));
            patch::summaries(&self.store, &self.git, &listed)
        });
        drop_later((self.first, self.latest));
        Ok((self.set.files.len(), summaries?))
    }

    fn take_in(&mut self, is_storing: bool, edits: &[ReportedEdit]) -> Result<bool> {
        let (blobs, began) = (BlobStore { store: &self.store, git: &self.git }, SystemTime::now());
        let before = self.latest.as_ref().unwrap_or(&self.first);
        let now =
            if self.journal.is_edits_only { None } else { before.again(blobs, is_storing.then_some(&self.stored))? };
        let mut found = now.as_ref().map(|now| differences(&self.first, before, now)).unwrap_or_default();
        let has_read = now.is_some();
        if let Some(now) = now {
            // A file that has come into sight is the snapshots' from here on.
            for (path, was) in self.journal.named.extract_if(.., |path, _| now.files.contains_key(path)) {
                found.retain(|difference| difference.path != path);
                let after = now.files.get(&path).cloned();
                found.extend(differs(&was, &after).then_some(Difference { path, before: was, after }));
            }
            drop_later(self.latest.replace(now));
        }
        found.extend(self.look_at_named(edits)?);
        let has_changed = has_read || !found.is_empty();
        for Difference { path, before, after } in found {
            // A deletion has the time of the folder that it was made in.
            let folder =
                || path.under(&self.set.root).ancestors().skip(1).find_map(|folder| FileStamp::at(folder).ok()?);
            let stamp = after.as_ref().map(|file| file.stamp).or_else(folder);
            let (earliest, latest) = match (&before, stamp) {
                (Some(was), Some(now)) if now.is_being_cut_from(&was.stamp, self.last_look) => {
                    (began, SystemTime::now())
                }
                (_, Some(now)) => (now.changed(), now.changed_by().min(SystemTime::now())),
                (_, None) => (self.last_look, began),
            };
            let step = Step { after, earliest, latest };
            self.journal.histories.entry(path).or_insert(FileHistory { before, steps: Vec::new() }).steps.push(step);
        }
        self.last_look = began;
        Ok(has_changed)
    }

    /// Follows the files that the run's calls name, and that the snapshots leave out.
    fn look_at_named(&mut self, edits: &[ReportedEdit]) -> Result<Vec<Difference>> {
        let (blobs, root) = (BlobStore { store: &self.store, git: &self.git }, &self.set.root);
        let Journal { is_edits_only, calls, histories, named } = &mut self.journal;
        let (snapshot, own) = (self.latest.as_ref().unwrap_or(&self.first), own_folder(&self.store, root));
        let stamp_of = |path: &ProjectPath| FileStamp::find(root, path).ok().flatten().filter(FileStamp::has_content);
        let read = |path: &ProjectPath, stamp: FileStamp| -> Result<SeenFile> {
            let blob = blobs.put_files(root, &[(path, stamp)], Durability::Cached, &self.stored)?.pop().flatten();
            Ok(SeenFile { stamp, blob, is_ignored: !*is_edits_only })
        };
        for call in calls.iter().filter(|call| call.run == self.set.id && (call.is_edit || !*is_edits_only)) {
            for path in call.names.iter().filter_map(|name| ProjectPath::within(root, name)) {
                let is_followed =
                    named.contains_key(&path) || snapshot.files.contains_key(&path) || histories.contains_key(&path);
                let is_unseen_by = |snapshot: &Snapshot| {
                    *is_edits_only || path.folders().chain([path.bytes()]).any(|part| snapshot.left_out.contains(part))
                };
                if is_followed
                    || !is_unseen_by(snapshot)
                    || path.is_in_git_folder()
                    || own.as_ref().is_some_and(|own| path.is_inside(own))
                {
                    continue;
                }
                let was = match stamp_of(&path) {
                    Some(_) if !is_unseen_by(&self.first) && !was_there_unseen(&self.first, &path, false) => None,
                    None => None,
                    Some(stamp) if call.kind == CallKind::Idle || stamp.changed() < call.earliest_write() => {
                        Some(read(&path, stamp)?)
                    }
                    Some(stamp) => {
                        let was = earlier_version(blobs, &path.under(root), read(&path, stamp)?, call, edits)?;
                        // No stamp is this one, so the file counts as changed.
                        was.map(|was| SeenFile { stamp: was.stamp.outdated(), ..was })
                    }
                };
                named.insert(path, was);
            }
        }
        let mut found = Vec::new();
        for (path, was) in named {
            let now = match (stamp_of(path), &*was) {
                (Some(stamp), Some(was)) if stamp == was.stamp && stamp.was_settled_at(self.last_look) => continue,
                (stamp, _) => stamp.map(|stamp| read(path, stamp)).transpose()?,
            };
            let before = std::mem::replace(was, now.clone());
            found.extend(differs(&before, &now).then(|| Difference { path: path.clone(), before, after: now }));
        }
        Ok(found)
    }

    fn record(&mut self, edits: &[ReportedEdit], crash: Option<SystemTime>) -> Result<()> {
        let _held = self.store.hold()?;
        for call in self.journal.calls.iter_mut().filter(|call| call.end.is_none()) {
            call.end = Some(crash.unwrap_or_else(SystemTime::now));
            call.kind = if call.kind == CallKind::Command { CallKind::Unfinished } else { call.kind };
        }
        let has_commands = self.journal.calls.iter().any(|call| call.run == self.set.id && !call.is_edit);
        let repository = self.repository.take().filter(|_| has_commands);
        let (git, store, root) = (self.git.clone(), self.store.clone(), self.set.root.clone());
        self.set.left_behind = std::thread::scope(|scope| {
            let in_repository = scope.spawn(|| repository.map(|before| before.changes_since(&store, &git, &root)));
            self.take_in(true, edits).map(|_| in_repository.join().ok().flatten().unwrap_or_default())
        })?;
        self.set.files = self.changes(crash);
        self.set.left_behind.extend(self.out_of_reach());
        self.set.time = crash.unwrap_or_else(SystemTime::now);
        if let Some(last) = &self.latest {
            note_folders(&self.first, last, &mut self.set);
        }
        if !(self.set.files.is_empty() && self.set.left_behind.is_empty()) {
            self.store.add_set(&self.set)?;
        }
        remove(&self.folder)
    }

    fn changes(&mut self, crash: Option<SystemTime>) -> Vec<FileChange> {
        let Journal { calls, histories, named, .. } = &mut self.journal;
        let (evidence, mut changes) = (Evidence { run: &self.set.id, root: &self.set.root, calls, crash }, Vec::new());
        for (path, history) in histories {
            // The last look may have stored bytes that an earlier one did not.
            let stored = self.latest.as_ref().and_then(|last| last.files.get(path)?.blob.clone());
            if let Some(last) = history.steps.last_mut().and_then(|step| step.after.as_mut()) {
                last.blob = last.blob.take().or(stored);
            }
            let found = evidence.changes(path, history).into_iter();
            changes.extend(found.filter(|change| change.is_named || !named.contains_key(path)));
        }
        let is_stray = |change: &FileChange| change.is_ignored && !change.is_named;
        let built =
            many_alike(changes.iter().filter(|change| is_stray(change)).map(|change| &change.path), MOST_CHANGED_ALIKE);
        changes.retain(|change| !(is_stray(change) && built.contains(&change.path)));
        changes
    }

    /// What the run did to files that are not recorded.
    fn out_of_reach(&self) -> Vec<String> {
        let is_inside =
            |name: &Path| ProjectPath::within(&self.set.root, name).is_some_and(|path| !path.is_in_git_folder());
        let edits = self.journal.calls.iter().filter(|call| call.run == self.set.id && call.kind == CallKind::Edit);
        let outside: BTreeSet<_> = edits
            .flat_map(|call| &call.names)
            .filter(|name| !is_inside(name))
            .map(|name| name.to_string_lossy())
            .collect();
        let is_gone = |path: &&ProjectPath| path.under(&self.set.root).symlink_metadata().is_err();
        let gone = self.first.left_out.iter().filter(|_| self.latest.is_some()).filter(is_gone);
        let (repositories, ignored): (Vec<_>, Vec<_>) =
            gone.filter(|path| !self.journal.histories.contains_key(*path)).partition(|path| path.name() == b".git");
        let made = self.latest.iter().flat_map(|last| &last.left_out).filter(|path| path.name() == b".git");
        let sentences = [
            ("These edits outside the project's files stay", listed(outside)),
            ("These repositories were deleted, and their history does not come back", listed(repositories)),
            (
                "These repositories were made, and stay",
                listed(made.filter(|path| !self.first.left_out.contains(*path))),
            ),
            ("These ignored files and folders were deleted, and do not come back", listed(ignored)),
        ];
        sentences
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(what, names)| format!("{what}: {names}."))
            .collect()
    }
}

fn differs(before: &Option<SeenFile>, after: &Option<SeenFile>) -> bool {
    before.as_ref().zip(after.as_ref()).map_or(before.is_some() != after.is_some(), |(was, now)| was.differs_from(now))
}

/// What a file was before a call that had written it by the time that it was first seen.
fn earlier_version(
    blobs: BlobStore,
    place: &Path,
    now: SeenFile,
    call: &CallWindow,
    edits: &[ReportedEdit],
) -> Result<Option<SeenFile>> {
    let reported: Vec<_> = edits.iter().filter(|edit| edit.path == place).collect();
    let is_new =
        place.symlink_metadata().and_then(|file| file.created()).is_ok_and(|born| born >= call.earliest_write());
    // A program that saves by renaming makes an old file look new, so only an edit's own word is taken for that.
    if reported.is_empty() && is_new && call.is_edit {
        return Ok(None);
    }
    let text = blobs.reader()?.get(now.blob.as_deref()).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let take_back = |text: String, edit: &&ReportedEdit| {
        (text == edit.new || text.matches(&edit.new).count() == 1).then(|| text.replacen(&edit.new, &edit.old, 1))
    };
    let text = text.filter(|_| !reported.is_empty()).and_then(|text| reported.iter().rev().try_fold(text, take_back));
    let mut stamp = now.stamp;
    stamp.size = text.as_ref().map_or(stamp.size, |text| text.len() as u64);
    let blob = blobs.put(std::iter::once(Ok(text.map(String::into_bytes))), Durability::Cached)?.pop().flatten();
    Ok(Some(SeenFile { stamp, blob, ..now }))
}

/// Puts on record that a run's changes are not known, so that no undo steps over it.
pub fn note_unrecorded(store: &ChangeStore, set: ChangeSet, reason: String) -> Result<()> {
    let _held = store.hold()?;
    store.add_set(&ChangeSet { unrecorded: Some(reason), time: SystemTime::now(), ..set })
}

/// The blobs that a run's journal needs.
pub(super) fn journal_blobs(folder: &Path) -> Vec<String> {
    let Journal { histories, named, .. } = load(&folder.join(JOURNAL)).unwrap_or_default();
    let versions = histories
        .into_values()
        .flat_map(|history| history.steps.into_iter().map(|step| step.after).chain([history.before]));
    versions.chain(named.into_values()).filter_map(|file| file?.blob).collect()
}

/// A run that is not recorded has no folder to mark.
pub fn mark_waiting(store: &ChangeStore, run: &crate::abi::Name, is_waiting: bool) {
    let mark = store.part(StorePart::Running).join(run).join(WAITING);
    let _ = if is_waiting { File::create(mark).map(drop) } else { std::fs::remove_file(mark) };
}

/// Records the runs that lost their host. It gives those that are at work, with no files yet.
pub fn settle(store: &ChangeStore, git: &UserGit) -> Result<Vec<ChangeSet>> {
    let mut going = Vec::new();
    for folder in entries(&store.part(StorePart::Running)) {
        let (Ok(set), Ok(lock)) = (load::<ChangeSet>(&folder.join(SET)), File::open(folder.join(LOCK))) else {
            continue;
        };
        if lock.try_lock().is_err() {
            going.extend((!folder.join(WAITING).exists()).then_some(set));
            continue;
        }
        let last_look = lock.metadata().and_then(|lock| lock.modified()).at(&folder)?;
        let is_recorded = store.sets().iter().any(|entry| entry.id == set.id);
        let Some(first) = load::<Snapshot>(&folder.join(BEFORE)).ok().filter(|_| !is_recorded) else {
            remove(&folder)?;
            continue;
        };
        let journal: Journal = load(&folder.join(JOURNAL)).unwrap_or_default();
        let mut latest = first.clone();
        for (path, history) in journal.histories.iter().filter(|(path, _)| !journal.named.contains_key(*path)) {
            match history.steps.last().and_then(|step| step.after.clone()) {
                Some(file) => latest.files.insert(path.clone(), file),
                None => latest.files.remove(path),
            };
        }
        let mut orphan = Recording {
            store: store.clone(),
            git: git.clone(),
            set: set.clone(),
            first,
            latest: Some(latest),
            repository: None,
            journal,
            stored: Progress::default(),
            last_look,
            folder: folder.clone(),
            lock,
        };
        // One project that can't be read must not stop the others.
        if let Err(problem) = orphan.record(&[], Some(last_look)) {
            store.add_set(&ChangeSet { unrecorded: Some(problem.to_string()), time: last_look, ..set })?;
            remove(&folder)?;
        }
    }
    Ok(going)
}
