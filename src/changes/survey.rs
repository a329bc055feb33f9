//! Finds a project's root and its files. It reads no file's content.

use std::collections::{HashMap, HashSet};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use foldhash::fast::RandomState;

use super::blobs::BlobStore;
use super::change_set::{AtPath, Result};
use super::disk::{FileStamp, NodeKind};
use super::git::{RunGit, UserGit, items};
use super::path::ProjectPath;
use crate::parallel::in_parallel;
use crate::project;

pub fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}

/// Where a run's changes are recorded.
pub struct Project {
    pub root: PathBuf,
    /// It is the home folder or above it. That is no project, so only the files that edits name count.
    pub holds_home: bool,
}

impl Project {
    /// The repository that `cwd` is in. With none, or in a folder that the repository ignores, it is `cwd`.
    pub fn around(git: &UserGit, cwd: &Path) -> Result<Self> {
        let cwd = cwd.canonicalize().at(cwd)?;
        let is_ignored = || git.in_project(&cwd).task("check-ignore .").read().is_ok_and(|listed| !listed.is_empty());
        let root = Some(project::root_below(&cwd, git.home())).filter(|root| *root == cwd || !is_ignored());
        let root = root.unwrap_or(cwd);
        Ok(Self { holds_home: project::holds_home(&root, git.home()), root })
    }
}

/// Whether a folder has more than `limit` entries at any depth. It looks no further than that.
pub fn has_more_entries(folder: &Path, limit: usize) -> bool {
    let (mut queue, mut count) = (vec![folder.to_owned()], 0);
    while let Some(folder) = queue.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            count += 1;
            if count > limit {
                return true;
            }
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                queue.push(entry.path());
            }
        }
    }
    false
}

/// Runs git in a folder of the project at `root`, be it a repository or not.
fn ask_git(blobs: BlobStore, root: &Path, folder: &Path, ask: impl Fn(Command) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    // Git refuses a repository that is damaged, or is another user's. Its files are there all the same.
    if is_repository(folder)
        && let Ok(answer) = ask(blobs.git.in_project(folder))
    {
        return Ok(answer);
    }
    let mut git = blobs.git.in_project(folder);
    let top = folder.ancestors().find(|above| *above == root || is_repository(above)).unwrap_or(folder);
    git.env("GIT_DIR", blobs.folder()).env("GIT_WORK_TREE", top);
    ask(git)
}

/// What `git ls-files -z` gives with `options`.
pub fn list_files(blobs: BlobStore, root: &Path, folder: &Path, options: &[&str]) -> Result<Vec<u8>> {
    ask_git(blobs, root, folder, |mut git| {
        options.iter().fold(git.task("ls-files -z"), |task, option| task.arg(option)).read()
    })
}

/// Which of these paths the rules of the repository at `folder` ignore. They need not exist.
pub fn ignored(blobs: BlobStore, root: &Path, folder: &ProjectPath, paths: &[ProjectPath]) -> Result<Vec<ProjectPath>> {
    // Without the dot, git would read a leading colon as one of its own marks.
    let line = |path: &ProjectPath| [b"./", path.below(folder), b"\0"].concat();
    let listing = ask_git(blobs, root, &folder.under(root), |mut git| {
        let task = git.task("check-ignore --no-index --stdin -z");
        task.feed(|input| paths.iter().try_for_each(|path| input.write_all(&line(path))))
    })?;
    Ok(items(&listing).map(|item| folder.join(item.strip_prefix(b"./").unwrap_or(item))).collect())
}

/// What git does not ignore in `folder`. A submodule or a nested repository is one item.
pub fn unignored(blobs: BlobStore, root: &Path, folder: &ProjectPath) -> Result<Vec<ProjectPath>> {
    let listing = list_files(blobs, root, &folder.under(root), &["--cached", "--others", "--exclude-standard"])?;
    Ok(items(&listing).map(|item| folder.join(item.strip_suffix(b"/").unwrap_or(item))).collect())
}

/// All that is in the folders that have been read.
pub struct Survey<'a> {
    root: &'a Path,
    pub found: HashMap<ProjectPath, FileStamp, RandomState>,
    read: HashSet<ProjectPath, RandomState>,
    pub forbidden: Vec<ProjectPath>,
}

impl<'a> Survey<'a> {
    pub fn new(root: &'a Path, expected: usize) -> Result<Self> {
        let mut survey = Self {
            root,
            found: HashMap::with_capacity_and_hasher(expected, RandomState::default()),
            read: HashSet::default(),
            forbidden: Vec::new(),
        };
        survey.found.extend(read_entries(root, &ProjectPath::default()).at(root)?);
        Ok(survey)
    }

    pub fn is_folder(&self, path: &[u8]) -> bool {
        self.found.get(path).is_some_and(|stamp| stamp.kind == NodeKind::Folder)
    }

    pub fn has_read(&self, folder: &[u8]) -> bool {
        self.read.contains(folder)
    }

    /// Reads the folders that lead to `path`. A symlink in the place of one is not followed.
    pub fn reach(&mut self, path: &ProjectPath) -> Result<()> {
        if path.folders().next_back().is_none_or(|parent| self.has_read(parent)) {
            return Ok(());
        }
        path.folders().try_for_each(|folder| self.read_folder(folder))
    }

    /// Reads them side by side. Each must come after the one that holds it, which tells whether it is still a folder.
    pub fn read_folders(&mut self, folders: &[&ProjectPath]) -> Result<()> {
        let all_entries = in_parallel(folders, 8, |folder| read_entries(self.root, folder));
        for (folder, entries) in folders.iter().zip(all_entries) {
            if self.is_folder(folder.bytes()) {
                self.note((*folder).clone(), entries)?;
            }
        }
        Ok(())
    }

    pub fn read_folder(&mut self, folder: &[u8]) -> Result<()> {
        if self.has_read(folder) || !self.is_folder(folder) {
            return Ok(());
        }
        let folder = ProjectPath::new(folder);
        let entries = read_entries(self.root, &folder);
        self.note(folder, entries)
    }

    fn note(&mut self, folder: ProjectPath, entries: io::Result<FolderEntries>) -> Result<()> {
        match entries {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => self.forbidden.push(folder.clone()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
            outcome => self.found.extend(outcome.at(&folder.under(self.root))?),
        }
        self.read.insert(folder);
        Ok(())
    }
}

type FolderEntries = Vec<(ProjectPath, FileStamp)>;

fn read_entries(root: &Path, folder: &ProjectPath) -> io::Result<FolderEntries> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder.under(root))? {
        let entry = entry?;
        match entry.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            found => entries.push((folder.join(entry.file_name().as_bytes()), FileStamp::of(&found?))),
        }
    }
    Ok(entries)
}
