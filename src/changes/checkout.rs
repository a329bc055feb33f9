//! A child's own copy of a project. It is removed only when nothing in it would be lost.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::blobs::{BlobStore, Progress};
use super::change_set::{
    AtPath, Author, ChangeOrigin, ChangeSet, ChangesError, FileChange, FileVersion, FolderModes, Owner, Result,
};
use super::checkout_git::FrozenRepository;
use super::compare::{differences, note_folders};
use super::disk::FileStamp;
use super::git::{RunGit, UserGit, items};
use super::path::ProjectPath;
use super::rewrite::{FileOutcome, FileResult, Rewrite, Rewritten};
use super::snapshot::{SeenFile, Snapshot};
use super::store::{ChangeStore, StorePart, entries, load, make_folder, name_of, open_lock, remove};
use super::survey::{Project, list_files};
use super::sweep::MAX_AGE;
use super::timeline::Picked;
use super::{checkout_git, disk};
use crate::abi::Name;
use crate::abi::extension::Env;
use crate::text::{counted, listed};

const INCLUDE_FILE: &str = ".worktreeinclude";
/// The folder of a base, or of a checkout, has these two. The second is written last.
pub(super) const SNAPSHOT: &str = "snapshot";
const PLACE: &str = "place";
/// In a base: its repositories, and a folder with the files of each.
const REPOSITORIES: &str = "repositories";
const GIT_FILES: &str = "git-files";
/// In a checkout.
const USE: &str = "use";
const LOCK: &str = "lock";

#[derive(Serialize, Deserialize)]
struct ProjectPlace {
    /// The user's own checkout.
    root: PathBuf,
    /// Where in it the children were started.
    cwd: ProjectPath,
}

impl ProjectPlace {
    /// The copy keeps the project's name, which build tools read.
    fn copy_in(&self, folder: &Path) -> PathBuf {
        folder.join("work").join(self.root.file_name().unwrap_or("root".as_ref()))
    }
}

/// What has been done with a checkout.
#[derive(Default, Serialize, Deserialize)]
struct CheckoutUse {
    /// The ignored files that it was given.
    included: BTreeMap<ProjectPath, FileStamp>,
    /// The files that the child's edits named.
    edited: BTreeSet<ProjectPath>,
    /// Each file as it was when it was last applied.
    applied: BTreeMap<ProjectPath, Option<FileVersion>>,
    /// What a setup or a check left of the files that the child had not changed.
    #[serde(default)]
    prepared: BTreeMap<ProjectPath, Option<FileVersion>>,
    /// The folders and the ignored files that they made.
    #[serde(default)]
    by_products: BTreeSet<ProjectPath>,
}

/// What a checkout holds the only copy of.
pub struct Leftovers {
    pub commits: usize,
    pub unapplied: Vec<ProjectPath>,
    /// Ignored files that the child made.
    pub output: Vec<ProjectPath>,
}

impl Leftovers {
    pub fn is_empty(&self) -> bool {
        !self.are_kept_for_good() && self.output.is_empty()
    }

    pub fn are_kept_for_good(&self) -> bool {
        self.commits > 0 || !self.unapplied.is_empty()
    }

    pub fn describe(&self) -> String {
        let parts = [
            (self.commits > 0).then(|| counted(self.commits, "commit")),
            (!self.unapplied.is_empty())
                .then(|| format!("changes that were not applied ({})", listed(&self.unapplied))),
            (!self.output.is_empty()).then(|| format!("ignored output ({})", listed(&self.output))),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" and ")
    }
}

/// Keeps the project around `cwd` as it is now, under the name `base`, for children that start later.
pub fn freeze(store: &ChangeStore, env: &Env, cwd: &Path, base: &Name) -> Result<()> {
    let git = UserGit::find(env)?;
    let _held = store.hold()?;
    let Project { root, holds_home } = Project::around(&git, cwd)?;
    if holds_home {
        return Err(ChangesError::NoProject(root));
    }
    let folder = store.part(StorePart::Bases).join(base);
    let frozen = Snapshot::first(BlobStore { store, git: &git }, &root, &Progress::default()).and_then(|snapshot| {
        store.save(&folder.join(SNAPSHOT), &snapshot)?;
        freeze_repositories(store, &git, &snapshot, &folder)?;
        let cwd = ProjectPath::within(&root, &cwd.canonicalize().at(cwd)?).unwrap_or_default();
        store.save(&folder.join(PLACE), &ProjectPlace { root, cwd })
    });
    frozen.inspect_err(|_| drop(remove(&folder)))
}

