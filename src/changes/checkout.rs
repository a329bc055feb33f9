//! A child's own copy of a project.
//!
//! It is a repository of its own that borrows the user's objects. `git worktree` would write to
//! the user's repository, and would let the child move their branches and stash.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::blobs::BlobStore;
use super::change_set::{ChangeOrigin, ChangeSet, FolderModes};
use super::compare::compare;
use super::disk::{self, FileStamp};
use super::error::{AtPath, Result};
use super::git::{RunGit, UserGit, items};
use super::path::ProjectPath;
use super::rewrite::{Rewrite, Rewritten};
use super::snapshot::Snapshot;
use super::store::{ChangeStore, StorePart, load, make_folder, remove};
use super::survey::{is_repository, list_files, project_root};
use crate::abi::Name;
use crate::abi::extension::Env;

const INCLUDE_FILE: &str = ".worktreeinclude";

/// The folder of a base, or of a checkout, has these two. The second is written last.
pub(super) const SNAPSHOT: &str = "snapshot";
const PLACE: &str = "place";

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

/// Keeps the project around `cwd` as it is now, under the name `base`, for children that start later.
pub fn freeze(store: &ChangeStore, env: &Env, cwd: &Path, base: &Name) -> Result<()> {
    let git = UserGit::find(env)?;
    let _held = store.hold()?;
    let root = project_root(&git, cwd)?;
    let folder = store.part(StorePart::Bases).join(base);
    store.save(&folder.join(SNAPSHOT), &Snapshot::first(BlobStore { store, git: &git }, &root)?)?;
    let cwd = ProjectPath::within(&root, &cwd.canonicalize().at(cwd)?).unwrap_or_default();
    store.save(&folder.join(PLACE), &ProjectPlace { root, cwd })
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
    let (place, frozen): (ProjectPlace, Snapshot) = (load(&base.join(PLACE))?, load(&base.join(SNAPSHOT))?);
    let folder = folder_of(store, child);
    remove(&folder)?;
    let copy = place.copy_in(&folder);
    let made = make_folder(&copy).and_then(|()| {
        let copy = copy.canonicalize().at(&copy)?;
        make_repository(&git, &place.root, &copy)?;
        let written = write_files(blobs, &frozen, &copy)?;
        copy_included(blobs, &frozen, &copy)?;
        make_folder(&place.cwd.under(&copy))?;
        // The second look keeps the frozen files in sight, whatever the copy's repository ignores.
        store.save(&folder.join(SNAPSHOT), &written.again(blobs)?)?;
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

/// All that has been done in a child's checkout so far. It is stored, so that rows can name it.
pub fn work(store: &ChangeStore, git: &UserGit, child: &Name) -> Result<Option<ChangeSet>> {
    if cwd(store, child).is_none() {
        return Ok(None);
    }
    let _held = store.hold()?;
    let start: Snapshot = load(&folder_of(store, child).join(SNAPSHOT))?;
    let now = start.again(BlobStore { store, git })?;
    let set = ChangeSet::empty(child.clone(), ChangeOrigin::Checkout, child.clone(), start.root.clone());
    let set = compare(&start, &now, set);
    store.add_set(&set)?;
    Ok(Some(set))
}

/// Merges a child's [`work`] into the project that it was made from, and records that under `session`.
pub fn apply(store: &ChangeStore, git: &UserGit, work: &ChangeSet, session: &Name) -> Result<Rewritten> {
    let place: ProjectPlace = load(&folder_of(store, &work.session).join(PLACE))?;
    let mut rewrite = Rewrite::begin(BlobStore { store, git }, ChangeOrigin::Apply, session, &place.root)?;
    let outcomes = rewrite.make(work)?;
    rewrite.finish(outcomes)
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

fn make_repository(git: &UserGit, project: &Path, copy: &Path) -> Result<()> {
    let run = |task| git.in_project(copy).task(task).read();
    let mut clone = git.in_project(copy);
    let clone = clone.task("clone --quiet --shared --no-checkout --template= --origin origin --").arg(project).arg(".");
    if !is_repository(project) || clone.read().is_err() {
        return run("init --quiet --template=").map(drop);
    }
    // A push from the child must not reach the user's repository.
    run("config --remove-section remote.origin")?;
    // This fails only where there is no commit yet.
    let _ = run("read-tree HEAD");
    let found = git.in_project(project).task("rev-parse --git-path info/exclude").read()?;
    if let Ok(patterns) = fs::read(project.join(String::from_utf8_lossy(&found).trim_end())) {
        let info = copy.join(".git/info");
        make_folder(&info)?;
        fs::write(info.join("exclude"), patterns).at(&info)?;
    }
    Ok(())
}

/// Gives a snapshot of the copy that names its files.
fn write_files(blobs: BlobStore, frozen: &Snapshot, copy: &Path) -> Result<Snapshot> {
    let (mut reader, mut written) = (blobs.reader()?, Snapshot::empty(copy));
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

/// Copies the ignored files that the project asks for. They are often secrets, so they are not stored.
fn copy_included(blobs: BlobStore, frozen: &Snapshot, copy: &Path) -> Result<()> {
    if !frozen.root.join(INCLUDE_FILE).is_file() {
        return Ok(());
    }
    let listing =
        list_files(blobs, &frozen.root, &frozen.root, &["--others", "--ignored", "--exclude-from", INCLUDE_FILE])?;
    for path in items(&listing).map(ProjectPath::new).filter(|path| !frozen.files.contains_key(path)) {
        let place = path.under(copy);
        disk::make_way(copy, &path, &frozen.folders, &mut FolderModes::new()).at(&place)?;
        copy_file(&frozen.root, &path, copy).at(&place)?;
    }
    Ok(())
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
