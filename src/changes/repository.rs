//! Where a repository stands: its branch, its commits and its index. An undo changes none of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::git::{RunGit, UserGit, items};
use super::store::{ChangeStore, StorePart};
use super::survey::is_repository;
use crate::text::listed;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    pub branch: Option<String>,
    /// Empty before the first commit.
    pub commit: String,
}

impl Head {
    pub fn read(git: &UserGit, root: &Path) -> Option<Self> {
        let ask = |task| is_repository(root).then(|| git.in_project(root).task(task).line().ok()).flatten();
        let branch = Some(ask("branch --show-current")?).filter(|name| !name.is_empty());
        Some(Self { branch, commit: ask("rev-parse --verify --quiet HEAD").unwrap_or_default() })
    }

    /// Whether files from the one belong on the other. A new branch at the same commit has the same files.
    pub fn has_files_of(&self, other: &Self) -> bool {
        self.commit == other.commit || self.branch.is_some() && self.branch == other.branch
    }

    /// The command that goes back to it.
    pub fn way_back(&self) -> String {
        self.branch
            .as_ref()
            .map_or_else(|| format!("git switch --detach {:.12}", self.commit), |name| format!("git switch {name}"))
    }
}

impl fmt::Display for Head {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.branch {
            Some(name) => write!(formatter, "the branch `{name}`"),
            None => write!(formatter, "the commit {:.7}", self.commit),
        }
    }
}

pub struct RepositoryState {
    pub head: Head,
    /// The commit of each branch, and of the stash.
    branches: BTreeMap<String, String>,
    index_path: PathBuf,
    /// Git replaces its index and never rewrites it, so an open one stays as it was.
    index: Option<File>,
}

impl RepositoryState {
    pub fn read(git: &UserGit, root: &Path) -> Option<Self> {
        let ask = |task| is_repository(root).then(|| git.in_project(root).task(task).line().ok()).flatten();
        let listing = ask("for-each-ref --format=%(HEAD),%(objectname),%(refname) refs/heads refs/stash")?;
        let (mut branches, mut head) = (BTreeMap::new(), None);
        for line in listing.lines() {
            let [mark, commit, name] = line.splitn(3, ',').collect::<Vec<_>>()[..] else { continue };
            let name = name.strip_prefix("refs/heads/").unwrap_or("the stash");
            head = head.or((mark == "*").then(|| Head { branch: Some(name.to_owned()), commit: commit.to_owned() }));
            branches.insert(name.to_owned(), commit.to_owned());
        }
        let index_path = root.join(ask("rev-parse --git-path index")?);
        Some(Self {
            head: head.or_else(|| Head::read(git, root))?,
            branches,
            index: File::open(&index_path).ok(),
            index_path,
        })
    }

    /// What has become of the repository since, a sentence each.
    pub fn changes_since(self, store: &ChangeStore, git: &UserGit, root: &Path) -> Vec<String> {
        let Some(now) = Self::read(git, root) else { return Vec::new() };
        let mut sentences = Vec::new();
        if now.head.branch != self.head.branch {
            sentences.push(format!("The run went from {} to {}, and that switch stays.", self.head, now.head));
        }
        let names: BTreeSet<&String> = self.branches.keys().chain(now.branches.keys()).collect();
        let moved = names.into_iter().filter_map(|name| match (self.branches.get(name), now.branches.get(name)) {
            (Some(old), Some(new)) => (old != new).then(|| format!("{name} (was {old:.7}, is {new:.7})")),
            (Some(old), None) => Some(format!("{name} (was {old:.7}, is deleted)")),
            (None, new) => Some(format!("{name} (is new, at {:.7})", new?)),
        });
        let is_detached_and_moved = now.head.branch.is_none() && now.head.commit != self.head.commit;
        let moved = listed(moved.chain(is_detached_and_moved.then(|| format!("HEAD (is {:.7})", now.head.commit))));
        if !moved.is_empty() {
            sentences.push(format!("The commits stay as the run left them: {moved}."));
        }
        let staged = listed(self.restaged(&now, store, git, root).unwrap_or_default());
        if !staged.is_empty() {
            sentences.push(format!("The index keeps what the run staged: {staged}."));
        }
        sentences
    }

    /// The files that have another entry in the index now.
    fn restaged(&self, now: &Self, store: &ChangeStore, git: &UserGit, root: &Path) -> Option<BTreeSet<String>> {
        let identity = |state: &Self| state.index.as_ref()?.metadata().ok().map(|file| file.ino());
        if identity(self) == identity(now) {
            return None;
        }
        let list =
            |index: &Path| git.in_project(root).env("GIT_INDEX_FILE", index).task("ls-files --stage -z").read().ok();
        let old = match self.index.as_ref() {
            Some(mut index) => {
                let mut copy = tempfile::NamedTempFile::new_in(store.part(StorePart::Drafts)).ok()?;
                std::io::copy(&mut index, &mut copy).ok()?;
                list(copy.path())?
            }
            None => Vec::new(),
        };
        let new = list(&now.index_path)?;
        let (old, new) = (BTreeSet::from_iter(items(&old)), BTreeSet::from_iter(items(&new)));
        let path = |entry: &&[u8]| Some(String::from_utf8_lossy(entry).split_once('\t')?.1.to_owned());
        Some(old.symmetric_difference(&new).filter_map(path).collect())
    }
}