pub fn is_frozen(store: &ChangeStore, base: &Name) -> bool {
    store.part(StorePart::Bases).join(base).join(PLACE).exists()
}

fn freeze_repositories(
    store: &ChangeStore,
    git: &UserGit,
    snapshot: &Snapshot,
    base: &Path,
) -> Result<Vec<FrozenRepository>> {
    let mut repositories = Vec::new();
    for path in snapshot.repositories() {
        repositories.extend(FrozenRepository::read(git, &snapshot.root, path, &git_files(base, repositories.len()))?);
    }
    store.save(&base.join(REPOSITORIES), &repositories).map(|()| repositories)
}

fn git_files(base: &Path, position: usize) -> PathBuf {
    base.join(GIT_FILES).join(position.to_string())
}

/// The directory that [`create`] will give.
pub fn future_cwd(store: &ChangeStore, base: &Name, child: &Name) -> Result<PathBuf> {
    let place: ProjectPlace = load(&store.part(StorePart::Bases).join(base).join(PLACE))?;
    Ok(place.cwd.under(&place.copy_in(&folder_of(store, child))))
}

/// Makes a child's checkout from `base`, in the place of any earlier one, and gives the child's directory.
pub fn create(store: &ChangeStore, env: &Env, base: &Name, child: &Name) -> Result<PathBuf> {
    let git = UserGit::find(env)?;
    let blobs = BlobStore { store, git: &git };
    let _held = store.hold()?;
    let base = store.part(StorePart::Bases).join(base);
    let (place, mut frozen): (ProjectPlace, Snapshot) = (load(&base.join(PLACE))?, load(&base.join(SNAPSHOT))?);
    let repositories = load(&base.join(REPOSITORIES)).or_else(|_| freeze_repositories(store, &git, &frozen, &base))?;
    frozen.files.retain(|_, file| !file.is_ignored);
    let folder = folder_of(store, child);
    remove(&folder)?;
    let copy = place.copy_in(&folder);
    let made = make_folder(&copy).and_then(|()| {
        let copy = copy.canonicalize().at(&copy)?;
        let mut written = write_files(blobs, &frozen, &copy)?;
        for (position, repository) in repositories.iter().enumerate() {
            repository.make(&git, &git_files(&base, position), &place.root, &copy)?;
        }
        if !copy.join(".git").exists() {
            checkout_git::init(&git, &copy, "sha1")?;
        }
        let included = copy_included(blobs, &frozen, &copy)?;
        for path in frozen.files.keys().chain(&included) {
            redirect_link(&git, &frozen.root, path, &copy).at(&path.under(&copy))?;
        }
        make_folder(&place.cwd.under(&copy))?;
        // The second look keeps the frozen files in sight, whatever the copy's repository ignores.
        written = written.again(blobs, Some(&Progress::default()))?.unwrap_or(written);
        store.save(&folder.join(SNAPSHOT), &written)?;
        let stamped = |path: ProjectPath| FileStamp::at(&path.under(&copy)).ok()?.map(|stamp| (path, stamp));
        store.save(
            &folder.join(USE),
            &CheckoutUse { included: included.into_iter().filter_map(stamped).collect(), ..CheckoutUse::default() },
        )?;
        store.save(&folder.join(PLACE), &place)?;
        Ok(place.cwd.under(&place.copy_in(&folder)))
    });
    made.inspect_err(|_| drop(remove(&folder)))
}

/// The child's directory, while it has a checkout.
pub fn cwd(store: &ChangeStore, child: &Name) -> Option<PathBuf> {
    let folder = folder_of(store, child);
    let place: ProjectPlace = load(&folder.join(PLACE)).ok()?;
    Some(place.cwd.under(&place.copy_in(&folder)))
}

/// The project that a child's checkout was made from.
pub fn project_of(store: &ChangeStore, child: &Name) -> Option<PathBuf> {
    load(&folder_of(store, child).join(PLACE)).ok().map(|place: ProjectPlace| place.root)
}

/// While this is held, the checkout is neither applied nor removed. Its age counts from now.
pub fn occupy(store: &ChangeStore, child: &Name) -> Result<File> {
    let path = folder_of(store, child).join(LOCK);
    let lock = open_lock(&path)?;
    lock.lock_shared().and_then(|()| lock.set_modified(SystemTime::now())).at(&path)?;
    Ok(lock)
}

