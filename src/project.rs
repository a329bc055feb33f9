//! What counts as one project: a git checkout, or else a directory.

use std::path::{Path, PathBuf};

use crate::abi::{Name, fnv};

/// Whether a folder is the home folder, or above it.
pub fn holds_home(folder: &Path, home: Option<&Path>) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    folder.parent().is_none() || home.is_some_and(|home| real(home).starts_with(real(folder)))
}

/// A repository of dotfiles does not make one project of all that is in the home folder.
pub fn root_below(cwd: &Path, home: Option<&Path>) -> PathBuf {
    let repository = cwd.ancestors().find(|folder| folder.join(".git").exists());
    repository.filter(|root| !holds_home(root, home)).unwrap_or(cwd).to_owned()
}

pub fn project_root(cwd: &Path) -> PathBuf {
    root_below(cwd, std::env::home_dir().as_deref())
}

/// As [`project_root`], but a linked worktree belongs to the checkout that it was made from.
pub fn main_checkout(cwd: &Path) -> PathBuf {
    let root = project_root(cwd);
    let link = std::fs::read_to_string(root.join(".git")).unwrap_or_default();
    let main = link.strip_prefix("gitdir: /").and_then(|link| link.split_once("/.git/worktrees/"));
    main.map_or(root, |(main, _)| Path::new("/").join(main))
}

/// The same by whichever link the project is reached.
pub fn project_key(cwd: &Path) -> String {
    let real = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
    format!("{:016x}", fnv(&project_root(&real).to_string_lossy()))
}

/// The name of a project's first session. Commands that run side by side all arrive at it.
pub fn first_session_of(cwd: &Path) -> Name {
    let real = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
    let folder = project_root(&real).file_name().unwrap_or_default().to_string_lossy().into_owned();
    let plain: String = folder.chars().filter(|c| c.is_ascii_alphanumeric() || "_-".contains(*c)).take(24).collect();
    let name = format!("{}-{}", plain.trim_start_matches(['_', '-']), &project_key(cwd)[10..]);
    Name::session(&name)
        .or_else(|_| Name::session(&format!("project{name}")))
        .unwrap_or_else(|_| Name::default_session())
}

/// Tells the shell of that process id from every other, an earlier one of the same id included.
pub fn shell_name(pid: u32) -> Option<Name> {
    Name::new(&format!("{pid}-{}", crate::sys::process::start_of(pid)?)).ok()
}

/// Names a shell's current session: in the project of `cwd`, or else in all.
pub fn shell_key(shell: &Name, cwd: Option<&Path>) -> String {
    format!("{shell}-{}", cwd.map(project_key).unwrap_or_default())
}

pub fn is_key_of_open_shell(key: &str) -> bool {
    let shell = key.split('-').next().and_then(|pid| shell_name(pid.parse().ok()?));
    shell.is_some_and(|shell| key.starts_with(&format!("{shell}-")))
}
