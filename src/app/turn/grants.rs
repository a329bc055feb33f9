//! What the user has allowed for the rest of a session.
//!
//! The plugin stops when it is idle, so each grant is an empty file. Its name is a digest, since a command may hold a secret.

use std::collections::HashSet;
use std::fs;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use ring::digest::{SHA256, digest};
use serde_json::json;

use super::request::Turn;
use crate::abi::extension::Batch;
use crate::abi::{Approval, Scope};
use crate::app::Caller;

use crate::project::holds_home;
use crate::sys::xdg;

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);
const EDIT: &str = "edit";

/// The calls that count as the same as one that was asked about.
#[derive(Debug, PartialEq)]
pub struct Grant {
    pub description: &'static str,
    key: String,
}

impl Grant {
    pub fn like(approval: &Approval, cwd: &str, project: &Path) -> Self {
        let Approval { name, args, diff, command, paths, .. } = approval;
        let is_project = !holds_home(project, std::env::home_dir().as_deref());
        let stays_inside =
            is_project && !paths.is_empty() && paths.iter().all(|path| is_project_file(Path::new(path), project));
        let (description, key) = match command {
            Some(command) => ("this command", json!([name, cwd, command])),
            None if name == EDIT && stays_inside => {
                ("edits inside the project", json!([name, project.to_string_lossy()]))
            }
            None => ("this exact call", json!([name, cwd, args, paths, diff])),
        };
        Self { description, key: key.to_string() }
    }
}

/// Links are followed. Git's own folder does not count, since its hooks and settings run programs.
fn is_project_file(path: &Path, project: &Path) -> bool {
    let Some(existing) = path.ancestors().find(|ancestor| ancestor.symlink_metadata().is_ok()) else { return false };
    let (Ok(real), Ok(project), Ok(new)) =
        (existing.canonicalize(), project.canonicalize(), path.strip_prefix(existing))
    else {
        return false;
    };
    let is_plain = |part: Component| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    path.is_absolute()
        && real.strip_prefix(project).is_ok_and(|inside| inside.components().chain(new.components()).all(is_plain))
}

/// The grants of turns that store nothing. Copies share them.
#[derive(Clone, Default)]
pub struct GrantMemory(Arc<Mutex<HashSet<String>>>);

pub struct Grants<'a> {
    memory: &'a GrantMemory,
    /// Tells the session from any other, an earlier one of the same name included.
    session: String,
    folder: Option<PathBuf>,
    /// What they last for, in words.
    pub scope: &'static str,
}

impl<'a> Grants<'a> {
    /// The children of one spawn share theirs.
    pub fn of(caller: &dyn Caller, turn: &'a Turn) -> Self {
        let (memory, session, is_stored) = (&turn.approvals.memory, turn.stored_session(), turn.scope != Scope::Temp);
        let is_child = turn.tree.session_of_child(&session.agent, &session.name).is_some();
        let born = session.folder.metadata().and_then(|folder| folder.created()).ok();
        let state = || xdg::state(|name| caller.env_string(name).ok().flatten().map(PathBuf::from));
        Self {
            memory,
            session: match is_child {
                true => format!("{:?}", session.folder.with_file_name(Batch::id_of(&session.name))),
                false => format!("{:?}", (&session.folder, session.created(), born)),
            },
            scope: if is_child { "for this spawn" } else { "for this session" },
            folder: (is_stored && session.exists()).then(state).flatten().map(|state| state.join("allowed")),
        }
    }

    pub fn has(&self, grant: &Grant) -> bool {
        let name = self.name(grant);
        let is_stored = self.folder.as_ref().is_some_and(|folder| is_fresh(&folder.join(&name)));
        is_stored || self.memory.0.lock().unwrap_or_else(PoisonError::into_inner).contains(&name)
    }

    pub fn add(&self, grant: &Grant) -> io::Result<()> {
        let name = self.name(grant);
        self.memory.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name.clone());
        let Some(folder) = &self.folder else { return Ok(()) };
        fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        for stale in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|path| !is_fresh(path)) {
            let _ = fs::remove_file(stale);
        }
        fs::write(folder.join(name), "")
    }

    fn name(&self, grant: &Grant) -> String {
        let digest = digest(&SHA256, format!("{}\n{}", self.session, grant.key).as_bytes());
        digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn is_fresh(path: &Path) -> bool {
    let written = path.metadata().and_then(|file| file.modified());
    written.is_ok_and(|written| written.elapsed().unwrap_or_default() < KEPT_FOR)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_edits_that_stay_in_the_project_are_alike() {
        let folder = tempfile::tempdir().unwrap();
        let project = folder.path().join("app");
        fs::create_dir_all(project.join("src")).unwrap();
        std::os::unix::fs::symlink(folder.path(), project.join("out")).unwrap();
        std::os::unix::fs::symlink(folder.path().join("nowhere"), project.join("dangling")).unwrap();
        let grant = |name: &str, paths: &[&str]| {
            let paths = paths.iter().map(|path| project.join(path).display().to_string()).collect();
            Grant::like(&Approval { name: name.into(), paths, ..Approval::default() }, "/", &project)
        };
        let edits = grant("edit", &["src/a.rs"]);
        assert_eq!(grant("edit", &["new/deep/b.rs", "src/../c.rs"]), edits);
        for outside in ["../x", "new/../../x", "out/x", "dangling", ".git/hooks/pre-commit", "/etc/hosts"] {
            assert_ne!(grant("edit", &["src/a.rs", outside]), edits, "{outside}");
        }
        assert_ne!(grant("edit", &[]), edits);
        assert_ne!(grant("delete", &["src/a.rs"]), grant("delete", &["src/b.rs"]));
    }

    #[test]
    fn a_command_is_alike_only_to_itself_in_the_same_directory() {
        let grant = |command: &str, cwd| {
            Grant::like(&Approval { command: Some(command.into()), ..Approval::default() }, cwd, Path::new("/a"))
        };
        assert_eq!(grant("make", "/a"), grant("make", "/a"));
        assert_ne!(grant("make", "/a"), grant("make; rm x", "/a"));
        assert_ne!(grant("make", "/a"), grant("make", "/a/b"));
    }
}