/// Keeps every run out of a checkout, unless one is in it.
pub fn claim(store: &ChangeStore, child: &Name) -> Result<File> {
    let lock = open_lock(&folder_of(store, child).join(LOCK))?;
    lock.try_lock().map_err(|_| ChangesError::AtWork(child.clone()))?;
    Ok(lock)
}

fn update_use(store: &ChangeStore, child: &Name, update: impl FnOnce(&mut CheckoutUse)) -> Result<()> {
    let folder = folder_of(store, child);
    let mut used = load(&folder.join(USE)).unwrap_or_default();
    update(&mut used);
    if is_whole(&folder) { store.save(&folder.join(USE), &used) } else { Ok(()) }
}

pub fn note_edited(store: &ChangeStore, child: &Name, files: &BTreeSet<PathBuf>) -> Result<()> {
    let start: Snapshot = load(&folder_of(store, child).join(SNAPSHOT))?;
    update_use(store, child, |used| {
        used.edited.extend(files.iter().filter_map(|file| ProjectPath::within(&start.root, file)))
    })
}

/// After an undo, the checkout has the only copy of these again.
pub(super) fn forget_applied(store: &ChangeStore, child: &Name, paths: &[&ProjectPath]) -> Result<()> {
    update_use(store, child, |used| paths.iter().for_each(|path| drop(used.applied.remove(*path))))
}

pub(super) fn applied_blobs(folder: &Path) -> impl Iterator<Item = String> + use<> {
    let used: CheckoutUse = load(&folder.join(USE)).unwrap_or_default();
    used.applied.into_values().chain(used.prepared.into_values()).filter_map(|version| version?.blob)
}

/// Runs a setup or a check in a child's checkout. What it makes there is not the child's work.
pub fn without_credit<T>(store: &ChangeStore, git: &UserGit, child: &Name, work: impl FnOnce() -> T) -> Result<T> {
    let _occupied = occupy(store, child)?;
    let look = || store.hold().and_then(|held| Ok((compared(BlobStore { store, git }, child)?, held)));
    let ((own, before), _) = look()?;
    let outcome = work();
    let ((all, after), _held) = look()?;
    let unlisted = |snapshot: &Snapshot| {
        let ignored = snapshot.files.iter().filter(|(_, file)| file.is_ignored).map(|(path, _)| path);
        BTreeSet::from_iter(ignored.chain(&snapshot.left_out).chain(snapshot.folders.keys()).cloned())
    };
    let own = BTreeSet::from_iter(own.files.into_iter().map(|file| file.path));
    update_use(store, child, |used| {
        used.prepared
            .extend(all.files.into_iter().filter(|file| !own.contains(&file.path)).map(|file| (file.path, file.after)));
        used.by_products.extend(unlisted(&after).difference(&unlisted(&before)).cloned());
    })?;
    Ok(outcome)
}

/// All that has been done in a child's checkout so far. It is stored, so that rows can name it.
pub fn work(store: &ChangeStore, git: &UserGit, child: &Name) -> Result<Option<ChangeSet>> {
    if cwd(store, child).is_none() {
        return Ok(None);
    }
    let _held = store.hold()?;
    let (set, _) = compared(BlobStore { store, git }, child)?;
    store.add_set(&set).map(|()| Some(set))
}

/// The child's changes, and its checkout as it is now.
fn compared(blobs: BlobStore, child: &Name) -> Result<(ChangeSet, Snapshot)> {
    let folder = folder_of(blobs.store, child);
    let (start, used): (Snapshot, CheckoutUse) =
        (load(&folder.join(SNAPSHOT))?, load(&folder.join(USE)).unwrap_or_default());
    let mut set = ChangeSet::empty(child.clone(), ChangeOrigin::Checkout, child.clone(), start.root.clone());
    let Some(now) = start.again(blobs, Some(&Progress::default()))? else { return Ok((set, start)) };
    // The user's own file keeps its owner.
    let version = |file: Option<SeenFile>| file.map(|file| FileVersion { owner: Owner::default(), ..file.version() });
    let mut changed = BTreeMap::new();
    for found in differences(&start, &start, &now) {
        if !found.before.iter().chain(&found.after).any(|file| file.is_ignored) {
            changed.insert(found.path, (version(found.before), version(found.after)));
        }
    }
    for (path, prepared) in &used.prepared {
        changed.insert(path.clone(), (prepared.clone(), version(now.files.get(path).cloned())));
    }
    for (path, (before, after)) in
        changed.into_iter().filter(|(path, (before, after))| before != after || !used.prepared.contains_key(path))
    {
        let by = if used.edited.contains(&path) { Author::Edit } else { Author::Command };
        set.files.push(FileChange { by, ..FileChange::new(path, before, after) });
    }
    note_folders(&start, &now, &mut set);
    set.made_folders.retain(|folder, _| !used.by_products.contains(folder));
    Ok((set, now))
}

