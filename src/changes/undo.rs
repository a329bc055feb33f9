//! Reverting change sets, and what the agent is told of it.

use std::cmp::Reverse;
use std::fs;
use std::path::PathBuf;

use super::blobs::BlobStore;
use super::change_set::{ChangeOrigin, ChangeSet};
use super::error::Result;
use super::git::UserGit;
use super::rewrite::{FileOutcome, Rewrite, Rewritten};
use super::store::{ChangeStore, StorePart, entries, remove};
use crate::abi::Name;

const MAX_NOTED_FILES: usize = 100;

/// Reverts the sets, newest first. The result has one entry for each project among them.
pub fn revert(store: &ChangeStore, git: &UserGit, mut sets: Vec<ChangeSet>) -> Result<Vec<Rewritten>> {
    sets.sort_by_key(|set| (set.root.clone(), Reverse(set.time)));
    let revert_project = |sets: &[ChangeSet]| {
        let mut rewrite =
            Rewrite::begin(BlobStore { store, git }, ChangeOrigin::Undo, &sets[0].session, &sets[0].root)?;
        let mut outcomes = Vec::new();
        for set in sets {
            let files = rewrite.make(&set.reversed())?;
            leave_note(store, set, &files)?;
            outcomes.extend(files);
        }
        rewrite.finish(outcomes)
    };
    sets.chunk_by(|a, b| a.root == b.root).map(revert_project).collect()
}

fn leave_note(store: &ChangeStore, set: &ChangeSet, files: &[FileOutcome]) -> Result<()> {
    let paths: Vec<String> =
        files.iter().filter(|file| file.result.is_change()).map(|file| format!("- {}\n", file.path)).collect();
    if paths.is_empty() {
        return Ok(());
    }
    let what = match set.origin {
        ChangeOrigin::Run => "undid the changes that one of your earlier turns made to",
        ChangeOrigin::Undo => "took back an earlier undo of",
        ChangeOrigin::Apply | ChangeOrigin::Checkout => "undid the changes that a child task made to",
    };
    let mut note = format!("The user {what} these files in {}:\n", set.root.display());
    note.extend(paths.iter().take(MAX_NOTED_FILES).cloned());
    if paths.len() > MAX_NOTED_FILES {
        note += &format!("- and {} more\n", paths.len() - MAX_NOTED_FILES);
    }
    let name = chrono::Utc::now().format("%Y%m%d%H%M%S%9f").to_string();
    store.write(&store.part(StorePart::Notes).join(&set.session).join(name), note.as_bytes())
}

/// What was undone since a session's last turn.
pub struct UndoNotes(Vec<PathBuf>);

impl UndoNotes {
    pub fn of(store: &ChangeStore, session: &Name) -> Self {
        Self(entries(&store.part(StorePart::Notes).join(session)))
    }

    /// What to put before the prompt. It is empty if nothing was undone.
    pub fn text(&self) -> String {
        let notes: String = self.0.iter().filter_map(|note| fs::read_to_string(note).ok()).collect();
        if notes.is_empty() { notes } else { notes + "Read these files again before you rely on them.\n\n" }
    }

    pub fn mark_told(self) {
        self.0.iter().for_each(|note| drop(remove(note)));
    }
}
