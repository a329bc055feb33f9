//! Reverting change sets, and what the agent is told of it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::blobs::BlobStore;
use super::change_set::{ChangeOrigin, ChangeSet, FileChange, Mark, Result, Standing, rounds};
use super::checkout;
use super::git::UserGit;
use super::path::ProjectPath;
use super::rewrite::{FileOutcome, FileResult, Rewrite, Rewritten};
use super::store::{ChangeStore, StorePart, entries, remove};
use super::timeline::{Picked, Timeline};
use crate::abi::Name;

const MAX_NOTED_FILES: usize = 100;

/// Takes back the picked changes, newest first. Taking back an undo is a redo.
pub fn revert(timeline: &Timeline, git: &UserGit, mut picks: Vec<Picked>, takes_held: bool) -> Result<Vec<Rewritten>> {
    picks.sort_by_key(|pick| Reverse(pick.of.set.time));
    let work = ChangeOrigin::Undo.fresh_id();
    let origin =
        |pick: &Picked| if pick.of.set.origin == ChangeOrigin::Undo { ChangeOrigin::Redo } else { ChangeOrigin::Undo };
    let revert_together = |picks: &[Picked]| {
        let (store, oldest) = (&picks[0].of.store, &picks[picks.len() - 1].of.set);
        let mut set = ChangeSet::empty(
            origin(&picks[0]).fresh_id(),
            origin(&picks[0]),
            oldest.session.clone(),
            oldest.root.clone(),
        );
        (set.work, set.prompt) = (Some(work.clone()), oldest.prompt.clone());
        let (mut rewrite, mut outcomes) = (Rewrite::begin(BlobStore { store, git }, set)?, BTreeMap::new());
        for pick in picks {
            let results = revert_one(&mut rewrite, pick, takes_held)?;
            rewrite.set.marks.extend(marks(timeline, pick, &results));
            if pick.is_whole && !pick.of.set.origin.is_work() {
                rewrite.set.reverts.push(pick.of.set.id.clone());
            }
            let changed: Vec<_> = pick
                .files()
                .zip(&results)
                .filter(|(_, result)| result.is_change())
                .map(|(file, _)| &file.path)
                .collect();
            leave_note(store, &pick.of.set, &changed)?;
            pick.of.set.child.iter().try_for_each(|child| checkout::forget_applied(store, child, &changed))?;
            for (file, result) in pick.files().zip(results) {
                note_outcome(outcomes.entry(file.path.clone()).or_default(), result);
            }
        }
        let files = outcomes.into_iter().flat_map(|(path, results)| {
            results.into_iter().map(move |result| FileOutcome { path: path.clone(), result })
        });
        rewrite.finish(files.collect())
    };
    let go_together = |a: &Picked, b: &Picked| {
        (&a.of.store, &a.of.set.session, &a.of.set.root, origin(a))
            == (&b.of.store, &b.of.set.session, &b.of.set.root, origin(b))
    };
    picks.chunk_by(go_together).map(revert_together).collect()
}

/// Gives a result for each picked file.
fn revert_one(rewrite: &mut Rewrite, pick: &Picked, takes_held: bool) -> Result<Vec<FileResult>> {
    let (set, files): (_, Vec<&FileChange>) = (&pick.of.set, pick.files().collect());
    let held = |file: &&FileChange| file.reason_to_hold().filter(|_| !takes_held && set.origin.is_work());
    let mut results: Vec<_> =
        files.iter().map(|file| held(file).map_or(FileResult::Unchanged, FileResult::Held)).collect();
    for mut round in rounds(files.iter().copied()).into_iter().rev() {
        round.retain(|position| results[*position] == FileResult::Unchanged);
        let wanted: Vec<FileChange> = round.iter().map(|position| files[*position].reversed()).collect();
        let made = rewrite.make(&wanted, &set.removed_folders, &set.made_folders)?;
        round.into_iter().zip(made).for_each(|(position, result)| results[position] = result);
    }
    Ok(results)
}

fn marks(timeline: &Timeline, pick: &Picked, results: &[FileResult]) -> Vec<Mark> {
    let set = &pick.of.set;
    if set.origin.is_work() {
        let mark = |(&position, result): (&usize, &FileResult)| {
            let was = pick.of.standings[position];
            let now = match result {
                FileResult::Held(_) => Standing::Held,
                FileResult::Conflict(_) => Standing::Conflicted,
                _ => Standing::Undone,
            };
            let path = set.files[position].path.clone();
            (was != Standing::Undone && was != now).then(|| Mark { set: set.id.clone(), position, path, was, now })
        };
        return pick.positions.iter().zip(results).filter_map(mark).collect();
    }
    let outcomes: BTreeMap<&ProjectPath, &FileResult> = pick.files().map(|file| &file.path).zip(results).collect();
    let is_taken_back = |mark: &&Mark| {
        timeline.holds(mark)
            && outcomes.get(&mark.path).map_or(pick.is_whole, |result| !matches!(result, FileResult::Conflict(_)))
    };
    set.marks.iter().filter(is_taken_back).map(|mark| Mark { was: mark.now, now: mark.was, ..mark.clone() }).collect()
}

/// A file that several runs changed gets one row for what was done to it, and one for each way in which it was left.
fn note_outcome(results: &mut Vec<FileResult>, new: FileResult) {
    let is_left = |result: &FileResult| matches!(result, FileResult::Held(_) | FileResult::Conflict(_));
    let is_alike = |other: &&mut FileResult| match is_left(&new) {
        true => std::mem::discriminant(*other) == std::mem::discriminant(&new),
        false => !is_left(other),
    };
    match results.iter_mut().find(is_alike) {
        Some(earlier) if new.is_change() => *earlier = new,
        Some(_) => {}
        None => results.push(new),
    }
}

fn leave_note(store: &ChangeStore, set: &ChangeSet, paths: &[&ProjectPath]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let what = match set.origin {
        ChangeOrigin::Run | ChangeOrigin::Redo => "undid the changes that one of your earlier turns made to",
        ChangeOrigin::Undo => "took back an earlier undo of",
        ChangeOrigin::Apply | ChangeOrigin::Checkout => "undid the changes that a child task made to",
    };
    let mut note = format!("The user {what} these files in {}:\n", set.root.display());
    note.extend(paths.iter().take(MAX_NOTED_FILES).map(|path| format!("- {path}\n")));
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