/// Merges picked files of a child's [`work`] into the project that it was made from, and records that as `set`.
pub fn apply(git: &UserGit, work: &Picked, set: ChangeSet) -> Result<Rewritten> {
    let (store, child) = (&work.of.store, &work.of.set.session);
    let used: CheckoutUse = load(&folder_of(store, child).join(USE)).unwrap_or_default();
    // After a follow-up, only what is new since the last apply is merged.
    let since_applied = |file: &FileChange| match used.applied.get(&file.path) {
        Some(applied) if *applied != file.after => FileChange { before: applied.clone(), ..file.clone() },
        _ => file.clone(),
    };
    let files: Vec<FileChange> = work.files().map(since_applied).collect();
    let mut rewrite = Rewrite::begin(BlobStore { store, git }, ChangeSet { child: Some(child.clone()), ..set })?;
    let results = rewrite.make(&files, &work.of.set.made_folders, &work.of.set.removed_folders)?;
    let applied = files.iter().zip(&results).filter(|(_, result)| !matches!(result, FileResult::Conflict(_)));
    let applied: Vec<_> = applied.map(|(file, _)| (file.path.clone(), file.after.clone())).collect();
    let rewritten = rewrite.finish(
        files.into_iter().zip(results).map(|(file, result)| FileOutcome { path: file.path, result }).collect(),
    )?;
    update_use(store, child, |used| used.applied.extend(applied)).map(|()| rewritten)
}

pub fn leftovers(store: &ChangeStore, git: &UserGit, child: &Name) -> Result<Leftovers> {
    let (blobs, folder) = (BlobStore { store, git }, folder_of(store, child));
    let _held = store.hold()?;
    let (place, used): (ProjectPlace, CheckoutUse) =
        (load(&folder.join(PLACE))?, load(&folder.join(USE)).unwrap_or_default());
    let (set, now) = compared(blobs, child)?;
    let mut left = Leftovers { commits: 0, unapplied: Vec::new(), output: Vec::new() };
    left.unapplied.extend(
        set.files.into_iter().filter(|file| used.applied.get(&file.path) != Some(&file.after)).map(|file| file.path),
    );
    for repository in now.repositories() {
        left.commits += checkout_git::own_commits(git, &repository.under(&place.root), &repository.under(&now.root))?;
    }
    let is_edited = |path: &ProjectPath, was: &FileStamp| {
        FileStamp::at(&path.under(&now.root)).ok().flatten().is_some_and(|stamp| !stamp.has_same_content(was))
    };
    left.unapplied
        .extend(used.included.iter().filter(|(path, was)| is_edited(path, was)).map(|(path, _)| path.clone()));
    let ignored = now.files.iter().filter(|(_, file)| file.is_ignored).map(|(path, _)| path).chain(&now.left_out);
    left.output.extend(
        ignored
            .filter(|path| {
                path.name() != b".git" && !used.by_products.contains(*path) && has_output(&now.root, path, &used)
            })
            .cloned(),
    );
    Ok(left)
}

/// Whether there is a file at or below `path` that the checkout was not given.
fn has_output(copy: &Path, path: &ProjectPath, used: &CheckoutUse) -> bool {
    match FileStamp::at(&path.under(copy)) {
        Ok(Some(stamp)) if stamp.kind == disk::NodeKind::Folder => entries(&path.under(copy))
            .iter()
            .filter_map(|inner| ProjectPath::within(copy, inner))
            .any(|inner| has_output(copy, &inner, used)),
        _ => !used.included.contains_key(path),
    }
}

/// Removes the checkouts that no run has used for long, unless they hold commits or unapplied changes.
pub(super) fn remove_old(store: &ChangeStore, git: &UserGit, now: SystemTime) -> Result<()> {
    for folder in entries(&store.part(StorePart::Checkouts)) {
        let times = [LOCK, PLACE].into_iter().filter_map(|name| folder.join(name).metadata().ok()?.modified().ok());
        let Some(child) = times.max().filter(|used| *used + MAX_AGE < now).and(name_of(&folder)) else { continue };
        if let Ok(_claimed) = claim(store, &child)
            && leftovers(store, git, &child).is_ok_and(|left| !left.are_kept_for_good())
        {
            discard(store, &child)?;
        }
    }
    Ok(())
}

