//! A git repository's names, read from its files. Running `git` would take longer, and could run its hooks.

use std::path::{Path, PathBuf};

use crate::failure::fix::files;

pub struct GitNames {
    /// Where `HEAD` is. In a linked worktree, the rest is elsewhere.
    own: PathBuf,
    common: PathBuf,
}

impl GitNames {
    pub fn around(folder: &Path) -> Option<Self> {
        let top = folder.ancestors().find(|folder| folder.join(".git").exists())?;
        let link = files::text_of(&top.join(".git"));
        let own = top.join(link.trim().strip_prefix("gitdir: ").unwrap_or(".git"));
        let common = own.join(files::text_of(&own.join("commondir")).trim());
        Some(Self { own, common })
    }

    pub fn current_branch(&self) -> Option<String> {
        Some(files::text_of(&self.own.join("HEAD")).trim().strip_prefix("ref: refs/heads/")?.to_owned())
    }

    pub fn remotes(&self) -> Vec<String> {
        let config = files::text_of(&self.common.join("config"));
        let names = config.lines().filter_map(|line| line.trim().strip_prefix("[remote \"")?.strip_suffix("\"]"));
        names.map(str::to_owned).collect()
    }

    /// The names under `refs/heads`, `refs/tags`, `refs/remotes` or `refs/remotes/origin`.
    pub fn refs(&self, kind: &str) -> Vec<String> {
        let prefix = format!("refs/{kind}/");
        let packed = files::text_of(&self.common.join("packed-refs"));
        let packed = packed.lines().filter_map(|line| line.split_once(' ')?.1.strip_prefix(&prefix));
        let mut names: Vec<String> = packed.map(str::to_owned).collect();
        let mut folders = vec![String::new()];
        while let Some(folder) = folders.pop() {
            for entry in files::entries(&self.common.join(&prefix).join(&folder)) {
                match entry.is_folder && folder.matches('/').count() < 8 {
                    true => folders.push(format!("{folder}{}/", entry.name)),
                    false => names.push(format!("{folder}{}", entry.name)),
                }
            }
        }
        names
    }
}