pub fn discard(store: &ChangeStore, child: &Name) -> Result<()> {
    let folder = folder_of(store, child);
    // Without this file it is no checkout, so one that is half deleted can't pass for a child's work.
    remove(&folder.join(PLACE))?;
    remove(&folder)
}

/// Whether a folder under the store's checkouts is a whole one.
pub(super) fn is_whole(folder: &Path) -> bool {
    folder.join(PLACE).exists()
}

fn folder_of(store: &ChangeStore, child: &Name) -> PathBuf {
    store.part(StorePart::Checkouts).join(child)
}

/// Gives a snapshot of the copy that names its files.
fn write_files(blobs: BlobStore, frozen: &Snapshot, copy: &Path) -> Result<Snapshot> {
    let (mut reader, mut written) = (blobs.reader()?, Snapshot::empty(copy));
    // A submodule that is not checked out is an empty folder, which git would miss.
    for folder in frozen.folders.keys() {
        disk::make_way(copy, &folder.join(b"."), &frozen.folders, &mut written.folders).at(&folder.under(copy))?;
    }
    for (path, file) in &frozen.files {
        let place = path.under(copy);
        disk::make_way(copy, path, &frozen.folders, &mut written.folders).at(&place)?;
        match &file.blob {
            Some(blob) => reader.get(Some(blob)).and_then(|bytes| disk::create(&place, &file.version(), &bytes)),
            None => copy_file(&frozen.root, path, copy),
        }
        .at(&place)?;
    }
    written.files = frozen.files.clone();
    Ok(written)
}

/// Copies the ignored files that the project asks for, and gives them.
fn copy_included(blobs: BlobStore, frozen: &Snapshot, copy: &Path) -> Result<Vec<ProjectPath>> {
    let Ok(bytes) = fs::read(frozen.root.join(INCLUDE_FILE)) else { return Ok(Vec::new()) };
    // Git reads only UTF-8.
    let drafts = blobs.store.part(StorePart::Drafts);
    let patterns = tempfile::NamedTempFile::new_in(&drafts).at(&drafts)?;
    fs::write(&patterns, &*crate::text::decode(&bytes)).at(&drafts)?;
    let options = ["--others", "--ignored", "--exclude-from", &patterns.path().to_string_lossy()];
    let listing = list_files(blobs, &frozen.root, &frozen.root, &options)?;
    let included: Vec<_> =
        items(&listing).map(ProjectPath::new).filter(|path| !frozen.files.contains_key(path)).collect();
    for path in &included {
        let place = path.under(copy);
        disk::make_way(copy, path, &frozen.folders, &mut FolderModes::new()).at(&place)?;
        copy_file(&frozen.root, path, copy).at(&place)?;
    }
    Ok(included)
}

/// A file that is gone or can't be read is left out.
fn copy_file(project: &Path, path: &ProjectPath, copy: &Path) -> io::Result<()> {
    let (from, to) = (path.under(project), path.under(copy));
    let copied = match FileStamp::find(project, path)?.map(|stamp| stamp.kind) {
        Some(disk::NodeKind::File) => fs::copy(from, to).map(drop),
        Some(disk::NodeKind::Link) => std::os::unix::fs::symlink(fs::read_link(from)?, to),
        _ => Ok(()),
    };
    copied.or_else(|error| if error.kind() == io::ErrorKind::PermissionDenied { Ok(()) } else { Err(error) })
}

/// Has a link that would lead into the user's project lead to the same place in its copy.
fn redirect_link(git: &UserGit, project: &Path, path: &ProjectPath, copy: &Path) -> io::Result<()> {
    let link = path.under(copy);
    let Ok(target) = fs::read_link(&link) else { return Ok(()) };
    let folder = path.parent().under(copy);
    let Some(inside) = super::real_paths(&folder.join(target))
        .find_map(|real| ProjectPath::within(project, &real).filter(|_| !real.starts_with(copy)))
    else {
        return Ok(());
    };
    fs::remove_file(&link)?;
    std::os::unix::fs::symlink(inside.under(copy), &link)?;
    // That is no change of the child's. This fails for a link that git does not track.
    let _ = git.in_project(&folder).task("update-index --skip-worktree --").arg(&link).read();
    Ok(())
}
